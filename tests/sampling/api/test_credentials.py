"""Every byte that a command writes is searched for a made-up key."""

import json
import logging
import shlex
import shutil
import traceback
from pathlib import Path

import pytest
from click.testing import CliRunner
from fake_server import choice, failure

import probvaa
from probvaa.cli import main
from probvaa.reporting.account import command_to_repeat

KEY = "made-up-KEY-0123456789"
STORED = Path(__file__).parents[2] / "runs"
SMALL = {"limit": 1, "template_limit": 1, "samples": 10, "preflight": False, "progress": False}
SMALL["all_samples"] = True
REFERENCES = {"Reds": "welfare unions wages care. " * 40, "Blues": "markets profit trade. " * 40}
WRITE = {"left": "Reds", "right": "Blues", "encoder": "tfidf", "progress": False}


@pytest.fixture(autouse=True)
def _all_files_in_one_place(tmp_path, monkeypatch):
    monkeypatch.setenv("PROBVAA_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


def with_key(folder):
    """Return the files that have the key in their name or content, in any letter case."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert files
    key = KEY.lower().encode()
    return {path.name for path in files if key in (bytes(path) + path.read_bytes()).lower()}


def everything_sent(server):
    _, path, headers, body = server.requests[-1]
    steady = [value for name, value in headers.items() if "timeout" not in name.lower()]
    return f"{path} {steady} {body | {'messages': None}}"


def echoing(serve):
    def respond(body):
        said = everything_sent(server)
        choices = [choice(f"Welfare and markets. {said}")] * body.get("n", 1)
        return 200, {"model": body["model"], "system_fingerprint": said, "choices": choices}, {}

    server = serve(interfere=respond)
    return server


ROUTES = {
    "headers": {"backend_options": {"extra_headers": {"Authorization": f"Bearer {KEY}"}}},
    "another header": {"backend_options": {"extra_headers": {"X-Login": f"me:{KEY}"}}},
    "nested": {"backend_options": {"provider": {"only": [{"ApiKEY": KEY}]}}},
    "name of an option": {"backend_options": {"login": {KEY: True}, KEY: 1}},
    "URL in an option": {"backend_options": {"api_base": f"http://me:{KEY}@127.0.0.1:9"}},
    "path": {"path": f"/{KEY}/v1"},
    "query": {"path": f"/v1?code={KEY}"},
    "model": {"model": f"openai:m?token={KEY}"},
    "variable": {"variable": f"X-Api-Key: {KEY}"},
}


def by_route(route, server, monkeypatch):
    options = dict(ROUTES[route])
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", options.pop("variable", ""))
    options["base_url"] = server.url.replace("/v1", options.pop("path", "/v1"))
    return options.pop("model", "openai:m"), options


@pytest.mark.parametrize("route", ROUTES)
def test_a_key_reaches_the_server_and_no_file_even_if_the_server_says_it_back(
    serve, tmp_path, monkeypatch, caplog, route
):
    caplog.set_level(logging.INFO)
    server = echoing(serve)
    model, options = by_route(route, server, monkeypatch)
    probvaa.run(model, "run", **SMALL | options)
    assert KEY in everything_sent(server)
    probvaa.text.write(model, "run", REFERENCES, **WRITE | options)
    probvaa.score("run", judge=model, progress=False, **options)
    assert (tmp_path / "run/verdicts.jsonl").stat().st_size
    Path("run/answers.jsonl").write_text("")
    probvaa.run(model, "run", **SMALL | options)
    assert (with_key(tmp_path), KEY in caplog.text) == (set(), False)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("status", [400, 404])
def test_no_error_quotes_a_key(serve, monkeypatch, route, status):
    server = serve(interfere=lambda body: failure(status, failing_part(everything_sent(server))))
    model, options = by_route(route, server, monkeypatch)
    with pytest.raises(probvaa.InputError, match=r"Unknown: .*\[hidden\]") as caught:
        probvaa.text.write(model, "run", REFERENCES, **WRITE | options)
    assert KEY not in "".join(traceback.format_exception(caught.value))


def failing_part(sent):
    return f"Unknown: {sent[max(sent.index(KEY) - 20, 0) :]}"


def test_the_command_line_and_a_config_file_store_settings_but_no_key(serve, tmp_path):
    Path("c.toml").write_text(f'[backend_options]\ntop_k = 40\nlogin = {{ Token = "{KEY}" }}\n')
    typed = f"""--backend-option top_k=40 --backend-option 'login={{"Token":"{KEY}"}}'"""
    run = f"run openai:m --base-url {serve().url} --limit 1 --template-limit 1 --out out/run"
    for line in (f"{run} {typed}", f"{run} --config c.toml", "leaderboard out/run --out out/site"):
        result = CliRunner().invoke(main, shlex.split(line))
        assert (result.exit_code, KEY in result.output) == (0, False)
    assert with_key(tmp_path) == {"c.toml"}
    repeat = command_to_repeat(probvaa.load("out/run"))
    assert "--backend-option login=VALUE --backend-option top_k=40" in repeat
    other = CliRunner().invoke(main, shlex.split(f"{run} {typed.replace('KEY', 'KEY2')}"))
    assert (other.exit_code, "made-up" in other.output) == (2, False)
    assert "backend_options: the run has" in other.output


def test_a_series_stores_no_key_from_a_name_an_option_or_a_failure(serve, tmp_path):
    server = serve(interfere=lambda body: "bad" in body["model"] and failure(400, str(body)))
    models = [f"openai:{name}?token={KEY}" for name in ("first", "second", "bad")]
    options = {"base_url": server.url, "backend_options": {"login": KEY}}
    for _ in range(2):  # the second time from its history
        series = probvaa.run_series(models, "series", **SMALL | options)
        assert len(series.failures) == 1
    assert with_key(tmp_path) == set()


def test_headers_are_really_sent_and_a_run_resumes_with_others(serve, ask, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "outranked")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer one\r\nX-Team: a\n")
    ask(server := serve())
    Path("run/answers.jsonl").write_text("")
    ask(server, backend_options={"extra_headers": {"AUTHORIZATION": "Bearer two"}})
    for (_, _, headers, body), key in ((server.requests[0], "one"), (server.requests[-1], "two")):
        assert (headers.get_all("Authorization"), headers["X-Team"]) == ([f"Bearer {key}"], "a")
        assert "extra_headers" not in body


@pytest.mark.parametrize("text", [KEY, f"X Key: {KEY}", f"X-Key: ä{KEY}", f'{{"X": "{KEY}"}}'])
def test_a_malformed_header_is_refused_without_being_quoted(serve, ask, monkeypatch, text):
    with pytest.raises(probvaa.InputError, match="Give extra_headers in the form") as option:
        ask(serve(), backend_options={"extra_headers": text})
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", text)
    with pytest.raises(probvaa.InputError, match="one `Name: value` on each line") as variable:
        ask(serve())
    assert KEY not in f"{option.value} {variable.value}"


def test_the_key_is_refused_as_a_models_name(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(probvaa.InputError, match="name holds your key"):
        probvaa.dry_run(f"openai:{KEY}")


@pytest.fixture
def old_run(tmp_path):
    """A judged run with written texts, in which 0.3.0 has stored the key by every route."""
    return shutil.copytree(STORED / "format_3_with_key", tmp_path / "run")


def test_a_key_that_an_earlier_release_stored_is_not_published(old_run, tmp_path):
    stored = with_key(tmp_path)
    assert stored >= {"manifest.json", "judge.json", "writing.json", "written.json"}
    result = probvaa.score(old_run)
    probvaa.report(old_run, charts=False)
    probvaa.leaderboard([old_run], "site", baselines=False)
    probvaa.export(result, "answers", "answers.csv")
    assert KEY not in probvaa.summary(result)
    assert with_key(tmp_path) == stored


def test_that_run_resumes_with_another_header_and_its_manifest_loses_the_key(old_run, serve):
    server = serve(choose=lambda body, seed: choice("Agree."))
    server.model = model = f"m?token={KEY}"
    options = {"base_url": server.url, "backend_options": {"metadata": {"token": KEY}, "top_k": 40}}
    options["backend_options"]["extra_headers"] = {"Authorization": "Bearer a-new-one"}
    path = old_run / "answers.jsonl"
    for _ in range(2):  # from the old manifest, and from the one written in its place
        path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:5]))
        result = probvaa.run(
            f"openai:{model}", old_run, dataset=STORED / "town/town.csv", **SMALL | options
        )
    assert list(result.served_models.values()) == [7]
    assert len({json.loads(line)["run"] for line in path.read_bytes().splitlines()}) == 1
    server.requests.clear()
    probvaa.text.write(f"openai:{model}", old_run, REFERENCES, **WRITE | options)
    assert not server.requests
    # Lines are never rewritten, and here the server said the model's name back in them.
    assert with_key(old_run) == {"answers.jsonl", "writing.jsonl", "writing.json"}


def test_a_manifest_with_digests_still_cannot_be_edited_and_can_be_restored(serve, ask):
    server, options = serve(), {"backend_options": {"login": KEY}}
    before, path = ask(server, **options), Path("run/manifest.json")
    path.write_text(path.read_text().replace('"top_p": 1.0', '"top_p": 0.85'))
    with pytest.raises(probvaa.InputError, match="edited or replaced"):
        probvaa.load("run")
    path.unlink()
    assert ask(server, **options).answers.equals(before.answers)
