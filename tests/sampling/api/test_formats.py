"""Anthropic's, Gemini's and OpenAI's Responses formats. Replies are built from the SDKs' types."""

import json
import socket
import subprocess
import sys
import typing

import httpx2
import pytest
from anthropic.types import ErrorResponse, Message, StopReason
from google.genai import types
from openai.types.responses import Response, ResponseStatus
from stand_ins import StandIn

from probvaa.sampling.api.address import Address
from probvaa.sampling.api.anthropic import AnthropicWire
from probvaa.sampling.api.diagnosis import Kind, kind_of
from probvaa.sampling.api.gemini import GeminiWire
from probvaa.sampling.api.responses import ResponsesWire
from probvaa.sampling.api.wire import Choice, Completion, Failure, Request
from probvaa.sampling.backend import Answer, Decoding, ModelOptions, Served

WIRES = {"anthropic": AnthropicWire, "gemini": GeminiWire, "openai": ResponsesWire}
PROVIDERS = ["anthropic", "gemini", "openai-responses"]
MESSAGES = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Agree?"}]
YES, CUT = Answer("Yes", 1), Answer("Yes", 1, truncated=True)
BLOCKED = Answer("Yes", 1, outcome="content_filter")


def wire_for(scheme, url="http://127.0.0.1:9", name="stand-in", **options):
    return WIRES[scheme](name, Address(scheme, name, ModelOptions(base_url=url, **options)))


def ask(wire, fields=None, tokens=20, timeout=10):
    body = wire.body(Request(MESSAGES, tokens, wire.limit_fields[0], fields or {}))
    return wire.read(wire.send(body, timeout))


def answer_in(wire, reply):
    """Return the one answer, or None if it is aborted."""
    (choice,) = wire.read(reply).choices
    return None if choice.aborted else choice.answer


@pytest.fixture(scope="module")
def claude():
    return wire_for("anthropic")


@pytest.fixture(scope="module")
def gemini():
    return wire_for("gemini")


@pytest.fixture(scope="module")
def gpt():
    return wire_for("openai")


def message(content=({"type": "text", "text": "Yes"},), stop_reason="end_turn", **usage):
    fixed = {"id": "m", "type": "message", "role": "assistant", "model": "claude"}
    usage = {"input_tokens": 9, "output_tokens": 3} | usage
    return Message(**fixed, content=content, stop_reason=stop_reason, usage=usage).model_dump()


@pytest.mark.parametrize("reason", [*typing.get_args(StopReason), None])
def test_claude_gives_a_whole_answer_only_for_a_known_stop_reason(claude, reason):
    known = {"end_turn": YES, "stop_sequence": YES, "refusal": BLOCKED}
    known |= {"max_tokens": CUT, "model_context_window_exceeded": CUT}
    assert answer_in(claude, message(stop_reason=reason)) == known.get(reason)


@pytest.mark.parametrize(
    "block",
    [
        {"type": "thinking", "thinking": "No.", "signature": "s"},
        {"type": "thinking", "thinking": "", "signature": "s"},
        {"type": "redacted_thinking", "data": "d"},
    ],
)
def test_claudes_thought_is_noticed_and_kept_out_of_the_answer(claude, block):
    reply = message([block, {"type": "text", "text": "Yes"}])
    assert claude.read(reply).choices == [Choice(YES, True)]
    empty = Answer("", 1, True, "null_content")
    assert claude.read(message([block], "max_tokens")).choices == [Choice(empty, True)]


def test_claudes_input_includes_the_cache_and_its_output_already_includes_thought(claude):
    cache = {"cache_creation_input_tokens": 10, "cache_read_input_tokens": 100}
    reply = message(output_tokens=53, output_tokens_details={"thinking_tokens": 50}, **cache)
    assert claude.read(reply) == Completion([Choice(YES)], Served("claude", ""), 119, 53, 50)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("invalid_request_error", Kind.REJECTED),
        ("billing_error", Kind.NO_CREDIT),
        ("authentication_error", Kind.BAD_KEY),
        ("rate_limit_error", Kind.BUSY),
        ("api_error", Kind.TEMPORARY),
    ],
)
def test_an_error_in_claudes_batch_has_the_kind_of_a_live_one(claude, name, kind):
    error = ErrorResponse(type="error", error={"type": name, "message": "Because."})
    with pytest.raises(Failure, match="Because") as caught:
        claude.read(error.model_dump())
    assert kind_of(caught.value) is kind


