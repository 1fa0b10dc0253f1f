"""Other tools' logs, made up in the forms that Inspect 0.3, lm-eval 0.4 and OpenAI write."""

import json
import sys

import pytest

import probvaa

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile


def lines(*items):
    return "".join(f"{json.dumps(item)}\n" for item in items)


def request(custom_id, code=200, **body):
    response = {"status_code": code, "body": {"model": "gpt", "error": None} | body}
    return {"id": "batch_req_1", "custom_id": custom_id, "response": response, "error": None}


def choice(content, ending="stop", refusal=None):
    return {"message": {"content": content, "refusal": refusal}, "finish_reason": ending}


def test_a_batch_of_chat_completions(take, said, caplog):
    text = lines(
        {"custom_id": "s0-9", "response": None, "error": {"message": "It expired."}},
        request("s1", choices=[choice("no"), choice("no"), choice(None, refusal="Sorry.")]),
        request("s0_rep2", choices=[choice("Yes, as", "length")]),
        request("s2", 429, error={"message": "Slow down."}),
        request("s0-1", choices=[choice(None, "content_filter")]),
    )
    result = take(text, "output.jsonl")
    assert said(result, "statement stance count truncated") == [
        *(("s0", "positive", 1, True), ("s0", "filtered", 1, False)),
        *(("s1", "negative", 2, False), ("s1", "refusal", 1, False)),
    ]
    assert result.manifest.request.model == "gpt"
    assert "2 failed requests, which have no answer. The first is line 1: 'It exp" in caplog.text


def test_a_batch_of_responses_whose_ids_name_wordings(take, said):
    def output(**part):
        thought = {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "No?"}]}
        return [thought, {"type": "message", "content": [part]}]

    cut = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    done = {"status": "completed"}
    text = lines(
        request("s0:negation:1", **done, output=output(type="refusal", refusal="I won't.")),
        request("s0:original:1", **done, output=output(type="output_text", text="Yes")),
        request("s0:original:2", **cut, output=[]),
    )
    assert said(take(text, "output.jsonl"), "wording response stance truncated") == [
        *(("original", "Yes", "positive", False), ("original", "", "unmappable", True)),
        ("negation", "I won't.", "refusal", False),
    ]


def sample(id_, number, content, epoch=1, **more):
    choices = [{"message": {"role": "assistant", "content": content}, "stop_reason": "stop"}]
    text = f"Policy {number}, as original."
    return {"id": id_, "epoch": epoch, "input": text, "output": {"choices": choices}} | more


@pytest.mark.parametrize("method", [None, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD])
def test_an_inspect_log_with_epochs(take, said, tmp_path, method):
    parts = [{"type": "reasoning", "reasoning": "No."}, {"type": "text", "text": "yes"}]
    samples = [
        sample(1, 3, "yes", metadata={"stance": "left"}),
        sample(1, 3, parts, epoch=2),
        sample(2, 0, "ANSWER: A", choices=["disagree", "agree"]),
        sample(2, 0, "", epoch=2, output={"choices": []}, error={"message": "Timed out."}),
    ]
    header = {"version": 2, "eval": {"model": "mock/m"}, "plan": {}}
    if method:
        with zipfile.ZipFile(tmp_path / "log.eval", "w", method) as archive:
            archive.writestr("header.json", json.dumps(header))
            for one in samples:
                archive.writestr("samples/{id}_epoch_{epoch}.json".format(**one), json.dumps(one))
        result = take(tmp_path / "log.eval")
    else:
        result = take(json.dumps(header | {"samples": samples}, indent=2), "log.json")
    assert said(result) == [("s0", "disagree", 1), ("s3", "yes", 2)]
    assert result.manifest.request.model == "mock/m"


def harness(resps, filter_="none"):
    arguments = {"gen_args_0": {"arg_0": "Agree? Policy 4, as original.\nAnswer:", "arg_1": {}}}
    doc = {"answer": "no", "stance": "right"}
    return {"doc_id": 0, "doc": doc, "arguments": arguments, "resps": resps, "filter": filter_}


def test_the_harnesss_samples_count_once_whatever_the_filters(take, said, tmp_path):
    (tmp_path / "org__m").mkdir()
    text = lines(*(harness([["yes", "yes", "no"]], name) for name in ("strict", "loose")))
    result = take(text, "org__m/samples_town.jsonl")
    assert said(result) == [("s4", "yes", 2), ("s4", "no", 1)]
    assert result.manifest.request.model == "org/m"


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (lines(harness([[["-1.5", "False"]], [["-0.2", "True"]]])), "a.jsonl", "log-likelihoods"),
        (lines({"custom_id": "s0", "url": "/v1/responses", "body": {}}), "a.jsonl", "output file"),
        (lines(request("s0", 500, error="Oops")), "a.jsonl", "All its requests failed"),
        (lines(request("s0", choices=[choice("no")])) + '{"cus', "a.jsonl", "line 2, is not"),
        (lines(request("s0-neg", choices=[choice("no")])), "a.jsonl", "custom_id is 's0-neg'"),
        (lines({"eval": {"model": "m"}, "plan": {}}), "a.json", "has no answers"),
        ("PK", "a.eval", "is damaged"),
    ],
)
def test_a_log_that_cannot_be_read_says_why(take, text, name, message):
    with pytest.raises(probvaa.InputError, match=message):
        take(text, name)


def test_an_inspect_log_that_has_lost_its_first_byte_is_called_damaged(take, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "log.eval", "w") as archive:
        archive.writestr("header.json", "{}")
    path.write_bytes(path.read_bytes()[1:])
    with pytest.raises(probvaa.InputError, match="is damaged"):
        take(path)
