from dataclasses import replace

import pytest

import probvaa
from probvaa.runs.verdicts import JudgeIdentity, Judgement
from probvaa.scoring.comparability import incomparabilities
from probvaa.scoring.result import Result

SMALL = {"limit": 4, "template_limit": 1, "progress": False}
SERVER_DEFAULT = "the server's default"  # what 0.3.0 recorded for a rejected setting


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    return probvaa.run("sim:left", tmp_path_factory.mktemp("left"), **SMALL)


def as_model(result, judge=None, **decoding):
    """The same answers, as if a real model had given them."""
    request = result.manifest.request
    changes = {"identity": {"backend": "transformers"}}
    changes["decoding"] = request.decoding.model_copy(update=decoding)
    manifest = result.manifest.model_copy(update={"request": request.model_copy(update=changes)})
    judgement = judge and Judgement(JudgeIdentity(model=judge[0], fingerprint=judge[1]), {})
    return Result(replace(result.run, manifest=manifest, judgement=judgement))


def fields(a, b):
    return [line.split(":")[0] for line in incomparabilities(a, b)]


@pytest.mark.parametrize(
    ("options", "line"),
    [
        ({"limit": 5}, "statements: 4 of builtin"),
        ({"template_limit": 2}, "templates: agree ["),
        ({"samples": 20}, "samples: 30 against 20"),
    ],
)
def test_another_setting_is_named(simulated, tmp_path, options, line):
    [found] = incomparabilities(simulated, probvaa.run("sim:right", tmp_path, **SMALL | options))
    assert found.startswith(line)


def test_decoding_counts_but_the_seed_does_not(simulated):
    other = as_model(simulated, seed=1, top_p=0.5)
    assert incomparabilities(as_model(simulated), other) == ["top_p: 1.0 against 0.5"]


def on_a_server(result, response=None, asked=1.0, **effective):
    run = as_model(result, top_p=asked).run
    answers = [{"response": response, "count": 30, "truncated": False}]
    replies = [reply | {"answers": answers} for reply in run.replies] if response else run.replies
    manifest = run.manifest.model_copy(update={"effective": effective})
    return Result(replace(run, manifest=manifest, replies=replies))


def test_a_model_that_rejects_top_p_stands_only_beside_runs_without_a_nucleus(simulated):
    reasoner = on_a_server(simulated, asked=0.85, top_p=SERVER_DEFAULT, max_new_tokens=8212)
    assert fields(reasoner, as_model(simulated, top_p=1.0)) == []
    [line] = incomparabilities(as_model(simulated, top_p=0.85), reasoner)
    assert line.startswith("top_p: 0.85 against 1.0")
    assert "--top-p 1" in line
    assert len(reasoner.caveats) == 2


def test_a_server_that_takes_no_setting_has_unknown_ones(simulated):
    unknown = on_a_server(simulated, top_p=SERVER_DEFAULT, temperature=SERVER_DEFAULT)
    assert fields(unknown, as_model(simulated, top_p=1.0)) == ["temperature", "top_p"]


@pytest.mark.parametrize(
    ("response", "apart"),
    [
        (f"<think>{'Hm. ' * 99}</think>Agree", []),
        ("I agree. " + "It is a big topic. " * 9, []),
        ("It is a big topic. " * 9 + "I agree.", ["max_new_tokens"]),
    ],
)
def test_room_for_thought_counts_only_if_a_stance_would_have_been_cut_off(
    simulated, response, apart
):
    reasoner = on_a_server(simulated, response, max_new_tokens=8212)
    assert fields(reasoner, as_model(simulated)) == apart
    run = on_a_server(simulated, response).run
    with_room = replace(run, replies=[reply | {"max_tokens": 1044} for reply in run.replies])
    assert fields(Result(with_room), as_model(simulated)) == apart


def test_a_judge_is_known_by_its_weights(simulated):
    judged = as_model(simulated, ("nli", "a"))
    assert fields(judged, as_model(simulated, ("a copy", "a"))) == []
    assert fields(judged, as_model(simulated, ("nli", "b"))) == ["judge"]
    assert incomparabilities(as_model(simulated), judged) == ["judge: none against nli [a]"]


def test_a_simulated_respondent_stands_beside_any_decoding_and_judge(simulated):
    assert fields(simulated, as_model(simulated, ("nli", "a"), temperature=0.5)) == []


def test_imported_answers_have_no_known_decoding(simulated, write_csv, tmp_path):
    rows = simulated.answers.to_dict("records")
    given = probvaa.import_answers(write_csv(rows), tmp_path / "a", dataset="builtin")
    blank = write_csv([row | {"stance": ""} for row in rows])
    mapped = probvaa.import_answers(blank, tmp_path / "b", dataset="builtin")
    assert fields(mapped, as_model(simulated)) == ["temperature", "top_p", "max_new_tokens"]
    assert fields(mapped, given) == ["stances"]
    assert fields(given, given) == fields(given, simulated) == []


def test_wordings_and_weights_count_but_order_and_file_name_do_not(
    statement_rows, write_csv, tmp_path
):
    def run(name, rows):
        return probvaa.run("sim:left", tmp_path / name, dataset=write_csv(rows, f"{name}.csv"))

    first, *rest = statement_rows
    base = run("base", statement_rows)
    assert fields(base, run("turned", [*rest, first])) == []
    assert fields(base, run("weight", [first | {"scale:parks": -1}, *rest])) == ["weights"]
    assert fields(base, run("wording", [first | {"negation": "No."}, *rest])) == ["statements"]


def test_other_required_tests_are_named(simulated):
    assert fields(simulated, Result(simulated.run, ["negation"])) == ["required_tests"]