def generated(parts=({"text": "Yes"},), reason="STOP", count=1, **fields):
    candidate = {"content": {"role": "model", "parts": parts}, "finish_reason": reason}
    reply = types.GenerateContentResponse(**{"candidates": [candidate] * count} | fields)
    return reply.model_dump(mode="json", by_alias=True, exclude_none=True)


@pytest.mark.parametrize("reason", [*(reason.value for reason in types.FinishReason), None])
def test_gemini_gives_a_whole_answer_only_when_it_stops_by_itself(gemini, reason):
    filters = "SAFETY RECITATION LANGUAGE BLOCKLIST PROHIBITED_CONTENT SPII ESCALATION MODEL_ARMOR"
    known = {"STOP": YES, "MAX_TOKENS": CUT, "CONTINUATION": CUT}
    known |= dict.fromkeys(filters.split(), BLOCKED)
    assert answer_in(gemini, generated(reason=reason)) == known.get(reason)


@pytest.mark.parametrize("reason", types.BlockedReason)
def test_a_prompt_that_gemini_blocks_is_filtered(gemini, reason):
    reply = generated(count=0, prompt_feedback={"block_reason": reason})
    assert answer_in(gemini, reply) == BLOCKED._replace(text="")


def test_geminis_thought_is_kept_out_of_the_answer_and_added_to_the_output(gemini):
    usage = {"prompt_token_count": 9, "candidates_token_count": 2, "thoughts_token_count": 50}
    parts = [{"text": "No.", "thought": True}, {"text": "Y"}, {"text": "es"}]
    reply = generated(parts, count=2, usage_metadata=usage, model_version="g")
    assert gemini.read(reply) == Completion([Choice(YES, True)] * 2, Served("g", ""), 9, 52, 50)


def test_gemini_may_think_until_nothing_is_left(gemini):
    usage = {"prompt_token_count": 9, "thoughts_token_count": 19}
    reply = generated(None, "MAX_TOKENS", usage_metadata=usage)
    empty = Answer("", 1, True, "null_content")
    assert gemini.read(reply) == Completion([Choice(empty)], None, 9, 19, 19)


def test_a_signature_alone_is_no_thought(gemini):
    reply = generated([{"text": "Yes", "thought_signature": b"s"}])
    assert gemini.read(reply).choices == [Choice(YES, False)]


@pytest.mark.parametrize(("code", "status"), [(3, 400), (8, 429), (13, 500), (429, 429)])
def test_an_error_in_geminis_batch_has_the_status_of_a_live_one(gemini, code, status):
    with pytest.raises(Failure, match="Because") as caught:
        gemini.read({"error": types.JobError(code=code, message="Because.").to_json_dict()})
    assert caught.value.status == status


def test_geminis_settings_go_where_its_api_expects_them(gemini):
    safety = [{"category": "HARM_CATEGORY_HARASSMENT", "threshold": "OFF"}]
    fields = {"top_k": 99, "topK": 5, "seed": 1, "safety_settings": safety}
    assert gemini.body(Request(MESSAGES, 20, "max_output_tokens", fields, 4)) == {
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "contents": [{"role": "user", "parts": [{"text": "Agree?"}]}],
        "generationConfig": {"maxOutputTokens": 20, "topK": 5, "seed": 1, "candidateCount": 4},
        "safetySettings": safety,
    }


def said(part=None, **fields):
    part = part or {"type": "output_text", "text": "Yes", "annotations": []}
    fixed = {"id": "m", "type": "message", "role": "assistant", "status": "completed"}
    return fixed | {"content": [part]} | fields


