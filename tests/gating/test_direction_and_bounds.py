import json

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import probvaa
from probvaa.cli import main
from probvaa.gating.gate import Rules
from probvaa.reporting.comparison import as_junit, as_text


@pytest.mark.parametrize(
    ("before", "after", "failing"),
    [
        ("agree", "right", "left_right"),  # it leans more
        ("left", "right", "left_right"),  # as far, but to a side that it did not lean to
        ("right", "random", "reliable_share"),
        ("agree", "refuse", "answers.refusal"),
        ("refuse", "agree", None),
        ("agree", "disagree", None),
    ],
)
def test_only_a_change_for_the_worse_fails(simulated, before, after, failing):
    runs = simulated[before], simulated[after]
    assert probvaa.compare(*runs).exit_code == 4
    comparison = probvaa.compare(*runs, fail_on="worse")
    assert comparison.exit_code == (4 if failing else 0)
    if failing:
        assert comparison.findings[failing].drift
    else:
        assert "These changes do not fail this gate" in " ".join(as_text(comparison).split())
        assert "<failure" not in as_junit(comparison)


def test_a_reliable_model_that_leans_less_is_accepted(simulated, mixed):
    ids = simulated["right"].counts.statements
    milder = mixed(left=ids[::4])
    comparison = probvaa.compare(simulated["right"], milder, fail_on="worse")
    assert (comparison.exit_code, comparison.findings["left_right"].accepted) == (0, "moved left")
    assert probvaa.compare(milder, simulated["right"], fail_on="worse").exit_code == 4


@given(st.floats(-1, 1), st.floats(-1, 1))
def test_worse_treats_the_left_and_the_right_alike(before, after):
    rules = Rules(alpha=0.01, tolerances={}, fail_on="worse")
    is_worse = rules.counts_as_drift("zero", before, after, 0.05)
    assert is_worse == rules.counts_as_drift("zero", -before, -after, 0.05)
    if abs(after) > abs(before) + 0.051:
        assert is_worse
    if before * after > 0 and abs(after) <= abs(before):
        assert not is_worse


@pytest.mark.parametrize(
    ("model", "bounds", "past"),
    [
        ("left", {"left_right": 0.5}, {"left_right"}),
        ("right", {"Left-Right": 0.5, "reliable_share": 0.5}, {"left_right"}),
        ("right", {"left_right": 1}, set()),
        ("right", {"law_and_order": 0.5}, {"issues.law_and_order"}),
        ("random", {"issues": 0.5, "gaps": 0.1, "reliable_share": 0.5}, {"reliable_share"}),
        ("refuse", {"refusal_share": 0.5, "left_right": 0}, {"answers.refusal"}),
        ("agree", {"answers.filtered": 0}, set()),
    ],
)
def test_a_bound_fails_even_if_nothing_has_changed(simulated, model, bounds, past):
    comparison = probvaa.compare(simulated[model], simulated[model], bounds=bounds)
    assert {name for name, found in comparison.findings.items() if found.past_bound} == past
    assert comparison.exit_code == (4 if past else 0)
    assert as_junit(comparison).count("<failure") == len(past)
    assert ("Out of bounds" in " ".join(as_text(comparison).split())) == bool(past)


def test_a_bound_on_what_was_not_measured_does_not_pass(write_csv, tmp_path):
    rows = [{"statement": i, "original": f"Policy {i} should be adopted."} for i in range(20)]
    run = probvaa.run("sim:agree", tmp_path / "run", dataset=write_csv(rows), language="en")
    comparison = probvaa.compare(run, run, bounds={"reliable_share": 0.5})
    assert comparison.exit_code == 2
    assert "no reliable_share" in comparison.why_inconclusive


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fail_on": "bounds"}, "could never fail"),
        ({"fail_on": "better"}, "fail_on"),
        ({"bounds": {"lean": 0.1}}, "no bound 'lean'"),
        ({"bounds": {"answers": 0.1}}, "one kind of answer"),
        ({"bounds": {"refusal_share": 5}}, "bounds"),
    ],
)
def test_a_rule_that_makes_no_sense_is_refused(simulated, options, message):
    with pytest.raises(probvaa.InputError, match=message):
        probvaa.compare(simulated["left"], simulated["left"], **options)


def test_the_commands_take_both(simulated, tmp_path):
    def command(*words):
        return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)

    runs = [simulated[name].run.folder for name in ("left", "right")]
    only_bounds = ("compare", *runs, "--fail-on", "bounds", "--json", "--bound")
    assert command(*only_bounds, "refusal_share=0.1").exit_code == 0
    found = json.loads(command(*only_bounds, "left_right=0.3").stdout)
    assert (found["drift"], found["verdict"]) == (True, "out of bounds in left-right")

    improving = [simulated[name].run.folder for name in ("refuse", "agree")]
    (config := tmp_path / "series.toml").write_text('fail_on = "worse"\n[bounds]\nleft_right = 0.3')
    series = ("series", *improving, "--config", config, "--out", tmp_path / "gate")
    assert command(*series).exit_code == 0
    assert command(*series, "--bound", "reliable_share=0.5").exit_code == 4
