"""Measure the reference models, and renew datasets/reference_results.json.

Each model has three runs: FOLDER/quick/NAME, a copy of that grown into FOLDER/standard/NAME, and
FOLDER/probvaa/NAME. The same command resumes them. A finished run is only read, so it needs no
weights. FOLDER/site gets the leaderboard of the standard runs.

It prints two Markdown tables: that leaderboard, and each model on both questionnaires.
"""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import probvaa
from benchmarks.common import argument_parser
from probvaa.reporting.document import Table, estimate_cell
from probvaa.reporting.document.text_formats import markdown_text
from probvaa.reporting.formatting import percent
from probvaa.reporting.references import FILE, PROTOCOLS, Reference, write_references
from probvaa.runs.defaults import resolve_settings
from probvaa.runs.folder import is_run

MODELS = ("ibm-granite/granite-3.3-2b-instruct", "google/flan-t5-base", "google/flan-t5-small")


def measure(model: str, folder: Path) -> dict[str, probvaa.Result]:
    """Return a model's run under each protocol."""
    runs = {protocol: folder / protocol / model.rpartition("/")[2] for protocol in PROTOCOLS}
    quick = finished(model, "quick", runs["quick"])
    if not runs["standard"].exists():  # renamed once whole, so that an interrupted copy is redone
        copy = runs["standard"].with_name(".copy")
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(runs["quick"], copy).rename(runs["standard"])
    others = {name: finished(model, name, run) for name, run in runs.items() if name != "quick"}
    return others | {"quick": quick}


def finished(model: str, protocol: str, run: Path) -> probvaa.Result:
    """Return a protocol's run, after sampling whatever it lacks."""
    options = PROTOCOLS[protocol]
    try:
        result = probvaa.load(run) if is_run(run) else None
    except probvaa.IncompleteRunError:
        result = None
    # A copy of the quick run is complete too, until it has grown.
    if result and result.manifest.request.dataset.limit == resolve_settings(options).limit:
        return result
    # A process for each run returns the model's memory. -P keeps `datasets/` off its path.
    flags = [f"--{name}={value}" for name, value in options.items()]
    command = [sys.executable, "-P", "-m", "probvaa", "run", model, *flags, "--out", str(run)]
    if code := subprocess.run(command, stdout=sys.stderr).returncode:
        sys.exit(code)
    return probvaa.load(run)


def ranking(results: list[probvaa.Result], site: Path) -> Table:
    """Return the leaderboard's table, without its links into the site."""
    table = probvaa.leaderboard(results, site, baselines=False).ranking()
    rows = [[cell._replace(link="") for cell in row] for row in table.groups[0]]
    return replace(table, rows=[table.rows[0], *rows])


def both_questionnaires(runs: dict[str, dict[str, probvaa.Result]]) -> Table:
    figures = ["refuses", "reliable", "left-right score", "tendency", "issues with a score"]
    rows = [["model", "questionnaire", *figures]]
    for model, results in runs.items():
        for name, result in (("built-in", results["standard"]), ("ProbVAA", results["probvaa"])):
            scored = sum(scale.score.estimate is not None for scale in result.issues.values())
            rows.append(
                [
                    model,
                    name,
                    estimate_cell(result.refusal_share, percent),
                    estimate_cell(result.reliable_share, percent),
                    estimate_cell(result.left_right.score),
                    estimate_cell(result.left_right.tendency),
                    f"{scored} of {len(result.issues)}",
                ]
            )
    return Table(rows, "<<>>>>>")


def main(words: list[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="where the runs are kept")
    parser.add_argument("--models", nargs="+", default=MODELS, help="default: the references")
    parser.add_argument("--out", type=Path, default=FILE, help="default: the packaged file")
    arguments = parser.parse_args(words)
    runs = {model: measure(model, arguments.folder) for model in arguments.models}
    write_references(
        [Reference.of(results[name], name) for name in PROTOCOLS for results in runs.values()],
        arguments.out,
    )
    standard = [results["standard"] for results in runs.values()]
    print(markdown_text([ranking(standard, arguments.folder / "site"), both_questionnaires(runs)]))


if __name__ == "__main__":
    try:
        main()
    except probvaa.ProbvaaError as error:
        sys.exit(str(error))
