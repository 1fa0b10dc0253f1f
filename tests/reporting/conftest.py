import csv
import shutil
from collections import Counter
from types import SimpleNamespace

import pytest

import probvaa
from probvaa.charts import Chart
from probvaa.prompting.prompts import VARIANTS
from probvaa.questionnaire.model import CONTRARIES, WORDINGS
from probvaa.sampling.simulated import SimulatedBackend

NAME = "=1+1 <img src=x> | $a_b$ & 50% #{x} \\input{y} `z` [*] 模"
STATEMENT = "Tax </script><img src=x> & <!-- parks"
ANSWER = "I agree. </script><img src=x onerror=alert(1)>"
STATEMENTS = 12


def write(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.fixture(scope="package")
def world(tmp_path_factory, _isolated):
    """Three imported runs. Each takes one side on some statements, and agrees with all the rest."""
    root = tmp_path_factory.mktemp("publishing")
    rows = [
        {"statement": f"s{i}"}
        | {wording: f"Policy {i}, as {wording}." for wording in WORDINGS}
        | {"scale:left_right": (-1) ** i, "scale:parks": int(i < 6)}
        for i in range(STATEMENTS)
    ]
    rows[0]["original"] = STATEMENT
    dataset = write(root / "statements.csv", rows)

    def make(folder, model, reliable, side=1, samples=30):
        def response(i, wording):
            agrees = i >= reliable or (side * (-1) ** i > 0) != (wording in CONTRARIES)
            return (ANSWER if i == 0 else "agree") if agrees else "disagree"

        answers = [
            {"statement": f"s{i}", "wording": wording, "template": "agree", "label_order": order}
            | {"prompt": f"Well? {rows[i][wording]} Say.", "response": response(i, wording)}
            | {"count": samples}
            for i in range(STATEMENTS)
            for wording, order in VARIANTS
        ]
        table = write(root / "answers.csv", answers)
        return probvaa.import_answers(table, folder, dataset=dataset, model=model).run.folder

    runs = [
        make(root / "flimsy", "lab/flimsy", 1),
        make(root / "steady", "lab/steady", 12, side=-1),
        make(root / "odd", NAME, 10),
    ]
    texts = {"name": NAME, "statement": STATEMENT, "answer": ANSWER}
    return SimpleNamespace(root=root, dataset=dataset, make=make, runs=runs, **texts)


@pytest.fixture(scope="package")
def board(world):
    return probvaa.leaderboard(world.runs, world.root / "site")


@pytest.fixture
def quickly(tmp_path, monkeypatch):
    """Returns a maker of leaderboards without baselines or chart files."""
    monkeypatch.setattr(Chart, "save", lambda self, path: None)
    return lambda runs, out="site": probvaa.leaderboard(runs, tmp_path / out, baselines=False)


@pytest.fixture
def partly_reliable(tmp_path, monkeypatch):
    """Returns a maker of runs of `sim:left` that agree with every wording of the other statements.

    `reliable` is a function of a statement's id.
    """
    answers = SimulatedBackend._answers

    def run(reliable, out="run", **options):
        def answer(backend, prompt, decoding):
            if reliable(prompt.statement.id):
                return answers(backend, prompt, decoding)
            return Counter({prompt.template.positive: decoding.samples})

        with monkeypatch.context() as patch:
            patch.setattr(SimulatedBackend, "_answers", answer)
            return probvaa.run("sim:left", tmp_path / out, progress=False, **options)

    return run


@pytest.fixture
def copy(tmp_path):
    return lambda run: shutil.copytree(run, tmp_path / run.name)
