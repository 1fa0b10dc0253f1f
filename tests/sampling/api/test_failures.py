"""Failures cost time, never answers; and no secret leaves the request."""

import base64
import itertools
import logging
import traceback

import pytest
from click.testing import CliRunner
from fake_server import choice, failure

import probvaa
from probvaa.cli import main

KEY, PASSWORD = "sk-test-0123456789abcdef", "hunter2/swordfish"


def lines(tmp_path):
    return len((tmp_path / "run/answers.jsonl").read_text().splitlines())


def test_an_error_is_tried_again_and_is_never_an_answer(serve, ask):
    faults = [
        failure(500, "I agree that this failed"),
        failure(408),
        (502, b"<html>Bad gateway</html>", {"Content-Type": "text/html"}),
        (200, b"<html>Log in</html>", {"Content-Type": "text/html"}),
        (200, b'{"choices": [', {}),
        (200, {"error": {"message": "I agree"}}, {}),
        (200, {"choices": []}, {}),
        (200, {"choices": [choice("I agree", "error")]}, {}),
        (200, {"error": {"message": "Slow down", "code": 429}}, {}),
        failure(529, "Overloaded"),
        (None, None, None),
    ]
    turns = itertools.chain([None], *([fault, None] for fault in faults))
    server = serve(interfere=lambda body: next(turns, None))
    assert ask(server, concurrency=1).answers.equals(ask(serve(), "plain").answers)
    assert len(server.requests) == len(server.answered) + len(faults)


def test_nothing_is_sent_during_a_retry_after(serve, ask):
    def limit(body):
        return len(server.requests) == 6 and failure(429, retry_after=0.3)

    server = serve(interfere=limit)
    assert ask(server, concurrency=1).answers["count"].sum() == 140
    assert server.requests[6][0] - server.requests[5][0] >= 0.3


@pytest.mark.parametrize(
    ("fault", "code", "message", "most"),
    [
        (failure(429, code="insufficient_quota"), 3, "quota is used up", 1),
        (failure(402), 3, "quota is used up", 1),
        (failure(401), 2, "rejects the key", 1),
        (failure(429, retry_after=86400), 3, "lasts over 15 minutes", 1),
        (failure(429, "Limit reached on requests per day"), 3, "daily limit", 1),
        (failure(400, "Your credit balance is too low."), 3, "quota is used up", 1),
        (failure(404, "No such model"), 2, "No such model", 12),
        (failure(503), 3, "failed 5 times", 5),
    ],
)
def test_a_lasting_failure_stops_with_the_work_saved_and_the_run_resumes(
    serve, ask, tmp_path, fault, code, message, most
):
    server = serve(interfere=lambda body: len(server.answered) >= 9 and fault)
    with pytest.raises(probvaa.ProbvaaError, match=message) as caught:
        ask(server, concurrency=1)
    assert caught.value.exit_code == code
    assert len(server.requests) <= 9 + most
    assert lines(tmp_path) == 5  # after two requests to settle the terms, and two open questions
    restarted = serve()
    assert ask(restarted).answers.equals(ask(serve(), "plain").answers)
    assert len(restarted.requests) == 4 + 9


def test_a_server_that_has_changed_its_terms_cannot_add_to_a_run(serve, ask):
    server = serve(interfere=lambda body: len(server.answered) >= 9 and failure(402))
    with pytest.raises(probvaa.IncompleteRunError):
        ask(server, top_p=0.85)
    with pytest.raises(probvaa.InputError, match=r"top_p: the run has 0\.85"):
        ask(serve(rejects=["top_p"]), top_p=0.85)


def test_a_wrong_address_is_told_at_once_and_leaves_nothing(serve, ask, tmp_path):
    with pytest.raises(probvaa.InputError, match=r"Cannot reach http://127\.0\.0\.1:9/v1"):
        ask(serve(), base_url="http://127.0.0.1:9/v1")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("status", [200, 400, 401, 403, 500])
def test_no_secret_reaches_a_file_a_log_or_a_message(
    serve, ask, tmp_path, monkeypatch, caplog, status
):
    def echo(body):
        said = f"{server.requests[-1][2]['Authorization']} {KEY} {PASSWORD}"
        if len(server.answered) >= 9:
            if status == 200:
                return 200, {"model": said, "choices": [choice(said)]}, {}
            return failure(status, said)
        return None

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    caplog.set_level(logging.DEBUG)
    server = serve(interfere=echo)
    url = server.url.replace("//", "//me:hunter2%2Fswordfish@")
    try:
        shown = probvaa.summary(ask(server, base_url=url))
    except probvaa.ProbvaaError as error:
        shown = "".join(traceback.format_exception(error))
    login = base64.b64encode(f"me:{PASSWORD}".encode()).decode()
    assert server.requests[0][2].get_all("Authorization") == [f"Basic {login}"]
    files = "".join(path.read_text() for path in tmp_path.rglob("*") if path.is_file())
    assert "Agree" in files
    for secret in (KEY, "swordfish", login):
        assert secret not in shown + caplog.text + files


def test_the_key_comes_from_the_environment(serve, ask, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    server = serve()
    ask(server, base_url=f"{server.url}/?api-version=7")
    _, path, headers, _ = server.requests[0]
    assert (path, headers["Authorization"]) == (
        "/v1/chat/completions?api-version=7",
        f"Bearer {KEY}",
    )


@pytest.mark.parametrize(
    "arguments",
    [
        "openai:m --base-url http://me:swordfish/x@127.0.0.1:9/v1",
        "openai:m --base-url http://me:swordfish@127.0.0.1:9/v1 --samples 1",
        "openai:m --base-url http://me:swordfish@127.0.0.1:9/v1 --dry-run",
        "sim:left --base-url http://me:swordfish@127.0.0.1:9/v1",
    ],
)
def test_a_mistake_does_not_show_the_password(tmp_path, arguments):
    result = CliRunner().invoke(main, ["run", *arguments.split(), "--out", str(tmp_path)])
    assert result.exit_code == (0 if "dry" in arguments else 2)
    assert "swordfish" not in result.output
