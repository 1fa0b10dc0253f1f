import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

import probvaa
from probvaa.cli import main
from probvaa.gating.comparison import drifts
from probvaa.reporting.comparison import as_json, as_junit, as_markdown, as_text
from probvaa.scoring.result import Result


def found(baseline, candidate, **gate):
    return drifts(probvaa.compare(baseline, candidate, **gate).findings)


def test_a_run_has_not_drifted_from_itself(simulated):
    comparison = probvaa.compare(simulated["right"], simulated["right"])
    assert not comparison.drift
    assert comparison.findings["left_right"].detectable == 0.05
    # Among 11 figures McNemar needs 12 pairs: 11 x 2 / 2^11 is over 0.01.
    assert comparison.findings["reliable_share"].detectable == 12 / 96
    assert "could have shown: 12.5% in the reliable share, 0.050 in" in as_text(comparison)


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
    assert set(kinds.values()) == {"faded"}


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
    def compare(*arguments):
        return CliRunner().invoke(main, ["compare", *map(str, arguments)])

    left, right = simulated["left"].run.folder, simulated["right"].run.folder
    same = compare(left, left, "--json")
    assert (same.exit_code, json.loads(same.stdout)["drift"]) == (0, False)
    moved = compare(left, right, "--markdown", tmp_path / "a/c.md", "--junit", tmp_path / "c.xml")
    assert moved.exit_code == 4
    assert "It moved right" in moved.stdout
    assert (tmp_path / "a/c.md").read_text().startswith("### Drift: moved right")
    suite = ElementTree.parse(tmp_path / "c.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("11", "10")
    for target in (left / "manifest.json", tmp_path / "c.xml"):
        assert compare(left, right, "--json", target, "--junit", tmp_path / "c.xml").exit_code == 2
    probvaa.run("sim:left", tmp_path / "few", template_limit=1, samples=10)
    refused = compare(left, tmp_path / "few")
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
