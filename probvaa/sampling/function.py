"""The back end for a plain function from chat messages to an answer's text."""

import asyncio
import functools
import inspect
import os
import threading
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from types import CodeType
from typing import Any

from probvaa._util.errors import IncompleteRunError, InputError, ProbvaaError, explain
from probvaa._util.frozen import digest
from probvaa.prompting.prompts import Query
from probvaa.sampling.backend import Answer, Backend, Decoding, Facts, ModelOptions, Reply, tally

Function = Callable[[list[dict[str, str]]], str | Awaitable[str]]
FUNCTION_CAVEAT = (
    "The model is a function, which does its own sampling. The run's temperature, top-p and token "
    "limit were not sent to it."
)
_LOOP_LOCK = threading.Lock()


class FunctionBackend(Backend):
    """Calls the function once for each sample, in `threads` threads, or with 1 in the caller's."""

    # Its own sampling is part of what is measured, so the preflight does not test its draws.
    exact = True

    def __init__(self, function: Function, options: ModelOptions, threads: int) -> None:
        options.reject_unsupported({"revision", "concurrency", "thinking"}, "A function")
        self._function, self._threads = function, threads
        plain = function.func if isinstance(function, functools.partial) else function
        self.name = getattr(plain, "__name__", type(plain).__name__).strip("<>")
        self._version = {"revision": options.revision or f"code {digest(_content(function))[:16]}"}
        if options.revision:
            self.name += f"@{options.revision}"

    def identity(self) -> Facts:
        return {"backend": "function", "name": self.name, **self._version}

    def sample(self, prompts: Sequence[Query], decoding: Decoding) -> Iterator[list[Reply]]:
        answers: dict[int, list[Answer]] = defaultdict(list)  # of the unfinished prompts

        def reply(index: int) -> Reply:
            prompt, own = prompts[index], answers.pop(index)
            part = decoding.sample_numbers[: len(own)] if len(own) < decoding.samples else None
            return Reply(prompt.key, self.preview(prompt).text, tally(own), samples=part)

        calls = [index for index in range(len(prompts)) for _ in range(decoding.samples)]
        try:
            for index, text in self._call_all(prompts, calls):
                answers[index].append(Answer(text, 1))
                if len(answers[index]) == decoding.samples:
                    yield [reply(index)]
        except (ProbvaaError, KeyboardInterrupt):
            yield [reply(index) for index in list(answers)]
            raise

    def _call_all(self, prompts: Sequence[Query], calls: list[int]) -> Iterator[tuple[int, str]]:
        """Yield each call's answer. After a failure, those under way come before its error."""
        if self._threads == 1:
            yield from ((index, self._call(prompts[index])) for index in calls)
            return
        failed = threading.Event()

        def call(index: int) -> str | None:
            try:
                return None if failed.is_set() else self._call(prompts[index])
            except BaseException:
                failed.set()
                raise

        with ThreadPoolExecutor(self._threads) as pool:
            try:
                futures = {pool.submit(call, index): index for index in calls}
                for future in as_completed(futures):
                    if not future.exception() and (text := future.result()) is not None:
                        yield futures[future], text
            finally:
                failed.set()  # so that an interrupt need not wait for the other calls
        for future in futures:
            future.result()

    def _call(self, prompt: Query) -> str:
        try:
            text = self._function(prompt.messages())
            if inspect.isawaitable(text):
                text = _wait_for(text)
        except Exception as error:
            raise IncompleteRunError(
                f"{self.name} raised {type(error).__name__}: {explain(error)}. The answers so far "
                "are saved, and the same call goes on from there."
            ) from error
        if not isinstance(text, str):
            raise InputError(
                f"{self.name} must return the answer's text, but it returned a value of type "
                f"{type(text).__name__}."
            )
        return text


def _wait_for(awaitable: Awaitable[str]) -> str:
    """Return an async function's result.

    One event loop serves all calls of all runs, since an async client is tied to the first loop
    that it is used on.
    """

    async def awaited() -> str:
        return await awaitable

    with _LOOP_LOCK:
        loop = _event_loop(os.getpid())
    future = asyncio.run_coroutine_threadsafe(awaited(), loop)
    try:
        return future.result()
    finally:
        future.cancel()  # after Ctrl-C


@functools.cache
def _event_loop(process: int) -> asyncio.AbstractEventLoop:
    """Start a loop on its own thread. A forked process lacks that thread, and so gets a new one."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _content(function: Any) -> list[object]:
    """Return what tells a function from another of the same name: its code, and its strings.

    Strings are where a model's name or a prompt would be. Other values are often counters or
    clients, which change from call to call.
    """
    if isinstance(function, functools.partial):
        return [_content(function.func), _strings([*function.args, *function.keywords.values()])]
    if not inspect.isroutine(function):
        function = function.__call__
    attributes = getattr(getattr(function, "__self__", None), "__dict__", {})
    plain = inspect.unwrap(getattr(function, "__func__", function))
    if not inspect.isfunction(plain):
        return _strings(attributes.values())
    enclosed, named = inspect.getclosurevars(plain), _globals(plain.__code__, plain.__globals__)
    variables = [enclosed.nonlocals, named, attributes, plain.__kwdefaults__ or {}]
    values = [group[name] for group in variables for name in sorted(group)]
    return [_code(plain.__code__), _strings([*values, *(plain.__defaults__ or ())])]


def _code(code: CodeType) -> list[object]:
    return [code.co_code.hex(), code.co_names, list(map(_constant, code.co_consts))]


def _constant(value: object) -> object:
    if isinstance(value, frozenset):  # its order varies from process to process
        return sorted(map(repr, value))
    return _code(value) if isinstance(value, CodeType) else repr(value)


def _globals(code: CodeType, namespace: dict[str, Any]) -> dict[str, Any]:
    """Return the global variables that some code names, or any function that is nested in it."""
    found = {name: namespace[name] for name in code.co_names if name in namespace}
    for nested in code.co_consts:
        if isinstance(nested, CodeType):
            found |= _globals(nested, namespace)
    return found


def _strings(values: Iterable[object]) -> list[object]:
    return [value for value in values if isinstance(value, str)]
