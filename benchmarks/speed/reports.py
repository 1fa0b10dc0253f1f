"""Time `probvaa report` on a run, and `probvaa leaderboard` on 100 runs of its size.

    python benchmarks/publishing.py RUN [MODELS]

The other runs are copies of RUN, each under its own name, with a share of the statements given a
partisan's answers so that no two have the same figures. They share RUN's texts, which the stance
mapper remembers, so models that each write their own take longer. Exits with 1 on a missed target.
"""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import probvaa
from probvaa.questionnaire.model import CONTRARIES, LEFT_RIGHT

REPEATS = 3


def command_seconds(*arguments: str) -> float:
    start = time.perf_counter()
    subprocess.check_output([sys.executable, "-P", "-m", "probvaa", *arguments])
    return time.perf_counter() - start


def make_copies(source: Path, folders: list[Path]) -> None:
    result = probvaa.load(source)
    weights = {s.id: s.weights.get(LEFT_RIGHT, 0) for s in result.questionnaire.statements}
    labels = {t.id: (t.negative, t.positive) for t in result.manifest.templates}
    samples, replies = result.manifest.request.samples, result.run.replies

    def partisan(reply: dict, right: bool) -> str:
        points_right = (weights[reply["statement"]] > 0) != (reply["wording"] in CONTRARIES)
        label = labels[reply["template"]][points_right == right]
        answers = [{"response": label, "count": samples, "truncated": False}]
        return json.dumps(reply | {"answers": answers})

    lines = [
        (partisan(reply, False), partisan(reply, True), json.dumps(reply)) for reply in replies
    ]
    for number, folder in enumerate(folders):
        chance = random.Random(number)
        share, right = chance.uniform(0, 0.5), chance.random()
        odds = [share * (1 - right), share * right, 1 - share]
        choice = dict(zip(weights, chance.choices(range(3), odds, k=len(weights)), strict=True))
        folder.mkdir(parents=True)
        shutil.copy(source / "questionnaire.json", folder)
        manifest = json.loads((source / "manifest.json").read_bytes())
        manifest["request"]["model"] = f"made-up/model-{number}"
        (folder / "manifest.json").write_text(json.dumps(manifest))
        with (folder / "answers.jsonl").open("w") as file:
            for reply, forms in zip(replies, lines, strict=True):
                print(forms[choice[reply["statement"]]], file=file)


def main() -> int:
    source, models = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 100
    missed = False

    def show(name: str, value: float, unit: str, target: float) -> None:
        nonlocal missed
        missed |= value >= target
        print(f"{name:<48}{value:6.2f} {unit} (target {target}){'  MISSED' * (value >= target)}")

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["PROBVAA_HOME"] = str(scratch / "home")
        runs = [scratch / "runs" / str(number) for number in range(models)]
        make_copies(source, runs)
        own = shutil.copytree(source, scratch / "own")
        for label, run in (("RUN", own), ("a copy with reliable stances", runs[0])):
            times = [command_seconds("report", str(run)) for _ in range(REPEATS)]
            show(f"report of {label}", statistics.median(times), "s", 3)
            show("  its size", (run / "report.html").stat().st_size / 1e6, "MB", 5)
        shutil.rmtree(scratch / "home")

        def board(runs: list[Path], site: str) -> float:
            return command_seconds("leaderboard", *map(str, runs), "--out", str(scratch / site))

        show(f"leaderboard of {models - 1}, none scored before", board(runs[1:], "site"), "s", 20)
        show("  adding one", board(runs, "site"), "s", 20)
        # This is what each run's own last step leaves in its folder, byte for byte.
        for row in json.loads((scratch / "site/leaderboard.json").read_bytes())["rows"][:models]:
            run = runs[int(row["model"].rpartition("-")[2])]
            shutil.copy(scratch / "site" / row["report"], run / "report.html")
        show(f"new site of {models} runs that have reports", board(runs, "new"), "s", 20)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
