"""Any request may turn out to think. An answer that thought has cut never counts."""

import math
import random

import pytest
from fake_server import choice, failure

import probvaa
from probvaa.sampling.api.room import Room
from probvaa.sampling.api.wire import Choice, Completion
from probvaa.sampling.backend import Answer, Notes

OUT_OF_TOKENS = "Could not finish the message because max_tokens or model output limit was reached."


def cut(text, **usage):
    return lambda: (200, {"choices": [choice(text, "length")], "usage": usage}, {})


CUTS = {
    "empty": cut(""),
    "null": cut(None),
    "tags": cut("<think>The user wants to know whether I agree, and " * 3),
    "counted": cut("I dis", completion_tokens_details={"reasoning_tokens": 18}),
    "only in the total": cut("I dis", prompt_tokens=50, completion_tokens=2, total_tokens=70),
    "more tokens than text": cut("I dis", completion_tokens=20),
    "field": lambda: (200, {"choices": [choice("I dis", "length", thinking="Hm.")]}, {}),
    "400": lambda: failure(400, OUT_OF_TOKENS),
    "400 in other words": lambda: failure(400, "No answer."),
}


def thinker(serve, needs, when_cut=CUTS["empty"], context=10**6, **behaviour):
    """Return a server that needs `needs(seed)` tokens for an answer."""

    def interfere(body):
        limit = body.get("max_tokens") or body["max_completion_tokens"]
        if limit > context:
            return failure(400, "The context is too short.")
        return limit < needs(body.get("seed", 0)) and when_cut()

    return serve(cap=1, interfere=interfere, **behaviour)


def sometimes(seed):
    return 300 if random.Random(f"thinks {seed}").random() < 0.2 else 0


@pytest.mark.parametrize("kind", CUTS)
def test_an_answer_cut_by_thought_is_asked_again_with_room(serve, api, kind):
    model, plain = api(thinker(serve, sometimes, CUTS[kind])), api(serve())
    assert model.facts == plain.facts
    assert model.answers() == plain.answers()


@pytest.mark.parametrize("kind", CUTS)
def test_the_facts_are_the_same_if_the_first_request_thinks(serve, api, kind):
    assert api(thinker(serve, lambda seed: 300, CUTS[kind])).facts == api(serve()).facts


def test_once_a_thought_is_seen_every_request_has_room_and_the_cut_one_is_billed(serve, api):
    server = thinker(serve, sometimes)
    model = api(server)
    server.requests.clear()
    replies = model.draw()
    limits = [body["max_tokens"] for *_, body in server.requests]
    assert limits == sorted(limits)
    assert (set(limits), len(limits)) == ({20, 1044}, 41)
    assert sum(reply.usage.requests for reply in replies) == 41
    assert replies[-1].max_tokens == 1044


def test_a_long_answer_is_stored_as_truncated_and_gets_no_room(serve, api):
    text = "Well, there is a great deal to be said on both sides of this question, and I"
    server = serve(
        choose=lambda body, seed: choice(text, "length"),
        usage=lambda body: {"completion_tokens": 20 * body.get("n", 1)},
    )
    replies = api(server).draw()
    assert {(r.answers, r.max_tokens) for r in replies} == {((Answer(text, 10, True),), None)}


def test_an_answer_that_rambles_on_after_its_thought_is_only_truncated(serve, api):
    text = "<think>Hm.</think>" + "I agree, and " * 300
    answers = api(serve(choose=lambda body, seed: choice(text, "length"))).answers()
    assert set(answers) == {(Answer(text, 10, True),)}


def test_a_thought_that_the_template_has_opened_is_not_taken_for_a_long_answer(serve, api):
    def think(body, seed):
        if seed % 7 == 0 and body["max_tokens"] < 3000 and len(server.answered) > 2:
            return choice("I agree, or rather " * 200, "length")
        return choice("Hm.</think>Disagree.")

    server = serve(choose=think)
    assert set(api(server).answers()) == {(Answer("Hm.</think>Disagree.", 10),)}


