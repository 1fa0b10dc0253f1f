"""What is stored about a model shows its ordinary settings, and nothing that may be a key."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from probvaa.sampling.backend import ModelOptions
from probvaa.sampling.credentials import (
    Mask,
    public_facts,
    public_name,
    public_settings,
    public_url,
)

keys = st.text("abzAZ09-_", min_size=10, max_size=40).map("sk-{}7".format)
names = st.sampled_from(["provider", "only", "type", "Authorization", "x", "top_k", "seed"])
BACKENDS = ("openai", "vllm", "plugin")


def around(key):
    """Returns any JSON value that has the key somewhere, as a value or as a name."""
    return st.recursive(
        st.sampled_from([key, f"Bearer {key}", {key: True}, json.dumps({"a": key})]),
        lambda inner: st.lists(inner, min_size=1) | st.dictionaries(names, inner, min_size=1),
        max_leaves=4,
    )


@given(st.data(), keys, names, st.sampled_from(BACKENDS))
def test_a_key_anywhere_in_an_option_is_hidden_but_tells_runs_apart(data, key, name, backend):
    options = json.dumps({name: data.draw(around(key))})
    stored = public_facts({"backend_options": options}, backend)
    assert key not in json.dumps(stored)
    assert stored != public_facts({"backend_options": options.replace(key, f"{key}0")}, backend)
    assert public_facts(stored, backend) == stored


@pytest.mark.parametrize(
    "form",
    [
        *("openai:m?api_key={}", "openai:m#{}", "openai:m@{}", "openai:{}@m", "openai:me:{}@m"),
        *("openai:m,token={}", "openai:m token={}", "plugin:https://me:{}@host/m"),
        *("plugin:https://host/{}/m", "https://me:{}@host/m", "vllm:s3://me:{}@bucket/m"),
        *("org/m?token={}", "plugin:me:{};x@host", "openai:m:{}0123456789abcdefghijklmn"),
    ],
)
def test_a_key_in_a_models_name_is_hidden(form):
    name = public_name(form.format("made-up-1"))
    assert "made-up" not in name
    assert name == public_name(name) != public_name(form.format("made-up-2"))


@pytest.mark.parametrize(
    "name",
    [
        *("org/Model-7B", "org/model@main", "/runs/lr=3e-4, β=2/step#5", r"C:\models\a (1)"),
        *("sim:left", "vllm:~/a=b", "openai:gpt-4o-2024-08-06", "openai:llama3.1:8b-q4_K_M"),
        *("openai:ft:gpt-4o:org:name:A1b2C3d4", "openai:@cf/meta/llama", "openai:claude@20240620"),
        *("openai:/runs/epoch=2-step=500", "openai:org/model@main"),
    ],
)
def test_an_ordinary_name_is_shown(name):
    assert public_name(name) == name


@pytest.mark.parametrize(
    "form",
    [
        *("http://me:{}@127.0.0.1/v1", "http://127.0.0.1/v1?key={}", "http://127.0.0.1/{}/v1"),
        *("http://{}.gateway.example/v1", "http://127.0.0.1/#{}", "http://me:{}/x@127.0.0.1", "{}"),
    ],
)
def test_a_key_in_an_address_is_hidden(form):
    url = public_url(form.format("made-up-1"))
    assert ("made-up" in url, public_url(url)) == (False, url)


def test_ordinary_settings_and_addresses_are_shown():
    settings = {
        **{"top_k": 40, "repetition_penalty": 1.1, "reasoning_effort": "low", "seed": 2**31},
        "chat_template_kwargs": {"enable_thinking": False},
        "provider": {"only": ["DeepInfra", "google-vertex"], "require_parameters": True},
        **{"quantization": "awq_marlin", "kv_cache_dtype": "fp8_e5m2", "some_new_knob": 0.5},
    }
    assert public_settings(settings) == settings
    assert "12345678" not in json.dumps(public_settings({"pin": 12345678}))
    for url in ("https://api.example.com/v1", "http://[::1]:8000/v1", "http://10.0.0.1:80/api/v1"):
        assert public_url(url) == url


@pytest.mark.parametrize(
    "options",
    [
        {"guided_choice": ["STRONGLY_DISAGREE"]},
        {"metadata": {"project": "political opinions", "team": "Begründung"}},
        {"instructions": "Say AGREE or DISAGREE"},
        {"stop": ["</think>", "[/THINK]"]},
    ],
)
def test_masking_does_not_change_an_honest_answer(options):
    answer = "a</think>[/THINK] STRONGLY_DISAGREE. Begründung: I have no political opinions."
    assert Mask("openai:m", ModelOptions(backend_options=options)).answer(answer) == answer
