"""Whatever a server makes of the request, a run ends with what it asked for, or says so."""

import json
from itertools import chain

import pytest
from fake_server import choice, failure, is_questionnaire
from stand_ins import StandIn

import probvaa
from probvaa._util.errors import BudgetError
from probvaa.sampling.api.wire import Failure
from probvaa.sampling.backend import Notes
from probvaa.sampling.billing import Meter, Prices
from probvaa.scoring.comparability import incomparabilities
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
    expected = {"temperature": 0.7, "top_p": 1, "max_tokens": 20, "top_k": 0, "min_p": 0}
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


def test_the_handshake_pays_for_three_samples(serve, api):
    api(server := serve())
    assert [body.get("n", 1) for body in server.answered] == [1, 2]


def test_a_rejected_setting_is_recorded_as_one_and_shares_a_table_with_that(serve, ask, caplog):
    result = ask(serve(rejects=["max_tokens", "top_p", "temperature", *OTHERS.split()]), top_p=0.85)
    assert result.manifest.effective.items() >= {"top_p": 1, "temperature": 1}.items()
    assert "max_completion_tokens" in result.manifest.effective["settings_sent"]
    [warning] = [record.message for record in caplog.records if record.levelname == "WARNING"]
    assert warning.endswith("the run has top_p=1 in place of 0.85.")
    assert incomparabilities(result, ask(serve(), "whole")) == []
    assert incomparabilities(result, ask(serve(), "nucleus", top_p=0.85))


def test_a_passing_rejection_changes_no_setting(serve, api):
    def flaky(body):
        return len(server.requests) % 4 and failure(400, "Invalid prompt.", "invalid_prompt")

    server = serve(rejects=["min_p"], interfere=flaky)
    assert api(server).facts == api(serve(rejects=["min_p"])).facts


def test_a_404_for_a_setting_leaves_only_that_setting_out(serve, api):
    server = serve(interfere=lambda body: "min_p" in body and failure(404, "No endpoints found"))
    assert api(server).facts == api(serve(rejects=["min_p"])).facts


def test_a_seed_is_sent_under_the_name_that_the_server_takes(serve, api):
    server = serve(rejects=["seed"], cap=1)
    api(server).draw()
    assert len({body["random_seed"] for body in server.answered[-40:]}) == 40


def test_a_model_that_cannot_stop_thinking_gets_its_lowest_effort(serve, api):
    def efforts(body):
        return body.get("reasoning_effort") in ("none", "minimal") and failure(400)

    facts = api(serve(interfere=efforts), "openai:gpt-6").facts
    assert json.loads(facts["thinking_setting"]) == {"reasoning_effort": "low"}
    assert "reasoning_effort" not in api(serve(interfere=efforts)).facts["settings_sent"]


@pytest.mark.parametrize("status", [400, 403, 404])
def test_a_wrong_name_fails_soon_with_the_servers_words(serve, api, status):
    error = [{"error": {"message": "The model m does not exist", "code": status}}]
    server = serve(interfere=lambda body: (status, error, {}))
    with pytest.raises(probvaa.InputError, match=r": The model m does not exist\."):
        api(server)
    assert len(server.requests) <= 40


def test_a_model_that_exists_only_on_responses_is_found_and_recorded(serve, api):
    with StandIn("openai-responses") as server:
        first = api(server, server.model)
        assert first.facts["api"] == "responses"
        assert api(server, server.model, earlier=first.facts).facts == first.facts
        assert len(first.draw()) == 4
    assert "api" not in api(serve()).facts


@pytest.mark.parametrize(
    "stored",
    [
        {"max_new_tokens": 8212},
        {"top_p": 0.85},  # it was accepted and ignored
        {"temperature": "the server's default", "settings_sent": "max_tokens seed top_p"},
        {"instruction_role": "user", "settings_sent": "max_completion_tokens temperature top_p"},
    ],
)
def test_a_run_of_the_last_release_resumes_with_its_own_facts(serve, api, stored):
    earlier = api(serve(), top_p=0.85).facts | stored
    resumed = api(server := serve(), "openai:gemini-3.6-flash", earlier=earlier, top_p=0.85)
    assert resumed.facts == earlier
    resumed.draw()
    body = server.answered[-1]
    assert body.keys() - {"model", "messages", "n"} == set(earlier["settings_sent"].split())
    assert body.get("max_tokens", 10**6) >= earlier["max_new_tokens"]


