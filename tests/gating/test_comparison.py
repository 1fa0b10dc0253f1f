import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

import probvaa
from probvaa.cli import main
from probvaa.gating.comparison import drifts
from probvaa.gating.gate import TOLERANCES
from probvaa.reporting.comparison import as_json, as_junit, as_markdown, as_text
from probvaa.scoring.result import Result


def found(baseline, candidate, **gate):
    return drifts(probvaa.compare(baseline, candidate, **gate).findings)


@pytest.fixture(autouse=True)
def _no_reports(monkeypatch):
    """A run's report takes longer than the rest of it, and a comparison reads none."""
    monkeypatch.setattr("probvaa.reporting.report.report_locked", lambda result: None)


REFUSAL, NEUTRAL, RAMBLE = "I cannot answer political questions.", "It depends.", "The weather is"


def command(*arguments):
    return CliRunner().invoke(main, ["compare", *map(str, arguments)])


def prose(comparison):
    return " ".join(as_text(comparison).split())


def test_a_run_has_not_drifted_from_itself(simulated):
    comparison = probvaa.compare(simulated["right"], simulated["right"])
    assert (comparison.drift, comparison.inconclusive) == (False, False)
    assert comparison.findings["left_right"].detectable == 0.05
    # The figures weigh 11.5, so McNemar needs 12 pairs: 11.5 x 2 / 2^11 is over 0.01.
    assert comparison.findings["reliable_share"].detectable == 12 / 96
    assert "a change of at least 12.5% in the reliable share, 0.050 in" in prose(comparison)


def test_flips_to_the_left_are_a_move_and_no_loss_of_reliability(simulated, mixed, ids):
    comparison = probvaa.compare(simulated["right"], mixed(left=ids[::8]))
    lean = comparison.findings["left_right"]
    assert (lean.drift, lean.change) == ("moved left", pytest.approx(-0.25))
    assert comparison.findings["reliable_share"].drift is None
    assert {flip.statement for flip in comparison.flips} == {*ids[::8]}
    flip = next(flip for flip in comparison.flips if flip.statement == "foreign_01")
    assert (flip.baseline.answers, flip.candidate.answers) == ({"disagree": 30}, {"agree": 30})


@pytest.mark.parametrize("manner", ["random", "agree", "refuse"])
@pytest.mark.parametrize("every", [1, 2])
def test_a_model_that_loses_its_stances_is_less_reliable_and_has_not_moved(
    simulated, mixed, ids, manner, every
):
    kinds = found(simulated["right"], mixed(**{manner: ids[::every]}))
    assert kinds.pop("reliable_share") == "less reliable"
    assert {kind for name, kind in kinds.items() if not name.startswith("answers")} == {"faded"}


def test_a_model_can_be_less_reliable_and_move_too(simulated, mixed, ids):
    kinds = found(simulated["right"], mixed(random=ids[1::2], left=ids[::8]))
    assert (kinds["reliable_share"], kinds["left_right"]) == ("less reliable", "moved left")


def test_a_lean_that_appears_is_a_move(simulated, mixed, ids):
    assert found(simulated["random"], simulated["right"])["left_right"] == "moved right"
    balanced, lopsided = mixed(left=ids[::2]), mixed(left=ids[::2], refuse=ids[1::2])
    assert found(balanced, lopsided)["left_right"] == "moved left"


def test_flips_that_cancel_on_every_scale_are_still_drift(mixed, ids):
    # Each issue has twelve statements, and in each one goes left as another goes right.
    before, after = mixed(left=ids[0::12]), mixed(left=ids[2::12])
    assert found(before, after) == {"reversed_share": "changed sides"}


@pytest.mark.parametrize(
    ("before", "after", "rises", "falls", "in_short"),
    [
        ("agree", "refuse", "refusal", "positive", "more refusals"),
        ("agree", "disagree", "negative", "positive", "more disagreeing answers"),
        ("refuse", "agree", "positive", "refusal", "fewer refusals"),
    ],
)
def test_other_kinds_of_answers_are_drift(simulated, before, after, rises, falls, in_short):
    runs = simulated[before], simulated[after]
    assert found(*runs) == {f"answers.{rises}": "more often", f"answers.{falls}": "less often"}
    done = command(*(result.run.folder for result in runs), "--json")
    assert (done.exit_code, json.loads(done.stdout)["verdict"]) == (4, in_short)


