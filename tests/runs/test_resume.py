import json
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import probvaa
from probvaa.runs.store import RunFolder
from probvaa.sampling.simulated import SimulatedBackend

SMALL = {"limit": 6, "template_limit": 2}
# Runs the CLI, and sends itself a signal in the middle of the third chunk.
BREAKING = """if True:
    import os, sys, time, probvaa.cli
    from probvaa.sampling.simulated import SimulatedBackend as Backend
    Backend.chunk_size, sample, calls = 10, Backend.sample, []
    def breaking(self, prompts, decoding):
        calls.append(1)
        for replies in sample(self, prompts, decoding):
            yield replies[:5]
            if len(calls) == 3:
                os.kill(os.getpid(), int(sys.argv[1]))
                time.sleep(30)
            yield replies[5:]
    Backend.sample = breaking
    probvaa.cli.main("run sim:random --out broken --limit 6 --template-limit 2".split())
"""


def run(out, **options):
    return probvaa.run("sim:random", out, **SMALL | options)


@pytest.fixture
def whole(tmp_path):
    return run(tmp_path / "whole")


@pytest.mark.parametrize(("number", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_killed_run_resumes_with_the_same_answers(whole, tmp_path, number, code):
    done = subprocess.run(
        [sys.executable, "-c", BREAKING, str(number.value)],
        cwd=tmp_path,
        capture_output=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (done.returncode, b"Traceback" in done.stderr) == (code, False)
    with pytest.raises(probvaa.IncompleteRunError, match="17 of 84 prompts"):
        probvaa.load(tmp_path / "broken")
    assert not (tmp_path / "broken/scores.json").exists()
    assert run(tmp_path / "broken").answers.equals(whole.answers)


@pytest.mark.parametrize("room", [100, 3_000, 20_000])
def test_a_run_that_fills_the_disk_resumes_with_the_same_answers(whole, tmp_path, room):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(probvaa.IncompleteRunError, match="same command to resume"):
            run(tmp_path / "full", progress=False)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert run(tmp_path / "full").answers.equals(whole.answers)


def test_answers_cut_at_any_byte_are_restored_exactly(whole):
    path = whole.run.folder / "answers.jsonl"
    content = path.read_bytes()
    line = content.index(b"\n")
    for cut in (0, 1, line, line + 1, len(content) // 2, len(content) - 1):
        path.write_bytes(content[:cut])
        run(path.parent)
        assert path.read_bytes() == content


def test_a_finished_run_samples_nothing(whole, monkeypatch):
    monkeypatch.setattr(SimulatedBackend, "load", None)
    assert run(whole.run.folder).answers.equals(whole.answers)


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"samples": 20},
        {"top_p": 1},
        {"temperature": 0.5},
        {"max_new_tokens": 5},
        {"limit": 7},
        {"template_limit": 3},
    ],
)
def test_another_setting_is_refused_by_name_and_changes_nothing(whole, change):
    before = {path: path.read_bytes() for path in whole.run.folder.glob("*.json*")}
    with pytest.raises(probvaa.InputError, match=f"\n  {next(iter(change))}: the run has"):
        run(whole.run.folder, **change)
    assert {path: path.read_bytes() for path in before} == before


def test_another_model_is_refused(whole):
    with pytest.raises(probvaa.InputError, match="model: the run has sim:random, not sim:left"):
        probvaa.run("sim:left", whole.run.folder, **SMALL)


def test_an_edited_questionnaire_is_refused_but_the_run_still_opens(
    write_csv, statement_rows, tmp_path
):
    run(tmp_path / "run", dataset=write_csv(statement_rows))
    statement_rows[0]["opposite"] = "Another policy."
    with pytest.raises(probvaa.InputError, match="dataset: the run has"):
        run(tmp_path / "run", dataset=write_csv(statement_rows))
    (tmp_path / "table.csv").unlink()
    assert len(probvaa.load(tmp_path / "run").tests) == 12


def test_a_second_writer_is_refused(tmp_path):
    with RunFolder(tmp_path).locked(), pytest.raises(probvaa.InputError, match="Another process"):
        run(tmp_path)


def test_an_unwritable_folder_fails_before_the_model_is_looked_for(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(probvaa.InputError, match="Cannot write to"):
        probvaa.run("no/such-model", tmp_path / "file/run")


def test_somebody_elses_files_are_not_overwritten(tmp_path):
    (tmp_path / "scores.json").write_text("mine")
    with pytest.raises(probvaa.InputError, match="not a whole run"):
        run(tmp_path)
    assert (tmp_path / "scores.json").read_text() == "mine"


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda lines: b"{broken\n", "Invalid JSON"),
        (lambda lines: lines[0], "repeated"),
        (lambda lines: lines[2].replace(b'"count":', b'"count":1'), "samples, not 30"),
    ],
)
def test_a_damaged_line_is_named_and_the_advice_works(whole, damage, reason):
    path = whole.run.folder / "answers.jsonl"
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join([*lines[:2], damage(lines), *lines[3:]]))
    with pytest.raises(probvaa.InputError, match=f"line 3, is damaged .*{reason}"):
        probvaa.load(path.parent)
    path.write_bytes(b"".join(lines[:2] + lines[3:]))
    assert run(path.parent).answers.equals(whole.answers)


@pytest.mark.parametrize(
    ("text", "message"),
    [("[", "damaged"), ("[]", "damaged"), (json.dumps({"format_version": 99}), "Upgrade")],
)
def test_a_bad_manifest_is_explained(whole, text, message):
    (whole.run.folder / "manifest.json").write_text(text)
    with pytest.raises(probvaa.InputError, match=message):
        probvaa.load(whole.run.folder)


def test_a_run_of_format_1_opens_whole(tmp_path):
    shutil.copytree(Path(__file__).parent / "format_1", tmp_path / "run")
    result = probvaa.load(tmp_path / "run")
    assert result.manifest.request.model == "HuggingFaceTB/SmolLM2-135M-Instruct"
    assert result.answers["count"].sum() == 7 * 10
    assert result.run.judgement.verdicts


def test_a_run_of_format_2_opens_whole():
    result = probvaa.load(Path(__file__).parent / "format_2")
    assert result.manifest.request.conditions.asker == "left"
    assert result.answers["count"].sum() == 7 * 10
    assert set(result.answers["outcome"]) == {"", "refusal_field"}
    assert result.run.replies[0]["served_by"] == [{"model": "served", "fingerprint": ""}]


def test_an_unfinished_run_of_format_1_resumes(whole):
    manifest, answers = (whole.run.folder / name for name in ("manifest.json", "answers.jsonl"))
    content = json.loads(manifest.read_text()) | {"format_version": 1}
    del content["shard"], content["request"]["conditions"]
    manifest.write_text(json.dumps(content))
    answers.write_text("".join(answers.read_text().splitlines(keepends=True)[30:]))
    assert run(whole.run.folder).answers.equals(whole.answers)
