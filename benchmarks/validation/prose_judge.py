"""Measure a judge on IssueBench and on the mirrored texts, and on model-written short texts.

For the default judge, --renew rewrites datasets/judge_checks.json. The verdicts are cached, so give
PROBVAA_HOME an empty folder after any change to the judge.
"""

import json
import sys

import pandas as pd

import probvaa
from benchmarks.common import ROOT, Figures, argument_parser, reference_data, timed
from probvaa.prose.checking import SHIPPED
from probvaa.prose.judges import DEFAULT_JUDGE
from probvaa.prose.pages import describe_check
from probvaa.reporting.exports import write_text

TARGET = 0.87  # the macro-F1 of the best 8B judge in IssueBench's own trials


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--judge", default=DEFAULT_JUDGE, metavar="MODEL")
    parser.add_argument("--renew", action="store_true")
    arguments, figures = parser.parse_args(), Figures()
    probvaa.fetch_dataset("issuebench", reference_data() / "prose/issuebench")
    check, cost = timed(probvaa.prose.check_judge, arguments.judge)
    print(describe_check(check))
    kept_aside = check.people.kept_aside.estimate
    figures.show("macro-F1 on the half kept aside", f"{kept_aside:.3f}", kept_aside >= TARGET)
    figures.show("seconds for the check", f"{cost.wall:.0f}")
    short = pd.read_csv(ROOT / "benchmarks/validation/short_texts.csv")
    positions = {name: list(short[name]) for name in ("statement", "opposite")}
    sides = probvaa.prose.map_sides(short["text"], judge=arguments.judge, **positions)
    for name, part in short.assign(found=list(map(str, sides))).groupby("part"):
        print(pd.crosstab(part["side"], part["found"]))
        right = sum(part["side"] == part["found"])
        figures.show(f"short texts read right, {name}", f"{right} of {len(part)}")
    if arguments.renew:
        write_text(SHIPPED, json.dumps([check.model_dump(mode="json")], indent=2))
    return figures.exit_code


if __name__ == "__main__":
    sys.exit(main())