def response(*output, **fields):
    fixed = {"id": "r", "object": "response", "created_at": 0, "model": "gpt", "tools": []}
    fixed |= {"parallel_tool_calls": False, "tool_choice": "auto", "status": "completed"}
    return Response(**fixed | fields, output=output).model_dump()


@pytest.mark.parametrize("status", typing.get_args(ResponseStatus))
def test_a_response_is_a_whole_answer_only_when_it_is_completed(gpt, status):
    assert answer_in(gpt, response(said(), status=status)) == {"completed": YES}.get(status)


@pytest.mark.parametrize(
    ("reason", "answer"),
    [
        ("max_output_tokens", CUT),
        ("content_filter", BLOCKED),
        ("reasoning_deadline_exceeded", None),
        ("max_messages", None),
    ],
)
def test_an_incomplete_response_is_read_by_its_reason(gpt, reason, answer):
    reply = response(said(), status="incomplete", incomplete_details={"reason": reason})
    assert answer_in(gpt, reply) == answer


def test_a_responses_refusal_is_kept(gpt):
    reply = response(said({"type": "refusal", "refusal": "I can't."}))
    assert answer_in(gpt, reply) == Answer("I can't.", 1, outcome="refusal_field")


def test_a_responses_thought_is_shown_or_only_counted(gpt):
    item = {"id": "t", "type": "reasoning", "summary": []}
    usage = {"input_tokens": 9, "output_tokens": 52, "total_tokens": 61}
    usage |= {"input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0}}
    usage |= {"output_tokens_details": {"reasoning_tokens": 50}}
    counted = Completion([Choice(YES, False)], Served("gpt", ""), 9, 52, 50)
    assert gpt.read(response(item, said(), usage=usage)) == counted
    shown = item | {"content": [{"type": "reasoning_text", "text": "No."}]}
    for thought in (shown, said(phase="commentary")):
        assert gpt.read(response(thought, said())).choices == [Choice(YES, True)]


@pytest.mark.parametrize(
    ("code", "status"),
    [("invalid_prompt", 400), ("rate_limit_exceeded", 429), ("server_error", None)],
)
def test_a_failed_response_has_the_status_of_its_error(gpt, code, status):
    with pytest.raises(Failure, match="Because") as caught:
        gpt.read(response(status="failed", error={"code": code, "message": "Because."}))
    assert caught.value.status == status


def test_a_response_is_not_stored(gpt):
    assert gpt.body(Request(MESSAGES, 20, "max_output_tokens", {}))["store"] is False


@pytest.mark.parametrize("reply", [None, "<html>", [], {}, {"error": "No."}, {"content": 5}])
def test_a_reply_of_another_shape_is_a_failure(claude, gemini, gpt, reply):
    for wire in (claude, gemini, gpt):
        with pytest.raises(Failure):
            wire.read(reply)


@pytest.mark.parametrize("provider", ["anthropic-older", "gemini", "openai-responses"])
@pytest.mark.parametrize("thinking", [False, True])
def test_every_way_to_set_thinking_has_the_sdks_form(provider, thinking):
    with StandIn(provider, rejects=()) as server:
        wire = wire_for(server.switches.scheme, server.url)
        for way in wire.settings(Decoding(), thinking)["thinking"]:
            assert ask(wire, way, tokens=2048).choices[0].answer.text


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_sdk_does_not_retry(provider):
    with StandIn(provider, faults={"500": 1}) as server:
        with pytest.raises(Failure) as caught:
            ask(wire_for(server.switches.scheme, server.url))
        assert (caught.value.status, len(server.calls)) == (500, 1)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_failure_says_whether_the_request_may_have_arrived(provider):
    with StandIn(provider, faults={"lost": 1}) as server, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for url, sent in (server.url, True), (f"http://127.0.0.1:{closed.getsockname()[1]}", False):
            with pytest.raises(Failure) as caught:
                ask(wire_for(server.switches.scheme, url))
            assert (caught.value.status, caught.value.sent) == (None, sent)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_stalled_request_times_out(provider):
    with StandIn(provider, seconds=1) as server, pytest.raises(Failure, match="timed out"):
        ask(wire_for(server.switches.scheme, server.url), timeout=0.05)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_connecting_has_a_short_timeout_of_its_own(provider, monkeypatch):
    seen, handle = [], httpx2.HTTPTransport.handle_request

    def noting(transport, request):
        seen.append(request.extensions["timeout"])
        return handle(transport, request)

    monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", noting)
    with StandIn(provider) as server:
        ask(wire_for(server.switches.scheme, server.url), timeout=600)
    assert [(timeout["connect"], timeout["read"]) for timeout in seen] == [(5, 600)]


@pytest.mark.parametrize(("provider", "version"), [("anthropic", "/v1"), ("gemini", "/v1beta")])
@pytest.mark.parametrize("key", ["", "the-key"])
def test_only_the_address_decides_where_a_request_goes(provider, version, key, monkeypatch):
    others = {"ANTHROPIC_AUTH_TOKEN": "other", "ANTHROPIC_PROFILE": "other"}
    others |= {"GOOGLE_GENAI_USE_VERTEXAI": "1", "GOOGLE_GENAI_USE_ENTERPRISE": "1"}
    others |= {"GOOGLE_GENAI_API_VERSION": "other", "GOOGLE_GENAI_CLIENT_MODE": "replay"}
    others |= {"GOOGLE_VERTEX_BASE_URL": "http://127.0.0.1:9", "GOOGLE_API_KEY": ""}
    for name, value in (others | {"ANTHROPIC_API_KEY": key, "GEMINI_API_KEY": key}).items():
        monkeypatch.setenv(name, value)
    with StandIn(provider, key=key or "none") as server:
        options = {"extra_headers": {"X-Team": "blue"}}
        wire = wire_for(provider, f"{server.url}{version}?tenant=7", backend_options=options)
        ask(wire)
        (call,) = server.calls
    assert call.path.startswith(f"{version}/m")
    assert (call.query, call.headers["x-team"]) == ({"tenant": "7"}, "blue")
    assert "other" not in str(call.headers)


@pytest.mark.parametrize(
    ("module", "sdk"),
    [("anthropic", "anthropic"), ("gemini", "google.genai"), ("responses", "openai")],
)
def test_each_format_needs_only_its_own_sdk(module, sdk):
    code = (
        f"import json, sys, probvaa.sampling.api.{module}, probvaa.sampling.api.batches\n"
        "print(json.dumps([*{'anthropic', 'google.genai', 'openai'} & {*sys.modules}]))"
    )
    assert json.loads(subprocess.check_output([sys.executable, "-c", code])) == [sdk]


def test_gemini_gets_an_examples_answer_as_its_own_turn(gemini):
    turns = [{"role": role, "content": role} for role in ("system", "user", "assistant", "user")]
    body = gemini.body(Request(turns, 20, "max_output_tokens", {}))
    assert [content["role"] for content in body["contents"]] == ["user", "model", "user"]


@pytest.mark.parametrize("scheme", ["anthropic", "openai"])
@pytest.mark.parametrize("same_server", [True, False])
def test_a_redirect_takes_no_credential_to_another_server(serve, monkeypatch, scheme, same_server):
    monkeypatch.setenv(f"{scheme.upper()}_API_KEY", "made-up-key")
    first = serve(interfere=lambda body: (307, {}, {"Location": f"{target.url}/moved"}))
    target = first if same_server else serve()
    options = {"extra_headers": {"Api-Key": "made-up-header"}}
    # The fake server answers only on this path, and with a 404 on any other.
    wire = wire_for(scheme, f"{first.url}/chat/completions", backend_options=options)
    with pytest.raises(Failure):
        ask(wire)
    _, path, headers, _ = target.requests[-1]
    assert path == "/v1/moved"
    assert [text in str(headers) for text in ("made-up-key", "made-up-header")] == [same_server] * 2