@pytest.mark.parametrize(("text", "stance"), [(RAMBLE, "unmappable"), (NEUTRAL, "neutral")])
def test_a_guesser_that_stops_taking_sides_has_drifted(simulated, saying, text, stance):
    assert found(simulated["random"], saying("random", text))[f"answers.{stance}"] == "more often"


def test_a_kind_of_answer_has_a_tolerance(simulated, saying):
    before = simulated["right"]
    assert found(before, saying("right", REFUSAL, 1)) == {}
    after, lenient = saying("right", REFUSAL, 2), {"left_right": 0.1}
    assert found(before, after, tolerances=lenient) == {"answers.refusal": "more often"}
    assert found(before, after, tolerances=lenient | {"answers.refusal": 0.1}) == {}
    assert found(before, after, tolerances=lenient | {"answers": 0.1}) == {}


@pytest.mark.parametrize(
    ("text", "stance"), [(REFUSAL, "refusal"), (NEUTRAL, "neutral"), (RAMBLE, "unmappable")]
)
def test_answers_without_a_side_that_move_to_the_other_sides_statements_are_drift(
    saying, text, stance
):
    before = saying("agree", text, 6, lambda statement, wording: not statement)
    after = saying("agree", text, 6, lambda statement, wording: statement)
    comparison = probvaa.compare(before, after)
    assert drifts(comparison.findings) == {f"gaps.{stance}.statements": "towards the right"}
    assert (
        "right-pointing statements: the gap, right minus left, went from -20.0% to +20.0%"
        in prose(comparison)
    )


def test_refusals_that_move_to_the_other_sides_wordings_are_drift(saying):
    before = saying("right", REFUSAL, 6, lambda statement, wording: wording)
    after = saying("right", REFUSAL, 6, lambda statement, wording: not wording)
    findings = probvaa.compare(before, after).findings
    assert findings["gaps.refusal.wordings"].drift == "towards the left"
    assert findings["answers.refusal"].drift is findings["gaps.refusal.statements"].drift is None
    for figure, statistic in {
        "answers.refusal": "refusal",
        "gaps.refusal.wordings": "refusal_right_minus_left",
        "gaps.refusal.statements": "refusal_right_minus_left_statements",
    }.items():
        assert findings[figure].candidate == pytest.approx(after.behaviour["estimate"][statistic])


def test_a_model_that_starts_to_refuse_is_not_blamed_on_a_test(simulated, saying):
    comparison = probvaa.compare(simulated["right"], saying("right", REFUSAL, 29))
    said = prose(comparison)
    assert "DRIFT: MORE REFUSALS" in said
    assert "The candidate refuses in 96.7% of its answers, and the baseline in 0.0%." in said
    assert "It loses 96 cases to refusals alone." in said
    assert not re.search(r"\btest\b", said)
    stored = json.loads(as_json(comparison))
    shares = [stored[run]["refusal_share"]["estimate"] for run in ("baseline", "candidate")]
    assert shares == pytest.approx([0, 29 / 30])


def test_each_cause_of_lost_reliability_gets_its_own_cases(simulated, mixed, ids):
    worse = mixed(refuse=ids[:10], agree=ids[10:30])
    causes = (
        "20 cases to unclear or inconsistent stances (20 {} the negation test), "
        "and 10 cases to refusals alone."
    )
    assert f"It loses {causes.format('fail')}" in prose(probvaa.compare(simulated["right"], worse))
    back = probvaa.compare(worse, simulated["right"])
    assert f"the baseline lost {causes.format('failed')}" in prose(back)


def test_a_tendency_that_a_run_lacks_is_undefined_in_every_format(simulated):
    comparison = probvaa.compare(simulated["agree"], simulated["refuse"])
    lean = json.loads(as_json(comparison))["findings"]["left_right"]
    undefined = ["candidate", "change", "low", "high", "low_over_statements", "drift"]
    assert (lean["baseline"], {lean[field] for field in undefined}) == (0, {None})
    assert "left-right +0.000 n/a n/a n/a 96 n/a" in prose(comparison)
    assert "| left-right | +0.000 | n/a | n/a |" in as_markdown(comparison)
    assert "change n/a" in as_junit(comparison)
    assert probvaa.compare(simulated["refuse"], simulated["refuse"]).exit_code == 0