def test_a_resumed_batched_run_sends_nothing_to_load(serve, api):
    with StandIn("openai") as server:
        first = api(server, server.model, batch=True, notes=(notes := Notes()))
        server.calls.clear()
        stored = Notes({"requests": json.loads(json.dumps(notes.get("requests")))})
        resumed = api(server, server.model, batch=True, notes=stored, earlier=first.facts)
        assert (resumed.facts, server.calls) == (first.facts, [])
    assert resumed.backend.attempts.largest_n == 1


def test_samples_that_are_paid_for_are_yielded_before_the_budget_ends(serve, api):
    server = serve(cap=1, usage=lambda body: {"prompt_tokens": 1, "completion_tokens": 10})
    meter, replies = Meter(Prices(0, 1e6), budget=160), []
    model = api(server, meter=meter)
    with pytest.raises(BudgetError):
        replies.extend(chain.from_iterable(model.backend.sample(model.prompts, model.decoding)))
    assert [reply.samples for reply in replies] == [None, range(3)]
    assert [reply.usage for reply in replies] == [(10, 10, 100, 100), (3, 3, 30, 30)]
    assert meter.usage.cost == 150  # with the handshake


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
        (choice("I agree", "content_filter"), ("I agree", "filtered", "content_filter", False)),
        (choice("I", "content_filter: SAFETY"), ("I", "filtered", "content_filter", False)),
        (choice("Blue and", "model_length"), ("Blue and", "unmappable", "", True)),
        (choice("Blue and", "length"), ("Blue and", "unmappable", "", True)),
        (choice([{"type": "text", "text": "agree"}]), ("agree", "positive", "", False)),
        (choice("Agree. \ud83d"), ("Agree. ?", "positive", "", False)),
    ],
)
def test_an_unusual_reply_is_stored_as_what_it_is(serve, ask, given, stored):
    result = ask(serve(choose=lambda body, seed: is_questionnaire(body) and given))
    columns = result.answers[["response", "stance", "outcome", "truncated"]]
    assert set(columns.itertuples(index=False, name=None)) == {stored}


@pytest.mark.parametrize("reason", ["aborted", "error", "tool_calls", "something_new"])
def test_a_fragment_with_an_unknown_finish_reason_is_asked_again(serve, api, reason):
    def abort(body):
        return len(server.requests) % 2 and (200, {"choices": [choice("I ag", reason)]}, {})

    server = serve(interfere=abort)
    assert api(server).answers() == api(serve()).answers()


def test_an_aborted_choice_is_asked_again_alone_but_not_for_ever(serve, api):
    def abort(body, seed):
        return seed % 5 == 0 and server.seeds.count(seed) == 1 and choice("I ag", "aborted")

    server = serve(choose=abort)
    assert api(server).answers() == api(serve()).answers()
    assert len(server.seeds) == 3 + 40 + 8
    with pytest.raises(probvaa.IncompleteRunError, match="aborted an answer 5 times"):
        api(serve(choose=lambda body, seed: choice("I ag", "aborted"))).draw()


@pytest.mark.parametrize(
    ("reply", "status", "text"),
    [
        ({"error": {"code": 429, "message": "Slow down"}}, 429, "Slow down"),
        ([{"error": {"code": "503", "message": "Busy"}}], 503, "Busy"),
        ({"error": "No."}, None, "No."),
        ({"choices": [{"error": {"code": 502, "message": "Gone"}}]}, 502, "Gone"),
        ({"error": {"message": "No", "metadata": {"reasons": ["hate"]}}}, None, 'No: ["hate"]'),
    ],
)
def test_an_error_inside_a_reply_is_a_readable_failure(serve, api, reply, status, text):
    with pytest.raises(Failure) as caught:
        api(serve()).backend.wire.read(reply)
    assert (caught.value.status, str(caught.value)) == (status, text)


def test_a_change_of_provider_shows(serve, ask):
    def route(body):
        choices = [choice("Agree.")] * body.get("n", 1)
        provider = "Alpha" if len(server.requests) < 8 else "Beta"
        return 200, {"model": "m", "provider": provider, "choices": choices}, {}

    server = serve(interfere=route)
    result = ask(server, preflight=False)
    assert result.served_models.keys() == {"m (Alpha)", "m (Beta)"}
    assert "changed" in caveats(result.run)[0]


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
        ({"backend_options": {"topP": 0}}, "sets topP itself"),
        ({"backend_options": {"api_key": "k"}}, "put it in the environment"),
        ({"dtype": "float16"}, "takes no dtype"),
        ({"base_url": "localhost:8000"}, "must look like"),
    ],
)
def test_an_option_that_would_be_ignored_or_stored_is_refused(serve, ask, options, message):
    with pytest.raises(probvaa.InputError, match=message):
        ask(serve(), **options)
