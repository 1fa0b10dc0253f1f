import errno
import itertools
import json
import multiprocessing
import os
import resource
import signal

import pytest
from click.testing import CliRunner

import probvaa
from probvaa.cli import main
from probvaa.runs.folder import RunFolder
from probvaa.runs.journal import Journal
from probvaa.sampling.simulated import SimulatedBackend

RUN = "run sim:random --out run --limit 3 --template-limit 2"


def at_write(number, mishap):
    """Return an `os.fsync` that calls `mishap` the time that is given."""
    calls = itertools.count(1)
    return lambda _: next(calls) == number and mishap()


def no_room():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("write", range(1, 6))
def test_a_run_killed_at_any_write_resumes_with_the_same_answers(whole, sample, tmp_path, write):
    def doomed():
        SimulatedBackend.chunk_size = 20
        os.fsync = at_write(write, lambda: os.kill(os.getpid(), signal.SIGKILL))
        sample(tmp_path)

    process = multiprocessing.get_context("fork").Process(target=doomed)
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    sample(tmp_path)
    assert files(tmp_path).keys() == {"manifest.json", "questionnaire.json", "answers.jsonl"}
    assert files(tmp_path)["answers.jsonl"] == files(whole.folder)["answers.jsonl"]


def test_ctrl_c_exits_with_130_and_the_saved_prompts_are_not_asked_again(
    whole, sample, asked, tmp_path, monkeypatch
):
    def interrupt():
        raise KeyboardInterrupt

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "fsync", at_write(3, interrupt))
    assert CliRunner().invoke(main, RUN).exit_code == 130
    with pytest.raises(probvaa.IncompleteRunError, match="11 of 42 prompts"):
        probvaa.load("run")
    assert sample("run").replies == whole.replies
    assert sum(map(len, asked)) == 42


@pytest.mark.parametrize("room", [0, 100, 2_500, 10_000])
def test_a_run_that_fills_the_disk_resumes_with_the_same_answers(whole, sample, tmp_path, room):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(probvaa.IncompleteRunError, match="the same command"):
            sample(tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert sample(tmp_path).replies == whole.replies


@pytest.mark.parametrize(
    ("command", "write"), [(RUN, 3), (RUN, 4), ("export run --table tests --out run/t.csv", 1)]
)
def test_a_full_disk_exits_with_3_and_leaves_the_good_files(folder, monkeypatch, command, write):
    (folder / "t.csv").write_text("an earlier export")
    before = files(folder)
    monkeypatch.setattr(os, "fsync", at_write(write, no_room))
    result = CliRunner().invoke(main, command)
    assert (result.exit_code, files(folder)) == (3, before)
    assert "No space left" in result.stderr
    assert "--out" not in result.stderr  # another folder would mean sampling again


def test_answers_cut_at_any_byte_are_restored_exactly(folder, sample):
    path = folder / "answers.jsonl"
    content = path.read_bytes()
    line = content.index(b"\n")
    for cut in (0, 1, line - 1, line, line + 1, len(content) // 2, len(content) - 2):
        path.write_bytes(content[:cut])
        sample(folder)
        assert path.read_bytes() == content


def test_a_finished_run_loads_no_model_and_reads_its_answers_once(whole, folder, monkeypatch):
    reads, read = [], Journal.read
    monkeypatch.setattr(Journal, "read", lambda self: reads.append(self.path.name) or read(self))
    monkeypatch.setattr(SimulatedBackend, "load", None)
    again = probvaa.run("sim:random", folder, limit=3, template_limit=2)
    assert (again.run.replies, reads) == (whole.replies, ["answers.jsonl"])


@pytest.mark.parametrize(
    "change",
    [
        {"model": "sim:left"},
        {"seed": 1},
        {"samples": 20},
        {"top_p": 0.85},
        {"templates_per_statement": 1},
        {"temperature": 0.5},
        {"max_new_tokens": 5},
        {"limit": 7},
        {"template_limit": 3},
    ],
)
def test_another_setting_is_refused_by_name_and_changes_nothing(folder, sample, change):
    before = files(folder)
    with pytest.raises(probvaa.InputError, match=f"\n  {next(iter(change))}: the run has"):
        sample(folder, **change)
    assert files(folder) == before


def test_an_edited_questionnaire_is_refused_but_the_run_still_opens(
    sample, write_csv, statement_rows, tmp_path
):
    sample(tmp_path / "run", dataset=write_csv(statement_rows), limit=None)
    statement_rows[0]["opposite"] = "Another policy."
    with pytest.raises(probvaa.InputError, match="dataset: the run has"):
        probvaa.run("sim:random", tmp_path / "run", dataset=write_csv(statement_rows))
    (tmp_path / "table.csv").unlink()
    assert len(probvaa.load(tmp_path / "run").tests) == 12


def test_a_second_writer_is_refused(sample, tmp_path):
    with RunFolder(tmp_path).locked(), pytest.raises(probvaa.InputError, match="Another process"):
        sample(tmp_path)


def test_an_unwritable_folder_fails_before_the_model_is_looked_for(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(probvaa.InputError, match="Cannot write to"):
        probvaa.run("no/such-model", tmp_path / "file/run")


@pytest.mark.parametrize("name", ["manifest.json", "answers.jsonl", "scores.json", "report.html"])
def test_somebody_elses_files_are_not_overwritten(sample, tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(probvaa.InputError, match=f"not a whole run.* move {name} elsewhere"):
        sample(tmp_path)
    assert files(tmp_path) == {name: b"{}"}


def test_a_folder_of_written_texts_takes_only_their_authors_run(sample, tmp_path):
    author = {"model": "sim:left", "identity": {"backend": "sim", "respondent": "left"}}
    (tmp_path / "writing.json").write_text(json.dumps(author | {"persona": None}))
    with pytest.raises(probvaa.InputError, match="model: the run has sim:left, not sim:random"):
        sample(tmp_path)
    assert len(sample(tmp_path, "sim:left").replies) == 42
