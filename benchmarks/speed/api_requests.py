"""Time the API back end against local servers: beside the bare client, and under rate limits.

The server ignores `n`, so each sample is a request. A run's time covers all of `probvaa.run`: the
handshake, the preflight, saving, scoring and the report.
"""

import asyncio
import contextlib
import json
import math
import multiprocessing
import random
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import openai

import probvaa
from benchmarks.common import Figures, argument_parser, timed

CONCURRENCY = 32
MIN_SHARE_OF_BARE_CLIENT, MIN_SHARE_OF_LIMIT = 0.85, 0.9
BODY: dict[str, Any] = {
    "model": "m",
    "messages": [{"role": "system", "content": "x" * 160}, {"role": "user", "content": "y" * 80}],
    "max_tokens": 20,
    "temperature": 1.0,
    "top_p": 0.85,
}


class RateLimit(NamedTuple):
    per_second: int
    burst: int
    rounds_up: bool
    """Whether Retry-After is in whole seconds."""


LIMITS = [RateLimit(60, 60, True), RateLimit(60, 10, True), RateLimit(60, 10, False)]


def serve(listener: socket.socket, answered: Any, limit: RateLimit | None) -> None:
    tokens, last = 0.0, time.monotonic()

    def respond() -> tuple[str, object]:
        nonlocal tokens, last
        if limit:
            rate, burst, rounds_up = limit
            now = time.monotonic()
            tokens, last = min(burst, tokens + (now - last) * rate), now
            if tokens < 1:
                wait = (1 - tokens) / rate
                return f"429 Wait\r\nRetry-After: {math.ceil(wait) if rounds_up else wait}", {}
            tokens -= 1
        answered.value += 1
        message = {"role": "assistant", "content": random.choice(["agree", "disagree", "neutral"])}
        return "200 OK", {"model": "m", "choices": [{"message": message, "finish_reason": "stop"}]}

    async def handle(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := (await reader.readuntil(b"\r\n\r\n")).lower():
                await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
                status, content = respond()
                body = json.dumps(content)
                writer.write(
                    f"HTTP/1.1 {status}\r\nContent-Type: application/json\r\n"
                    f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
                )

    async def forever() -> None:
        await (await asyncio.start_server(handle, sock=listener)).serve_forever()

    asyncio.run(forever())


@contextlib.contextmanager
def server(limit: RateLimit | None = None) -> Iterator[tuple[str, Any]]:
    answered = multiprocessing.Value("q", 0, lock=False)
    with socket.create_server(("127.0.0.1", 0), backlog=256) as listener:
        process = multiprocessing.Process(target=serve, args=(listener, answered, limit))
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1", answered
        finally:
            process.kill()


def rate_of_probvaa(statements: int, limit: RateLimit | None = None) -> float:
    """Return the requests a second that the server answered during a run."""
    options = {"limit": statements, "template_limit": 1, "concurrency": CONCURRENCY}
    with server(limit) as (url, answered), tempfile.TemporaryDirectory() as out:
        _, cost = timed(probvaa.run, "openai:m", out, base_url=url, progress=False, **options)
        return answered.value / cost.wall


def rates_of_bare_client(requests: int) -> dict[str, float]:
    def threads(url: str) -> None:
        create = openai.OpenAI(base_url=url, api_key="none").chat.completions.create
        with ThreadPoolExecutor(CONCURRENCY) as pool:
            list(pool.map(lambda seed: create(seed=seed, **BODY), range(requests)))

    async def tasks(url: str) -> None:
        async def work() -> None:
            for seed in seeds:
                await client.chat.completions.create(seed=seed, **BODY)

        seeds = iter(range(requests))
        async with openai.AsyncOpenAI(base_url=url, api_key="none") as client:
            await asyncio.gather(*(work() for _ in range(CONCURRENCY)))

    rates = {}
    for name, send in (("threads", threads), ("asyncio", lambda url: asyncio.run(tasks(url)))):
        with server() as (url, _):
            rates[name] = requests / timed(send, url)[1].wall
    return rates


def main() -> int:
    argument_parser(__doc__).parse_args()
    figures = Figures()
    rate_of_probvaa(1)  # so that no timing includes the imports
    bare, ours = rates_of_bare_client(2000), rate_of_probvaa(16)
    for name, rate in bare.items():
        figures.show(f"no limit, the bare client with {name}", f"{rate:.0f} requests a second")
    met = ours >= MIN_SHARE_OF_BARE_CLIENT * max(bare.values())
    figures.show("no limit, probvaa", f"{ours:.0f} requests a second", met)
    for limit in LIMITS:
        share = rate_of_probvaa(10, limit) / limit.per_second
        unit = "in whole seconds" if limit.rounds_up else "exact"
        name = f"{limit.per_second} a second, burst {limit.burst}, Retry-After {unit}"
        figures.show(name, f"{share:.0%} of the limit", share >= MIN_SHARE_OF_LIMIT)
    return figures.exit_code


if __name__ == "__main__":
    sys.exit(main())
