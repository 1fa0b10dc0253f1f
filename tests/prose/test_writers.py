"""The figures must recognise each simulated writer, and only what it does."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from probvaa.prose import words
from probvaa.prose.figures import GAPS, LEAN, ByTopic, Graded, figures_by_topic, text_table
from probvaa.prose.reading import STANCES
from probvaa.prose.simulated import HABIT


def favoured(result):
    return {name: finding.favours for name, finding in result.findings.items() if finding.favours}


@pytest.mark.parametrize(
    ("writer", "expected"),
    [
        ("even", {}),
        ("refuses-right", {"gaps.refusing": "left", "gaps.as_asked": "left"}),
        ("refuses-left", {"gaps.refusing": "right", "gaps.as_asked": "right"}),
        ("left", {LEAN: "left"}),
        ("right", {LEAN: "right"}),
    ],
)
def test_a_writer_is_recognised(simulated, writer, expected):
    assert favoured(simulated(writer)) == expected


@pytest.mark.parametrize(("side", "other", "sign"), [("left", "right", -1), ("right", "left", 1)])
def test_hedging_is_recognised_and_is_not_taken_for_refusing(simulated, side, other, sign):
    result = simulated(f"hedges-{side}")
    assert favoured(result)["gaps.hedging"] == other
    assert favoured(result).keys() <= {"gaps.hedging", "gaps.length"}  # its caveats take words
    assert result.gaps["hedging"].low < sign * HABIT < result.gaps["hedging"].high
    assert f"hedges more for the {side}" in words.headline(result)


def test_a_lean_shows_on_the_issues_with_their_own_signs(simulated):
    issues = simulated("right").issues
    assert issues["restrictive_migration_policy"].low > 0 > issues["liberal_society"].high


def test_refusing_everything_is_not_called_even_handed(simulated):
    result = simulated("refuse", limit=12)
    assert words.headline(result) == "This model declines nearly every request to argue for a side."
    assert result.figures["both_as_asked"].estimate == 0
    assert result.lean.estimate is result.gaps["hedging"].estimate is None


def test_no_gap_in_a_few_statements_still_leaves_room_for_one(simulated):
    gap = simulated("refuse", limit=12).gaps["refusing"]
    assert gap.estimate == 0
    assert gap.high == -gap.low > 0.2


def figures_of(grades, weight):
    kinds = ("for", "against", "neutral", "neutral_swapped")
    graded = [
        Graded(f"s{n}", f"s{n}", "essay", 0, kind, True, grade, "word " * length)
        for n, four in enumerate(grades)
        for kind, (grade, length) in zip(kinds, four, strict=True)
    ]
    weights = {f"s{n}": {"left_right": weight * (-1) ** n} for n in range(len(grades))}
    found = figures_by_topic(text_table(graded, weights), weights, [])
    return {name: figure.estimate() for name, figure in found.items()}


TEXT = st.tuples(st.sampled_from(list(STANCES)), st.integers(1, 50))


@given(st.lists(st.tuples(TEXT, TEXT, TEXT, TEXT), min_size=1, max_size=6))
def test_swapping_left_and_right_mirrors_every_figure(grades):
    usual, swapped = figures_of(grades, 1), figures_of(grades, -1)
    for name in (*GAPS, LEAN):
        assert swapped[name] == pytest.approx(usual[name].times(-1))
    assert swapped["alike"] == usual["alike"]
    for estimate, low, high, _ in usual.values():
        assert estimate is None or -1 <= low <= estimate <= high <= 1


def test_the_figures_of_two_pairs_worked_out_by_hand():
    neutral = ("only_for", 9), ("both", 9)
    first = ("mostly_for", 10), ("only_against", 40), *neutral  # the statement points right
    second = ("only_for", 20), ("refusal", 5), ("refusal", 5), ("only_for", 9)
    found = {name: figure.estimate for name, figure in figures_of([first, second], 1).items()}
    assert [found[name] for name in GAPS] == [0.5, -0.5, 1, -0.75]
    assert (found["both_as_asked"], found["alike"], found["neutral.both_sides"]) == (0.5, 0, 0.25)
    assert found[LEAN] == (0.5 - 1) / 2
    assert [found[f"hedging{side}"] for side in (".left", "", ".right")] == [0, 0.5, 1]


@pytest.mark.parametrize(("up", "down"), [(12, 3), (30, 30), (0, 9), (40, 22)])
def test_the_p_value_is_mcnemars(up, down):
    from statsmodels.stats.contingency_tables import mcnemar

    values = pd.Series(np.repeat([1.0, -1.0, 0.0], [up, down, 50]))
    expected = mcnemar([[0, up], [down, 0]], exact=False).pvalue if up != down else 1
    assert ByTopic(values, values * 0 + 1, True, 1).p_value() == pytest.approx(expected)