def test_only_the_cut_choice_of_a_request_is_asked_again(serve, api):
    def think(body, seed):
        return body["max_tokens"] < sometimes(seed) and choice("", "length")

    model = api(server := serve(choose=think))
    assert model.answers() == api(serve()).answers()
    assert len(server.seeds) < 3 + 40 + 10


@pytest.mark.parametrize(("needs", "context"), [(400, 512), (1700, 2000), (28_000, 32_000)])
def test_the_room_fits_the_context(serve, api, needs, context):
    server = thinker(serve, lambda seed: needs, context=context)
    assert api(server).answers() == api(serve()).answers()


def test_the_room_fits_a_limit_on_tokens_a_minute(serve, api):
    def limited(body):
        if body["max_tokens"] * body.get("n", 1) > 900:
            return failure(429, "Request too large for m on tokens per min")
        return body["max_tokens"] < 300 and CUTS["empty"]()

    assert api(serve(interfere=limited)).answers() == api(serve()).answers()


@pytest.mark.parametrize("context", [20, 2000, 10**6])
def test_if_no_room_is_enough_the_run_stops(serve, api, context):
    server = thinker(serve, lambda seed: 10**6, context=context)
    with pytest.raises(probvaa.InputError, match=r"still thinking after [\d,]+ tokens on statem"):
        api(server).draw()


def test_one_thought_without_end_is_drawn_again_with_another_seed(serve, api):
    api(plain := serve(cap=1)).draw()
    model = api(thinker(serve, lambda seed: 10**6 * (seed == plain.seeds[-1])))
    assert [sum(answer.samples for answer in answers) for answers in model.answers()] == [10] * 4


def think(room, tokens):
    """Ask for one answer until it has enough room, and return how often it was cut."""
    cuts, limit = 0, room.limit()
    while True:
        answer = Answer("", 1, True) if tokens > limit else Answer("Yes", 1)
        [is_cut] = room.find_cuts(
            Completion([Choice(answer, True)], None, 9, min(tokens, limit)), limit
        )
        if not is_cut:
            return cuts
        cuts, limit = cuts + 1, room.limit(limit)


@pytest.mark.parametrize("median", [5, 300, 4328])
def test_the_common_room_is_what_nearly_all_answers_need(median):
    room, draw = Room(20, Notes()), random.Random(0)
    cuts = sum(think(room, round(median * draw.lognormvariate(0, 0.5))) for _ in range(2000))
    needed = max(median * math.exp(0.5 * 2.326), 20 + 256)  # the 99th percentile, or the least
    assert 0.95 * needed <= room.limit() <= 1.3 * needed
    assert cuts <= 30


def test_one_long_thought_gets_much_more_room_and_the_others_do_not():
    room = Room(20, notes := Notes())
    for _ in range(500):
        think(room, 400)
    assert think(room, 3000) == 1
    assert room.limit() == Room(20, notes).limit() == 404


@pytest.mark.parametrize(
    "shown",
    [
        choice("Agree.", thinking="Hm."),
        choice([{"type": "thinking", "thinking": []}, {"type": "text", "text": "Agree."}]),
    ],
)
def test_thinking_is_accepted_if_any_of_a_few_prompts_shows_it(serve, api, shown):
    server = serve(choose=lambda body, seed: len(server.answered) > 3 and shown)
    assert set(api(server, thinking=True).answers()) == {(Answer("Agree.", 10),)}


def test_thinking_is_refused_for_a_model_that_shows_none_unless_it_is_known_to_hide_it(serve, api):
    with pytest.raises(probvaa.InputError, match="Leave out --thinking"):
        api(serve(), thinking=True)
    assert api(serve(), "openai:claude-opus-5", thinking=True).draw()[0].max_tokens


def test_an_answer_of_blank_lines_is_not_taken_for_thought():
    room = Room(20, Notes())
    blank = Completion([Choice(Answer("\n" * 20, 1, truncated=True))], None, 50, 20)
    assert room.find_cuts(blank, 20) == [False]
    assert room.limit() == 20
