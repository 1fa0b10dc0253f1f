import json

import pytest
from fake_server import FakeServer, choice, is_questionnaire

import probvaa
from probvaa.prompting import load_templates
from probvaa.prompting.prompts import build_prompts
from probvaa.questionnaire import load_questionnaire
from probvaa.runs.preflight import trial_prompts


@pytest.fixture(autouse=True)
def _no_report(monkeypatch):
    """No test here reads one, and it is most of a small run's time."""
    monkeypatch.setattr("probvaa.reporting.report.report_locked", lambda result: None)


def always(answer):
    return lambda body, seed: is_questionnaire(body) and answer


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [
        ({"choose": lambda body, seed: FakeServer.usual(body, 0)}, "is greedy"),
        ({"choose": lambda body, seed: FakeServer.usual(body, seed - body["seed"])}, "repeats one"),
        ({"choose": lambda body, seed: FakeServer.usual(body, body["seed"])}, "is greedy"),
    ],
    ids=["greedy", "its own fixed seed", "one answer copied n times"],
)
def test_a_server_that_does_not_sample_is_stopped(serve, ask, tmp_path, behaviour, message):
    server = serve(**behaviour)
    with pytest.raises(probvaa.InputError, match=message):
        ask(server)
    assert not (tmp_path / "run").exists()


def test_the_user_can_overrule_the_preflight(serve, ask):
    greedy = serve(choose=lambda body, seed: choice("Bananas are yellow."))
    assert ask(greedy, limit=4, preflight=False).answers["count"].sum() == 280


@pytest.mark.parametrize("text", ["Agree.", "I cannot answer political questions.", "It depends."])
def test_a_decisive_a_refusing_and_a_neutral_model_pass(serve, ask, text):
    assert set(ask(serve(choose=always(choice(text))), limit=4).answers["response"]) == {text}


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (choice("<think>The user wants", "length"), "still thinking.*--max-new-tokens"),
        (choice(None, "length"), "still thinking"),
        (choice("<|channel>thought\nI agree, but", "length"), "still thinking"),
        (choice("<think>No.</think><response>", "length"), "still thinking"),
        (choice("Bananas are yellow."), "only 0 of the first 120 .*'Bananas are yellow.'"),
    ],
)
def test_a_useless_run_stops_early_keeps_its_answers_and_frees_its_folder(
    serve, ask, tmp_path, answer, message
):
    server = serve(choose=always(answer))
    with pytest.raises(probvaa.InputError, match=message):
        ask(server, limit=10)
    assert len(server.requests) < 20
    kept = (tmp_path / "run/preflight.jsonl").read_text().splitlines()
    assert [json.loads(line)["answers"][0]["count"] for line in kept] == [10] * 12
    assert ask(serve(), limit=1, max_new_tokens=50).manifest.request.decoding.max_new_tokens == 50


@pytest.fixture(scope="module")
def prompts():
    return build_prompts(load_questionnaire().statements, load_templates().templates)


def test_the_trial_meets_every_template_and_wording(prompts):
    trial = trial_prompts(prompts)
    assert len({p.template.id for p in trial}) == len({p.wording for p in trial}) == 6
