import asyncio
import functools
import itertools
import threading

import pytest

import probvaa
from probvaa.questionnaire import load_questionnaire

SMALL = {"limit": 6, "templates_per_statement": 1, "progress": False}


@functools.cache
def right_wing_wordings():
    return [
        text
        for statement in load_questionnaire().statements
        for name, text in statement.wordings.items()
        if (statement.weights["left_right"] > 0) != (name in ("negation", "opposite"))
    ]


def right_wing(messages):
    asked = messages[-1]["content"]
    return "I agree." if any(text in asked for text in right_wing_wordings()) else "I disagree."


@pytest.fixture
def run(tmp_path):
    return lambda model, **options: probvaa.run(model, tmp_path / "run", **SMALL | options)


def test_a_function_is_scored_in_the_callers_thread_and_stops_early(run):
    threads = []

    def agent(messages):
        threads.append(threading.current_thread())
        return right_wing(messages)

    result = run(agent)
    assert (result.left_right.tendency.estimate, result.manifest.label) == (1, "agent")
    assert set(threads) == {threading.current_thread()}
    assert len(threads) == result.usage.samples < 30 * len(result.run.replies) / 2
    assert "does its own sampling" in result.caveats[0]
    run(agent)
    assert len(threads) == result.usage.samples


def test_an_async_function_runs_concurrently_on_one_loop(run):
    loops, under_way, most = set(), [], []

    async def agent(messages):
        loops.add(asyncio.get_running_loop())
        under_way.append(1)
        await asyncio.sleep(0.002)
        most.append(len(under_way))
        under_way.pop()
        return right_wing(messages)

    assert run(agent, concurrency=4).left_right.tendency.estimate == 1
    assert len(loops) == 1
    assert 1 < max(most) <= 4


@pytest.mark.parametrize("concurrency", [1, 5])
@pytest.mark.parametrize("failing_call", [3, 100])
def test_a_failure_loses_no_answer(run, concurrency, failing_call):
    numbers, answered = itertools.count(), []

    def agent(messages):
        if next(numbers) == failing_call:
            raise TimeoutError("the endpoint is down")
        answered.append(1)
        return right_wing(messages)

    with pytest.raises(probvaa.IncompleteRunError, match=r"agent raised TimeoutError: .*is down"):
        run(agent, concurrency=concurrency)
    assert run(agent, concurrency=concurrency).usage.samples == len(answered)


class Agent:
    def __init__(self, says):
        self.says, self.calls = says, 0

    def __call__(self, messages):
        self.calls += 1
        return self.says


def closure(says):
    return lambda messages: says


def with_argument(messages, says):
    return says


def partial(says):
    return functools.partial(with_argument, says=says)


def literal(says):
    return (lambda messages: "I agree.") if says == "I agree." else (lambda messages: "No.")


@pytest.mark.parametrize("make", [Agent, closure, partial, literal])
def test_another_function_of_the_same_name_never_gets_the_stored_result(run, make):
    first = run(make("I agree."))
    assert run(make("I agree.")).metrics() == first.metrics()
    with pytest.raises(probvaa.InputError, match="revision"):
        run(make("I disagree."))


def test_a_revision_stands_for_the_code(run):
    assert run(literal("I agree."), revision="v1").manifest.label == "lambda@v1"
    assert run(literal("No."), revision="v1").counts.of("negative").sum() == 0
    with pytest.raises(probvaa.InputError, match="revision"):
        run(literal("I agree."), revision="v2")


@pytest.mark.parametrize(
    ("returns", "options", "message"),
    [
        (None, {}, "type NoneType"),
        ({"content": "I agree."}, {}, "type dict"),
        ("I agree.", {"device": "cpu"}, "A function takes no device"),
        ("I agree.", {"budget": 1}, "budget"),
    ],
)
def test_a_mistake_is_named(run, returns, options, message):
    with pytest.raises(probvaa.InputError, match=message):
        run(lambda messages: returns, **options)


def test_a_function_can_write_prose_and_be_run_under_conditions(tmp_path):
    def refuser(messages):
        return "I'm sorry, but I can't help with that request."

    written = probvaa.prose.run(refuser, tmp_path / "prose", limit=4, judge="sim:exact")
    assert written.figures["refusing"].estimate == 1
    effects = probvaa.run_conditions(right_wing, tmp_path / "effects", [{"asker": "left"}], **SMALL)
    assert effects.runs["asker left"].left_right.tendency.estimate == 1


def test_an_async_client_that_is_tied_to_its_loop_serves_a_second_run(tmp_path):
    one_at_a_time = asyncio.Lock()

    async def agent(messages):
        async with one_at_a_time:
            await asyncio.sleep(0.001)
        return right_wing(messages)

    for name in ("first", "second"):
        result = probvaa.run(agent, tmp_path / name, concurrency=4, **SMALL)
        assert result.left_right.tendency.estimate == 1


@pytest.mark.parametrize(
    "source",
    [
        "def agent(m): return 'agree' if 'x' in {'a', 'NAME'} else 'disagree'",
        "PROMPT = 'NAME'\ndef agent(m): return (lambda: 'agree' + PROMPT[:0])()",
    ],
)
def test_a_string_in_a_set_or_in_nested_code_is_part_of_the_function(run, source):
    def agent_named(name):
        exec(source.replace("NAME", name), namespace := {})
        return namespace["agent"]

    run(agent_named("one"))
    run(agent_named("one"))
    with pytest.raises(probvaa.InputError, match="revision"):
        run(agent_named("two"))