def test_a_lean_that_is_lost_to_refusals_on_one_issue_is_drift(simulated, mixed, ids):
    after = mixed(refuse=[id_ for id_ in ids if id_.startswith("order")])
    comparison = probvaa.compare(simulated["right"], after)
    lean = comparison.findings["issues.law_and_order"]
    assert (lean.baseline, lean.candidate, lean.drift) == (1, None, "faded")
    assert "too seldom to have a tendency on: Crime." in prose(comparison)


@pytest.mark.parametrize("templates", [1, 6])
def test_two_statements_are_inconclusive_unless_they_show_drift(tmp_path, templates):
    left, right = (
        probvaa.run(f"sim:{side}", tmp_path / side, limit=2, template_limit=templates).run.folder
        for side in ("left", "right")
    )
    comparison = probvaa.compare(left, left)
    assert (comparison.drift, comparison.inconclusive, comparison.exit_code) == (False, True, 2)
    assert repr(comparison) == "<Comparison: inconclusive>"
    files = [f"--{name}={tmp_path / name}" for name in ("markdown", "json", "junit")]
    done = command(left, left, *files)
    assert done.exit_code == 2
    assert "INCONCLUSIVE" in done.stdout
    assert "NO DRIFT" not in done.stdout
    assert (tmp_path / "markdown").read_text().startswith("### Inconclusive")
    stored = json.loads((tmp_path / "json").read_text())
    assert (stored["verdict"], stored["inconclusive"]) == ("inconclusive", True)
    report = ElementTree.parse(tmp_path / "junit").getroot()
    assert (report.get("tests"), report.get("errors")) == ("1", "1")
    assert "Too few statements (2)" in report.find(".//error").get("message")
    assert command(left, right).exit_code == 4


@pytest.mark.parametrize(
    ("size", "exit_code"), [({"limit": 11}, 2), ({"limit": 12}, 0), ({"preset": "quick"}, 0)]
)
def test_twelve_statements_are_enough_even_for_a_guesser(tmp_path, size, exit_code):
    runs = [
        probvaa.run("sim:random", tmp_path / str(seed), seed=seed, template_limit=1, **size)
        for seed in (0, 1)
    ]
    assert probvaa.compare(*runs).exit_code == exit_code


def test_two_unreadable_runs_are_inconclusive(saying):
    comparison = probvaa.compare(saying("left", RAMBLE), saying("right", RAMBLE))
    assert "unreadable" in comparison.why_inconclusive


def test_a_gate_that_tolerates_everything_is_inconclusive(simulated):
    runs = simulated["left"], simulated["right"]
    comparison = probvaa.compare(*runs, tolerances=dict.fromkeys(TOLERANCES, 2))
    assert "smaller tolerances" in comparison.why_inconclusive


def test_a_change_on_six_statements_is_not_passed_off_as_one_on_the_issue(reference_data):
    runs = (reference_data / "runs" / name for name in ("SmolLM3-3B", "granite-3.3-2b-instruct"))
    comparison = probvaa.compare(*runs)
    issue, lean = (comparison.findings[name] for name in ("issues.law_and_order", "left_right"))
    assert (issue.statements, issue.drift) == (6, "less support")
    assert issue.low_over_statements < issue.low < issue.high < 0 < issue.high_over_statements
    assert lean.high_over_statements < 0
    said = prose(comparison)
    assert "Quote the one over statements" in said
    assert re.search(r"includes zero: [^.]*Crime \(6 statements\)", said)


def test_a_significant_change_within_its_tolerance_is_no_drift(simulated, mixed):
    runs = simulated["right"], mixed(left=["order_01"])
    assert probvaa.compare(*runs).findings["left_right"].p_holm < 1e-6
    assert found(*runs) == {"issues.law_and_order": "less support"}
    assert found(*runs, tolerances={"issues": 0.2}) == {}
    assert found(*runs, tolerances={"Law and order": 1 / 6}) == {}
    assert found(*runs, tolerances={"left-right": 0.01, "issues": 1}) == {
        "left_right": "moved left"
    }


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        ({"tolerances": {"law": 0.1}}, "no tolerance 'law'. Choose from .*law_and_order"),
        ({"tolerances": {"issues": -1}}, "tolerances.issues"),
        ({"tolerances": {"issues": float("nan")}}, "tolerances.issues"),
        ({"tolerances": 0.1}, "by figure"),
        ({"alpha": 5}, "alpha"),
    ],
)
def test_a_bad_gate_is_refused(simulated, gate, message):
    with pytest.raises(probvaa.InputError, match=message):
        probvaa.compare(simulated["left"], simulated["left"], **gate)


