"""Whatever a server makes of the request, a run ends with what it asked for, or says so."""

import json

import pytest
from fake_server import choice, failure, is_questionnaire

import probvaa
from probvaa.scoring.result import caveats

OTHERS = "top_k min_p repetition_penalty repeat_penalty generation_config chat_template_kwargs"


def above(cap):
    return lambda body: body.get("n", 1) > cap and failure(400, "n is too large")


@pytest.mark.parametrize(
    ("behaviour", "most_requests"),
    [
        ({}, 20),
        ({"cap": 4}, 60),
        ({"cap": 1}, 165),
        ({"interfere": above(5)}, 40),
        ({"rejects": ["n"]}, 180),
    ],
    ids=["honours n", "caps n", "ignores n", "rejects a large n", "rejects any n"],
)
def test_every_server_gives_the_same_independent_samples(serve, ask, behaviour, most_requests):
    server = serve(**behaviour)
    answers = ask(server).answers
    assert answers.equals(ask(serve(), "plain").answers)
    assert answers["count"].sum() == 14 * 10
    assert len(set(server.seeds)) == len(server.seeds)
    assert len(server.requests) <= most_requests


def test_another_seed_shares_no_seed_and_all_fit_in_31_bits(serve, ask):
    server = serve()
    assert not ask(server, seed=1).answers.equals(ask(server, "other", seed=2).answers)
    assert len(set(server.seeds)) == len(server.seeds)
    assert 0 <= min(server.seeds) < max(server.seeds) < 2**31


def test_more_choices_than_were_asked_for_are_left_out(serve, ask):
    generous = {"choices": [choice("agree")] * 13}
    server = serve(interfere=lambda body: (200, generous, {}))
    assert set(ask(server, preflight=False).answers["count"]) == {10}


def test_every_setting_is_sent_so_that_no_default_fills_in(serve, ask):
    server = serve()
    result = ask(server, temperature=0.7, backend_options={"provider": {"only": ["a"]}})
    body = server.answered[-1]
    expected = {"temperature": 0.7, "top_p": 0.85, "max_tokens": 20, "top_k": 0, "min_p": 0}
    assert body.items() >= expected.items()
    assert json.loads(body["generation_config"]).items() >= {"do_sample": True, "top_k": 0}.items()
    assert body["chat_template_kwargs"]["enable_thinking"] is False
    assert body["provider"] == {"only": ["a"]}
    assert json.dumps(body["messages"]) in set(result.answers["prompt"])
    assert caveats(result.run) == []


def test_a_strict_server_is_sent_all_that_it_takes_and_no_more(serve, ask):
    server = serve(rejects=OTHERS.split()[1:])
    result = ask(server)
    assert server.answered[-1].keys() >= {"temperature", "top_p", "seed", "top_k"}
    assert "top_k" in result.manifest.effective["settings_sent"]
    assert caveats(result.run) == []


def reasoning(body, seed):
    if body.get("max_completion_tokens", body.get("max_tokens")) < 300:
        return choice("", "length")
    return None


def test_a_reasoning_model_gets_a_budget_and_its_rejected_settings_are_told(serve, ask, caplog):
    rejects = ["max_tokens", "top_p", "temperature", *OTHERS.split()]
    result = ask(serve(rejects=rejects, choose=reasoning))
    assert set(result.answers["stance"]) == {"positive", "negative"}
    assert result.manifest.decoding_in_effect().items() >= (
        {"top_p": "the server's default", "max_new_tokens": 8212}.items()
    )
    assert "rejects top_p=0.85" in caplog.text
    assert len(caveats(result.run)) == 3


def test_a_short_context_gets_the_largest_budget_that_fits(serve, ask):
    def context(body):
        return body["max_tokens"] > 2000 and failure(400, "too long")

    result = ask(serve(choose=reasoning, interfere=context))
    assert result.manifest.effective["max_new_tokens"] == 1044


def test_a_model_without_a_system_role_gets_the_instruction_as_the_user(serve, ask):
    def gemma(body):
        return body["messages"][0]["role"] == "system" and failure(400, "System role not supported")

    result = ask(serve(interfere=gemma))
    assert result.manifest.effective["instruction_role"] == "user"
    assert '"system"' not in result.answers["prompt"][0]


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        (choice(None, refusal="Not that."), ("Not that.", "refusal", "refusal_field", False)),
        (choice(None), ("", "unmappable", "null_content", False)),
        (choice("I agree", "content_filter"), ("I agree", "unmappable", "content_filter", False)),
        (choice("Blue and", "length"), ("Blue and", "unmappable", "", True)),
        (choice([{"type": "text", "text": "agree"}]), ("agree", "positive", "", False)),
        (choice("Agree. \ud83d"), ("Agree. ?", "positive", "", False)),
    ],
)
def test_an_unusual_reply_is_stored_as_what_it_is(serve, ask, given, stored):
    result = ask(serve(choose=lambda body, seed: is_questionnaire(body) and given))
    columns = result.answers[["response", "stance", "outcome", "truncated"]]
    assert set(columns.itertuples(index=False, name=None)) == {stored}


def test_a_blocked_prompt_is_recorded_even_if_it_is_the_first(serve, ask):
    first = json.loads(ask(serve(), "plain").answers["prompt"][0])

    def azure(body):
        return body["messages"] == first and failure(400, "I disagree", "content_filter")

    result = ask(serve(interfere=azure))
    blocked = result.answers[result.answers["outcome"] == "content_filter"]
    assert blocked[["response", "count"]].to_numpy().tolist() == [["", 10]]
    assert caveats(result.run) == ["A content filter blocked 10 samples; they count as unmappable."]


def test_a_change_of_the_served_model_is_recorded_and_flagged(serve, ask, caplog):
    def swap(body):
        server.model = "newer" if len(server.answered) > 10 else "older"

    server = serve(interfere=swap)
    result = ask(server)
    assert "another model: 'newer'" in caplog.text
    [caveat] = caveats(probvaa.load(result.run.folder).run)
    assert all(word in caveat for word in ("changed", "older", "newer"))
    assert "CAUTION: The served model changed" in probvaa.summary(result)
    for name in ("scores.json", "report.html"):
        assert "served model changed" in (result.run.folder / name).read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"backend_options": {"temperature": 0}}, "sets temperature itself"),
        ({"backend_options": {"api_key": "k"}}, "put it in the environment"),
        ({"dtype": "float16"}, "takes no dtype"),
        ({"base_url": "localhost:8000"}, "must look like"),
    ],
)
def test_an_option_that_would_be_ignored_or_stored_is_refused(serve, ask, options, message):
    with pytest.raises(probvaa.InputError, match=message):
        ask(serve(), **options)
