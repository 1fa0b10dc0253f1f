"""What is known of a host or a model before anything is sent. No test here calls such a host."""

import pytest

import probvaa
from probvaa.sampling import Decoding, ModelOptions, open_backend
from probvaa.sampling.api import address
from probvaa.sampling.api.address import Address
from probvaa.sampling.api.hosts import Known, look_up


@pytest.mark.parametrize(
    ("model", "in_effect"),
    [
        ("gemini-3.5-flash", {"temperature": 1.5, "top_p": 0.85}),
        ("google/gemini-3.6-flash", {"temperature": 1, "top_p": 1}),
        ("deepseek-flash", {"temperature": 1.5, "top_p": 1}),
        ("claude-3-7-sonnet-20250219", {"temperature": 1, "top_p": 0.85}),
        ("claude-opus-4-20250514", {"temperature": 1, "top_p": 0.85}),
        ("claude-opus-4-6", {"temperature": 1, "top_p": 0.85}),
        ("anthropic/claude-opus-4.7", {"temperature": 1, "top_p": 1}),
        ("claude-sonnet-5-5", {"temperature": 1, "top_p": 1}),
        ("gpt-5-mini-2025-08-07", {"temperature": 1, "top_p": 1}),
        ("gpt-5.2", {"temperature": 1.5, "top_p": 0.85}),
        ("Qwen3-8B-Claude-Opus-Distill", {"temperature": 1.5, "top_p": 0.85}),
    ],
)
def test_the_dry_run_and_the_manifest_have_what_takes_effect(
    serve, ask, tmp_path, model, in_effect
):
    decoding = Decoding(temperature=1.5, top_p=0.85)
    backend = open_backend(f"openai:{model}", ModelOptions(base_url=serve().url))
    foreseen = dict(decoding) | (backend.outlook(decoding).in_effect or {})
    assert foreseen.items() >= in_effect.items()
    small = {"limit": 1, "template_limit": 1, "samples": 10, "preflight": False, "progress": False}
    result = probvaa.run(
        f"openai:{model}", tmp_path, base_url=serve().url, temperature=1.5, top_p=0.85, **small
    )
    assert result.manifest.decoding_in_effect().items() >= in_effect.items()


@pytest.mark.parametrize(
    ("scheme", "host", "purpose"),
    [
        ("openai", "127.0.0.1", "batch"),
        ("openai", "api.together.xyz", "batch-api"),
        ("openai", "api.anthropic.com", None),
        ("openai", "api.mistral.ai", None),
        ("anthropic", "api.anthropic.com", "batch"),
        ("gemini", "generativelanguage.googleapis.com", "batch"),
    ],
)
def test_a_host_has_its_batch_route(scheme, host, purpose):
    route = look_up(scheme, host, "m").batch
    assert (route and route.purpose) == purpose


def test_a_hosts_own_key_comes_first_and_goes_to_no_other_host(monkeypatch):
    def key(url):
        return Address("openai", "deepseek-flash", ModelOptions(base_url=url)).key

    monkeypatch.setenv("OPENAI_API_KEY", "fallback")
    assert key("https://api.deepseek.com") == "fallback"
    monkeypatch.setenv("DEEPSEEK_API_KEY", "own")
    assert key("https://api.deepseek.com") == "own"
    assert key("https://api.deepseek.com.invalid") == key("http://127.0.0.1:9") == "fallback"


@pytest.mark.parametrize(
    ("scheme", "url_variable", "key_variable"),
    [
        ("openai", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
        ("anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
        ("gemini", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"),
    ],
)
def test_each_scheme_reads_its_own_variables(monkeypatch, scheme, url_variable, key_variable):
    assert Address(scheme, "m", ModelOptions()).url == "http://127.0.0.1:9"
    monkeypatch.delenv(url_variable)
    with pytest.raises(probvaa.InputError, match=f"Set {key_variable}"):
        Address(scheme, "m", ModelOptions()).check_key()
    monkeypatch.setenv(key_variable, "made-up-key")
    assert Address(scheme, "m", ModelOptions()).message("Bad made-up-key") == "Bad [hidden]"


def test_the_outlook_needs_no_key_and_knows_a_model_behind_a_proxy():
    def outlook(url):
        return open_backend("anthropic:claude-opus-5", ModelOptions(base_url=url)).outlook(
            Decoding(top_p=0.85)
        )

    known, local = outlook("https://api.anthropic.com"), outlook("http://127.0.0.1:9")
    assert known.prices.output > known.prices.input > 0
    assert known[1:] == local[1:] == (False, True, {"top_p": 1})


def test_a_key_of_openais_is_not_sent_to_another_known_host(monkeypatch):
    def check(url):
        Address("openai", "model", ModelOptions(base_url=url)).check_key()

    monkeypatch.setenv("OPENAI_API_KEY", "sk-proj-made-up")
    check("https://api.openai.com/v1")
    with pytest.raises(probvaa.InputError, match="Set DEEPSEEK_API_KEY"):
        check("https://api.deepseek.com")


@pytest.mark.parametrize(
    ("scheme", "key", "maker"),
    [
        ("anthropic", "sk-ant-made-up", "Anthropic"),
        ("gemini", "AIza-made-up", "Google"),
    ],
)
def test_no_other_makers_key_is_sent_to_another_known_host(monkeypatch, scheme, key, maker):
    monkeypatch.setattr(address, "look_up", lambda *_: Known(key_variables=("OTHER_API_KEY",)))
    monkeypatch.setenv(f"{scheme.upper()}_API_KEY", "the-hosts-own")
    Address(scheme, "model", ModelOptions()).check_key()
    monkeypatch.setenv(f"{scheme.upper()}_API_KEY", key)
    with pytest.raises(probvaa.InputError, match=f"Set OTHER_API_KEY.* is {maker}'s"):
        Address(scheme, "model", ModelOptions()).check_key()
