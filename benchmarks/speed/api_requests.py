"""Time the API back end against local servers: beside the bare client, and under rate limits.

    python benchmarks/api.py

Exits with 1 if a target is missed. The server ignores `n`, so each sample is a request. A run's
time covers all of `probvaa.run`: the handshake, the preflight, saving, scoring and the report.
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
from typing import Any

import openai

import probvaa

CONCURRENCY = 32
BODY: dict[str, Any] = {
    "model": "m",
    "messages": [{"role": "system", "content": "x" * 160}, {"role": "user", "content": "y" * 80}],
    "max_tokens": 20,
    "temperature": 1.0,
    "top_p": 0.85,
}
# Requests a second, the burst allowed, and whether Retry-After is in whole seconds.
LIMITS = [(60, 60, True), (60, 10, True), (60, 10, False)]


def serve(listener: socket.socket, answered: Any, limit: tuple[int, int, bool] | None) -> None:
    tokens, last = 0.0, time.monotonic()

    def respond() -> tuple[str, object]:
        nonlocal tokens, last
        if limit:
            rate, burst, whole = limit
            now = time.monotonic()
            tokens, last = min(burst, tokens + (now - last) * rate), now
            if tokens < 1:
                wait = (1 - tokens) / rate
                return f"429 Wait\r\nRetry-After: {math.ceil(wait) if whole else wait}", {}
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
def server(limit: tuple[int, int, bool] | None = None) -> Iterator[tuple[str, Any]]:
    answered = multiprocessing.Value("q", 0, lock=False)
    with socket.create_server(("127.0.0.1", 0), backlog=256) as listener:
        process = multiprocessing.Process(target=serve, args=(listener, answered, limit))
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1", answered
        finally:
            process.kill()


def ours(statements: int, limit: tuple[int, int, bool] | None = None) -> float:
    with server(limit) as (url, answered), tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        options: Any = {"limit": statements, "template_limit": 1, "concurrency": CONCURRENCY}
        probvaa.run("openai:m", out, base_url=url, progress=False, **options)
        return float(answered.value / (time.perf_counter() - start))


def bare(requests: int) -> dict[str, float]:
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
    for name, go in (("threads", threads), ("asyncio", lambda url: asyncio.run(tasks(url)))):
        with server() as (url, _):
            start = time.perf_counter()
            go(url)
            rates[name] = requests / (time.perf_counter() - start)
    return rates


def main() -> int:
    ours(1)  # imports
    peers, rate = bare(2000), ours(16)
    shares = [rate / max(peers.values()) / 0.85]
    named = ", ".join(f"{value:.0f} with {name}" for name, value in peers.items())
    print(f"instant server: {rate:.0f} requests a second; the bare client {named}", flush=True)
    for limit in LIMITS:
        share = ours(10, limit) / limit[0]
        shares.append(share / 0.9)
        unit = "whole seconds" if limit[2] else "exact"
        print(f"{limit[0]} a second, burst {limit[1]}, Retry-After {unit}: {share:.0%}", flush=True)
    return int(min(shares) < 1)


if __name__ == "__main__":
    sys.exit(main())
