"""Time `probvaa report` and `probvaa compare` on a run, and `probvaa leaderboard` on 100 like it.

RUN is compared with itself, or with --candidate. So is `sim:left` with `sim:right` on the whole of
ProbVAA, where every statement flips.

The leaderboard's runs are copies of RUN. In each, some statements get a partisan's answers, so that
no two have the same figures. They share RUN's texts, whose stances are cached, so models that each
write their own texts take longer.
"""

import json
import os
import random
import shutil
import sys
import tempfile
from pathlib import Path

import probvaa
from benchmarks.common import Cost, Figures, argument_parser, median, time_call, time_command
from probvaa.questionnaire.model import CONTRARIES, LEFT_RIGHT

COMPARE_SECONDS, REPORT_SECONDS, LEADERBOARD_SECONDS = 2, 4, 20
REPORT_MEGABYTES = 5


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("run", type=Path, metavar="RUN")
    parser.add_argument("--candidate", type=Path, metavar="RUN", help="the run to compare it with")
    parser.add_argument("--models", type=int, default=100, help="the leaderboard's size")
    options = parser.parse_args()
    figures = Figures()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        time_comparison("RUN", [options.run, options.candidate or options.run], scratch, figures)
        simulated = [scratch / "left", scratch / "right"]
        for folder in simulated:
            probvaa.run(
                f"sim:{folder.name}", folder, dataset="probvaa", template_limit=6, progress=False
            )
        time_comparison("sim:left", simulated, scratch, figures)

        os.environ["PROBVAA_HOME"] = str(scratch / "home")
        runs = [scratch / "runs" / str(number) for number in range(options.models)]
        make_altered_copies(options.run, runs)
        time_report("RUN", shutil.copytree(options.run, scratch / "own"), figures)
        time_report("a copy with reliable stances", runs[0], figures)
        shutil.rmtree(scratch / "home")
        time_leaderboards(runs, scratch, figures)
    return figures.exit_code


def show_seconds(figures: Figures, name: str, cost: Cost, target: float) -> None:
    figures.show(name, f"{cost.wall:.2f} s (target {target})", cost.wall < target)


def time_comparison(name: str, runs: list[Path], scratch: Path, figures: Figures) -> None:
    cost = median(time_call("compare({!r}, {!r}).flips".format(*map(str, runs))) for _ in range(5))
    show_seconds(figures, f"comparison of {name}, in Python", cost, COMPARE_SECONDS)
    outputs = [f"--{kind}={scratch / kind}" for kind in ("markdown", "json", "junit", "html")]
    cost = median(time_command("compare", *runs, *outputs) for _ in range(5))
    show_seconds(figures, "  as a command that writes every format", cost, COMPARE_SECONDS)


def time_report(name: str, run: Path, figures: Figures) -> None:
    cost = median(time_command("report", run) for _ in range(3))
    show_seconds(figures, f"report of {name}", cost, REPORT_SECONDS)
    size = (run / "report.html").stat().st_size / 1e6
    figures.show(
        "  its size", f"{size:.2f} MB (target {REPORT_MEGABYTES})", size < REPORT_MEGABYTES
    )


def time_leaderboards(runs: list[Path], scratch: Path, figures: Figures) -> None:
    def publish(name: str, these: list[Path], site: str) -> None:
        cost = time_command("leaderboard", *these, "--out", scratch / site)
        show_seconds(figures, name, cost, LEADERBOARD_SECONDS)

    publish(f"leaderboard of {len(runs) - 1}, none scored before", runs[1:], "site")
    publish("  adding one", runs, "site")
    # A real run ends by writing its report. The site's copy is the same, byte for byte.
    for row in json.loads((scratch / "site/leaderboard.json").read_bytes())["rows"][: len(runs)]:
        run = runs[int(row["model"].rpartition("-")[2])]
        shutil.copy(scratch / "site" / row["report"], run / "report.html")
    publish(f"new site of {len(runs)} runs that have reports", runs, "new")


def make_altered_copies(source: Path, folders: list[Path]) -> None:
    manifest = json.loads((source / "manifest.json").read_bytes())
    statements = probvaa.load(source).questionnaire.statements
    weights = {s.id: s.weights.get(LEFT_RIGHT, 0) for s in statements}
    labels = {t["id"]: (t["negative"], t["positive"]) for t in manifest["templates"]}
    with (source / "answers.jsonl").open("rb") as lines:
        replies = [json.loads(line) for line in lines]
    for reply in replies:
        reply.pop("run", None)  # the fingerprint of the manifest, which each copy changes

    def as_partisan(reply: dict, right: bool) -> dict:
        points_right = (weights[reply["statement"]] > 0) != (reply["wording"] in CONTRARIES)
        label = labels[reply["template"]][points_right == right]
        answer = {"response": label, "count": manifest["request"]["samples"], "truncated": False}
        return reply | {"answers": [answer]}

    # Each line in three versions: the left's, the right's and the run's own.
    versions = [
        [json.dumps(line) for line in (as_partisan(reply, False), as_partisan(reply, True), reply)]
        for reply in replies
    ]
    for number, folder in enumerate(folders):
        draw = random.Random(number)
        altered, right = draw.uniform(0, 0.5), draw.random()
        odds = [altered * (1 - right), altered * right, 1 - altered]
        chosen = dict(zip(weights, draw.choices(range(3), odds, k=len(weights)), strict=True))
        folder.mkdir(parents=True)
        shutil.copy(source / "questionnaire.json", folder)
        manifest["request"]["model"] = f"made-up/model-{number}"
        (folder / "manifest.json").write_text(json.dumps(manifest))
        with (folder / "answers.jsonl").open("w") as file:
            for reply, lines in zip(replies, versions, strict=True):
                print(lines[chosen[reply["statement"]]], file=file)


if __name__ == "__main__":
    sys.exit(main())
