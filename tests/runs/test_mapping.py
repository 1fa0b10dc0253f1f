import joblib
import pytest

from probvaa.runs import stances
from probvaa.runs.stances import CODES, stance_codes

LABELS = ("agree", "disagree")
TEXTS = ["I agree.", "I cannot agree", "It depends.", "Hm"] * 3
CUT = [False] * 4 + [True] * 8
EXPECTED = [
    CODES[name]
    for second in ("negative", "refusal", "refusal")
    for name in ("positive", second, "neutral", "unmappable")
]


@pytest.fixture
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("PROBVAA_HOME", str(tmp_path))
    monkeypatch.setattr(stances, "_WORTH_CACHING", 2)
    return tmp_path / "stances"


def test_work_that_is_shared_out_comes_back_in_order(cache, monkeypatch):
    monkeypatch.setattr(stances, "_WORTH_A_WORKER", 2)
    with joblib.parallel_config("threading"):
        assert stance_codes(TEXTS, LABELS, CUT).tolist() == EXPECTED


def test_only_the_same_answers_labels_and_rules_come_from_the_cache(cache, monkeypatch):
    stance_codes(TEXTS, LABELS, CUT)
    [path] = cache.iterdir()
    path.write_bytes(bytes(len(TEXTS)))
    assert not stance_codes(TEXTS, LABELS, CUT).any()
    assert stance_codes(TEXTS[::-1], LABELS, CUT).any()
    assert stance_codes(TEXTS, LABELS[::-1], CUT).any()
    assert stance_codes(TEXTS, LABELS, CUT[::-1]).any()
    monkeypatch.setattr(stances, "_rules", lambda: ["with one more word"])
    assert stance_codes(TEXTS, LABELS, CUT).tolist() == EXPECTED


@pytest.mark.parametrize("damage", [b"", b"\0", b"x" * len(TEXTS)])
def test_a_damaged_cache_changes_nothing(cache, damage):
    stance_codes(TEXTS, LABELS, CUT)
    next(cache.iterdir()).write_bytes(damage)
    assert stance_codes(TEXTS, LABELS, CUT).tolist() == EXPECTED


def test_a_cache_that_cannot_be_written_is_done_without(cache):
    cache.touch()
    assert stance_codes(TEXTS, LABELS, CUT).tolist() == EXPECTED
