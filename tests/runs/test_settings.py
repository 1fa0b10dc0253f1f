import pytest

from probvaa import InputError
from probvaa.cli.running import run
from probvaa.runs.defaults import resolve_settings
from probvaa.runs.settings import Options, Settings


def test_the_defaults_are_the_methods():
    assert dict(resolve_settings({}).decoding) == (
        {"samples": 30, "temperature": 1.0, "top_p": 1.0, "max_new_tokens": 20, "seed": 0}
    )


def test_python_the_cli_and_config_files_share_one_set_of_settings():
    options = {parameter.name for parameter in run.params} - {"model", "out", "config", "progress"}
    options -= {"shard", "dry_run"}
    assert options == set(Options.__annotations__) == set(Settings.model_fields)


def test_an_argument_outranks_the_config_which_outranks_the_preset(tmp_path):
    config = tmp_path / "run.toml"
    config.write_text('preset = "quick"\nlimit = 16\nseed = 1\nTop-P = 0.5')
    settings = resolve_settings({"seed": 2}, config)
    assert (settings.templates_per_statement, settings.limit, settings.seed, settings.top_p) == (
        1,
        16,
        2,
        0.5,
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"samples": 3}, "samples: use at least 10"),
        ({"sample": 30}, "sample: unknown key"),
        ({"temperature": 0}, "temperature"),
        ({"top_p": float("nan")}, "top_p"),
        ({"limit": 0}, "limit"),
        (
            {"templates_per_statement": 0},
            "templates_per_statement: give a whole number from 1, or all",
        ),
        ({"templates_per_statement": "some"}, "from 1, or all"),
        ({"preset": "slow"}, "preset: .*quick"),
        ({"device": "gpu"}, "device"),
        ({"language": "German"}, "language: give a code"),
        ({"workers": 2}, "give --ray too"),
        ({"input_price": 2}, "give both prices"),
        ({"input_price": -1, "output_price": 1}, "input_price"),
        ({"input_price": 1, "output_price": float("nan")}, "output_price"),
        ({"ray": True, "budget": 0}, "do not work with --ray"),
        ({"ray": True, "batch": True}, "do not work with --ray"),
        ({"budget": -1}, "budget"),
        ({"budget": "$5"}, "budget"),
    ],
)
def test_a_bad_setting_is_named(options, message):
    with pytest.raises(InputError, match=message):
        resolve_settings(options)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_as_windows_saves_it_reads_the_same(tmp_path, encoding):
    (config := tmp_path / "run.toml").write_bytes('Preset = "Quick"\r\n'.encode(encoding))
    assert resolve_settings({}, config) == resolve_settings({"preset": "quick"})


@pytest.mark.parametrize(
    "text", ["a=" + "[" * 5000, "a=" + "9" * 5000, "a." * 50_000 + "a=1"], ids=len
)
def test_a_config_past_all_bounds_is_refused(tmp_path, text):
    (config := tmp_path / "run.toml").write_text(text)
    with pytest.raises(InputError, match="not valid TOML"):
        resolve_settings({}, config)


@pytest.mark.parametrize(("thinking", "tokens"), [(True, 2048), ("true", 2048), ("false", 20)])
def test_only_thinking_raises_the_default_length(thinking, tokens):
    assert resolve_settings({"thinking": thinking}).max_new_tokens == tokens
