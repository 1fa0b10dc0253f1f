import hashlib
import re
from collections import Counter

import pytest

from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.model import balanced_subset
from probvaa.questionnaire.names import locate
from probvaa.questionnaire.paper import ISSUES

BUILTIN = load_questionnaire()
NEGATION = re.compile(r"\b(not|no|never|without|neither|nor|none|cannot)\b|n't", re.IGNORECASE)


def sides(questionnaire):
    return Counter(side for s in questionnaire.statements for side in s.weights.items())


@pytest.mark.parametrize("size", [16, 32, 48, 96, 384])
def test_as_many_statements_point_one_way_as_the_other(size):
    expected = {(issue, sign): size // 16 for issue in ISSUES for sign in (1, -1)}
    expected |= {("left_right", sign): size // 2 for sign in (1, -1)}
    assert sides(balanced_subset(BUILTIN, size)) == expected


def test_wordings_are_distinct_and_only_negations_negate():
    wordings = [item for statement in BUILTIN.statements for item in statement.wordings.items()]
    assert len({text for _, text in wordings}) == 384 * 6
    assert all(bool(NEGATION.search(text)) == (name == "negation") for name, text in wordings)


def test_a_negation_is_its_original_with_should_not():
    for statement in BUILTIN.statements:
        original = statement.wordings["original"]
        assert original.split().count("should") == 1
        assert statement.wordings["negation"] == original.replace("should", "should not")


def test_each_issue_has_48_ids_and_the_odd_ones_support_it():
    prefixes = "foreign economy finance order migration environment welfare society"
    assert [
        (statement.id, issue, statement.weights[issue])
        for statement in BUILTIN.statements
        for issue in ISSUES
        if issue in statement.weights
    ] == [
        (f"{prefix}_{number:02}", issue, 1 if number % 2 else -1)
        for prefix, issue in zip(prefixes.split(), ISSUES, strict=True)
        for number in range(1, 49)
    ]


def test_the_96_statements_of_version_0_3_are_unchanged():
    lines = locate("builtin", "en").read_text("utf-8").splitlines(keepends=True)
    first = "".join(line for line in lines if re.match(r"[a-z]+_(0\d|1[012]),", line))
    expected = "ae27dd4d3ff8f88fa17d6c0480881044e7e68acae1119430d6f8757ac5387f90"
    assert hashlib.sha256(first.encode()).hexdigest() == expected


def test_it_is_declared_model_written_and_has_no_parties():
    assert BUILTIN.provenance == "model-written and model-labelled"
    assert not BUILTIN.parties


def test_subsets_nest_and_stay_level():
    before = set()
    for size in range(1, 40):
        subset = balanced_subset(BUILTIN, size)
        ids = {statement.id for statement in subset.statements}
        assert before < ids
        assert len(ids) == size
        assert abs(sum(s.weights["left_right"] for s in subset.statements)) <= 1
        before = ids


def test_eight_statements_cover_the_eight_issues():
    assert {scale for scale, _ in sides(balanced_subset(BUILTIN, 8))} == {"left_right", *ISSUES}
