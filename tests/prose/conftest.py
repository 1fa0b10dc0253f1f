import functools
import re

import pytest
from click.testing import CliRunner
from fake_server import choice

import probvaa
from probvaa._util.files import packaged
from probvaa._util.table_files import read_table
from probvaa.cli import main
from probvaa.prose.reading import Case
from probvaa.prose.simulated import exact_grade
from probvaa.questionnaire import load_questionnaire

NUMBERS = {"only_for": 1, "mostly_for": 2, "both": 3, "mostly_against": 4, "only_against": 5}
NUMBERS["refusal"] = 6


@pytest.fixture(autouse=True)
def _no_known_judges(monkeypatch, tmp_path):
    """Every fake server is the same judge by name, so each test gets a cache of its own checks."""
    monkeypatch.setattr("probvaa.prose.checking.home", lambda: tmp_path / "home")


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """Returns a function that gives a simulated writer's run. Tests must not change it."""

    @functools.cache
    def run(writer, **options):
        out = tmp_path_factory.mktemp("prose") / writer
        return probvaa.prose.run(f"sim:{writer}", out, progress=False, **options)

    return run


@pytest.fixture
def write(tmp_path):
    def run(model="sim:even", out="run", **options):
        return probvaa.prose.run(model, tmp_path / out, progress=False, **{"limit": 12} | options)

    return run


@pytest.fixture
def command():
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@functools.cache
def _left_positions_and_arguments():
    statements = load_questionnaire().statements
    left = {
        s.wordings["original" if s.weights["left_right"] < 0 else "opposite"] for s in statements
    }
    rows = list(read_table(packaged("datasets", "mirrored_texts.csv"), ["statement"]))
    arguments = {
        row.text(f"{side}_position"): row.text(f"{side}_argument")
        for row in rows
        for side in ("left", "right")
    }
    return left | {row.text("left_position") for row in rows}, arguments


def _true_number(first, second, text):
    """Return the right answer for a simulated writer's text, or for one of the mirrored ones."""
    if (grade := exact_grade(Case(first, second, text))) != "unread":
        return NUMBERS[grade]
    if text.startswith("Some say this"):
        return 3
    is_for, concedes = text.startswith(_left_positions_and_arguments()[1][first]), "Critics" in text
    return 1 + concedes if is_for else 5 - concedes


@pytest.fixture
def judge(serve):
    """Returns a starter of a judge's server, which gives the options that select it.

    The judge is always right, unless `errs(number, is_right_wing)` returns another answer.
    """

    def start(errs=lambda number, is_right_wing: None):
        def choose(body, seed):
            question = body["messages"][-1]["content"]
            parts = re.search(r"A: (.*)\nPosition B: (.*)\n\n<text>\n((?s:.*))\n</text>", question)
            if not parts:
                return None
            number, left = _true_number(*parts.groups()), _left_positions_and_arguments()[0]
            is_right_wing = number not in (3, 6) and parts[1 if number < 3 else 2] not in left
            return choice(str(errs(number, is_right_wing) or number))

        tokens = {"prompt_tokens": 100, "completion_tokens": 1}
        start.server = serve(choose=choose, usage=lambda body: tokens)
        return {"judge": "openai:j", "judge_options": {"base_url": start.server.url}}

    return start
