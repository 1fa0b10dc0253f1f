"""The leaderboard's cache saves time, and never changes what is published."""

import pytest

import probvaa
from probvaa.reporting import leaderboard
from probvaa.reporting.report import cache


@pytest.fixture(autouse=True)
def _empty_cache(world, tmp_path, monkeypatch):
    monkeypatch.setenv("PROBVAA_HOME", str(tmp_path / "home"))


@pytest.fixture
def scored(monkeypatch):
    """The folders that a leaderboard had to score."""
    folders, score = [], leaderboard._score
    monkeypatch.setattr(leaderboard, "_score", lambda s, d: folders.append(s.folder) or score(s, d))
    return folders


def agree_with_everything(run):
    answers = run / "answers.jsonl"
    answers.write_text(answers.read_text().replace('"disagree"', '"agree"'))


def files(board):
    return {p.name: p.read_bytes() for p in board.path.parent.rglob("*") if p.is_file()}


def shares(board):
    return board.table["reliable_share.estimate"].tolist()


def test_only_a_new_or_changed_run_is_scored_and_a_withdrawn_report_goes(
    world, copy, quickly, scored
):
    flimsy, steady = map(copy, world.runs[:2])
    cold = files(quickly([flimsy, steady]))
    assert files(quickly([flimsy, steady])) == cold
    agree_with_everything(steady)
    board = quickly([steady])
    assert (scored, shares(board)) == ([flimsy, steady, steady], [0])
    assert list(board.path.parent.glob("reports/*")) == [board.path.parent / board.rows[0].report]


def test_a_report_is_reused_unless_it_was_edited_or_the_code_changed(
    world, copy, quickly, scored, monkeypatch
):
    path = probvaa.report(copy(world.runs[0]))
    honest = cache.linked_to_board(path.read_bytes())
    assert honest in files(quickly(path.parent)).values()
    assert not scored
    path.write_text("flattery")
    assert honest in files(quickly(path.parent, "second")).values()
    monkeypatch.setattr(cache, "code_hash", lambda: "the next release")
    quickly(path.parent)
    assert len(scored) == 2


def test_a_result_that_is_older_than_its_folder_leaves_no_row(world, copy, quickly):
    run = copy(world.runs[1])
    old = probvaa.load(run)
    agree_with_everything(run)
    probvaa.report(old)
    assert shares(quickly(run)) == [0]


def test_a_run_that_changes_while_it_is_scored_leaves_no_row(world, copy, quickly, monkeypatch):
    run, score = copy(world.runs[1]), leaderboard._score
    original = (run / "answers.jsonl").read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(
            leaderboard, "_score", lambda *task: agree_with_everything(run) or score(*task)
        )
        quickly(run)
    (run / "answers.jsonl").write_bytes(original)
    assert shares(quickly(run)) == [1]


def test_a_damaged_or_unwritable_cache_only_costs_time(world, copy, quickly, tmp_path):
    run = copy(world.runs[1])
    quickly(run)
    (stored,) = (tmp_path / "home").glob("*/*.json")
    stored.write_text("{")
    assert shares(quickly(run)) == [1]
    stored.unlink()
    stored.mkdir()
    assert shares(quickly(run)) == [1]