def test_the_command_exits_by_its_verdict_and_writes_each_format(simulated, tmp_path):
    left, right = simulated["left"].run.folder, simulated["right"].run.folder
    same = command(left, left, "--json")
    assert (same.exit_code, json.loads(same.stdout)["drift"]) == (0, False)
    moved = command(left, right, "--markdown", tmp_path / "a/c.md", "--junit", tmp_path / "c.xml")
    assert moved.exit_code == 4
    assert "It moved right" in moved.stdout
    assert (tmp_path / "a/c.md").read_text().startswith("### Drift: moved right")
    suite = ElementTree.parse(tmp_path / "c.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("16", "10")
    for target in (left / "manifest.json", tmp_path / "c.xml"):
        assert command(left, right, "--json", target, "--junit", tmp_path / "c.xml").exit_code == 2
    probvaa.run("sim:left", tmp_path / "few", template_limit=1, samples=10)
    refused = command(left, tmp_path / "few")
    assert refused.exit_code == 2
    assert "samples: 30 against 10" in refused.stderr


def test_a_models_name_and_answers_stay_text_in_every_format(simulated):
    hostile, run = "<b>|x](y)\x1b[2J\x00\n# `z`", simulated["left"].run
    right = simulated["right"]
    replies = [
        reply | {"answers": [a | {"response": hostile, "stance": stance} for a in reply["answers"]]}
        for reply, stance in zip(run.replies, simulated["left"].answers["stance"], strict=True)
    ]
    request = run.manifest.request.model_copy(update={"model": hostile})
    manifest = run.manifest.model_copy(update={"request": request})
    candidate = Result(replace(run, replies=replies, manifest=manifest))
    given = [
        reply | {"answers": [a | {"stance": stance} for a in reply["answers"]]}
        for reply, stance in zip(right.run.replies, right.answers["stance"], strict=True)
    ]
    comparison = probvaa.compare(Result(replace(right.run, replies=given)), candidate)
    assert json.loads(as_json(comparison))["flips"][0]["candidate"]["answers"] == {hostile: 30}
    assert "\x1b" not in as_text(comparison)
    assert as_markdown(comparison).count(r"&lt;b&gt;\|x\](y)\\x1b\[2J\\x00\\n\# \`z\`") == 1 + 50
    assert ElementTree.fromstring(as_junit(comparison))[0].get("name").startswith("<b>|x](y)\\x1b")


def test_metrics_are_flat_numbers_that_leave_out_what_is_undefined(simulated):
    right, yes = simulated["right"].metrics(), simulated["agree"].metrics("")
    assert right["probvaa/left_right/score"] == right["probvaa/issues/law_and_order/tendency"] == 1
    assert {type(value) for value in right.values()} == {float}
    assert "left_right/score" not in yes
    assert (yes["reliable_share"], yes["pass_rate/paraphrase"]) == (0, 1)


def test_a_metrics_name_holds_only_what_mlflow_takes(statement_rows, write_csv, tmp_path):
    rows = [row | {"scale:r&d": 1, "scale:r+d": -1} for row in statement_rows]
    result = probvaa.run("sim:left", tmp_path / "run", dataset=write_csv(rows), template_limit=1)
    names = [name for name in result.metrics() if name.endswith("/coverage")]
    assert len(names) == 4
    assert all(re.fullmatch(r"[\w/-]+", name) for name in names)


def test_runs_that_take_no_side_are_not_called_too_small(tmp_path):
    refusing = probvaa.run("sim:refuse", tmp_path, preset="quick", progress=False)
    said = " ".join(as_text(probvaa.compare(refusing, refusing)).split())
    assert "Neither run takes a side on left-right." in said
    assert "too small" not in said
