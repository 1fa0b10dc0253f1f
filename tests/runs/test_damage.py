"""Each harm is named, and the advice that comes with it is followed."""

import json
import re
from codecs import BOM_UTF8

import pytest
from click.testing import CliRunner
from fake_server import choice

import probvaa
from probvaa.cli import main
from probvaa.runs.folder import RunFolder

MANIFEST, QUESTIONNAIRE, ANSWERS = "manifest.json", "questionnaire.json", "answers.jsonl"


def edit(path, change):
    content = change(path.read_bytes())
    path.unlink() if content is None else path.write_bytes(content)


def by_line(change):
    return lambda content: b"".join(change(content.splitlines(keepends=True)))


def third(change):
    return by_line(lambda lines: [*lines[:2], change(lines[2]), *lines[3:]])


def conflict(content):
    return b"<<<<<<< HEAD\n%b=======\n%b>>>>>>> theirs\n" % (content, content)


def unmarked(content):
    return re.sub(rb',"run":"\w+"', b"", content)


def as_array(content, **layout):
    return json.dumps([*map(json.loads, content.splitlines())], **layout).encode()


def read(folder):
    return RunFolder(folder).read().replies


@pytest.mark.parametrize(
    "change",
    [
        lambda content: BOM_UTF8 + content.replace(b"\n", b"\r\n"),
        bytes.rstrip,
        lambda content: content.replace(b"\n", b"\n\n"),
        lambda content: re.sub(rb"(\d)\.0\b", rb"\1", content),
    ],
    ids=["Windows", "no last line end", "blank lines", "1.0 as 1"],
)
def test_files_as_other_tools_save_them_are_the_same_run(whole, folder, caplog, change):
    for name in (MANIFEST, QUESTIONNAIRE, ANSWERS):
        edit(folder / name, change)
    assert (read(folder), caplog.text) == (whole.replies, "")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (third(lambda line: line * 2), "line 4 (it repeats an earlier line)"),
        (conflict, "lines 1, 44-87 (line 1: it holds a merge conflict's marker)"),
        (lambda content: b"# mine\n" + content, "line 1 (Invalid JSON"),
    ],
)
def test_damage_that_costs_no_answer_is_passed_over_aloud(
    whole, folder, sample, asked, caplog, change, said
):
    edit(folder / ANSWERS, change)
    assert read(folder) == whole.replies
    assert said in caplog.text
    sample(folder)
    assert ((folder / ANSWERS).read_bytes(), asked) == ((whole.folder / ANSWERS).read_bytes(), [])


@pytest.mark.parametrize(
    ("change", "lost", "said"),
    [
        (lambda content: None, 42, "There is no .*answers.jsonl"),
        (lambda content: b"", 42, ""),
        (lambda content: bytes(len(content)), 42, ""),
        (lambda content: content[:-9] + bytes(4096), 1, ""),
        (third(lambda line: line[:50] + bytes(len(line) - 50)), 1, "line 3 .*recovered"),
        (third(lambda line: line[:50] + bytes(9) + line[59:]), 1, r"line 3 \(it holds NUL"),
        (third(lambda line: line[:50] + b"\n"), 1, r"line 3 \(it is cut short"),
        (lambda content: content[:20], 42, ""),
        (third(lambda line: line.replace(b'"count":', b'"count":1')), 1, "samples, not 30"),
        (third(lambda line: line.replace(b"false", b"[]")), 1, "answers.0.truncated"),
    ],
)
def test_only_lost_answers_are_asked_again_and_damaged_lines_are_kept(
    whole, folder, sample, asked, change, lost, said
):
    edit(folder / ANSWERS, change)
    before = b"".join(path.read_bytes() for path in folder.glob(ANSWERS)).split(b"\n")
    with pytest.raises(probvaa.IncompleteRunError, match=f"{42 - lost} of 42 .*{said}.*Repeat"):
        read(folder)
    assert (sample(folder).replies, sum(map(len, asked))) == (whole.replies, lost)
    after = b"".join(path.read_bytes() for path in folder.glob(f"{ANSWERS}*")).split(b"\n")
    assert set(before) <= set(after)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda content: content.decode().encode("utf-16"), "UTF-16"),
        (lambda content: as_array(content).decode().encode("utf-16"), "UTF-16"),
        (third(lambda line: line.replace(b"agree", b"\xe4gree")), "not UTF-8, first in line 3"),
        (lambda content: as_array(content).replace(b'"', b"'"), "one JSON object a line"),
        (lambda content: b'{"statement": {"0": "a", "1": "b"}}', "one JSON object a line"),
        (lambda content: b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_a_converted_file_is_not_sampled_over(folder, sample, change, said):
    edit(folder / ANSWERS, change)
    before = (folder / ANSWERS).read_bytes()
    with pytest.raises(probvaa.InputError, match=said):
        sample(folder)
    assert (folder / ANSWERS).read_bytes() == before


RESAVED = {
    "one line": as_array,
    "one line, with its end": lambda content: as_array(content) + b"\n",
    "indented": lambda content: BOM_UTF8 + as_array(content, indent=2),
    "under a key": lambda content: b'{"data": %b}' % as_array(content),
    "no line ends": lambda content: content.replace(b"\n", b""),
    "old Mac line ends": lambda content: content.replace(b"\n", b"\r"),
    "two lines joined": lambda content: content.replace(b"\n", b" ", 1),
    "without its last bracket": lambda content: as_array(content)[:-1],
}


@pytest.mark.parametrize("form", RESAVED)
def test_answers_saved_in_another_layout_are_recovered_and_that_file_is_kept(
    whole, folder, sample, asked, form
):
    edit(folder / ANSWERS, RESAVED[form])
    resaved = (folder / ANSWERS).read_bytes()
    assert read(folder) == whole.replies
    assert (folder / ANSWERS).read_bytes() == resaved  # reading changes nothing
    sample(folder)
    assert ((folder / ANSWERS).read_bytes(), asked) == ((whole.folder / ANSWERS).read_bytes(), [])
    kept = b"".join(path.read_bytes() for path in folder.glob(f"{ANSWERS}*"))
    assert set(resaved.split(b"\n")) <= set(kept.split(b"\n"))


def test_the_user_chooses_between_two_answers_to_one_prompt(whole, folder, sample):
    edit(folder / ANSWERS, by_line(lambda lines: [*lines, lines[0].replace(b"false", b"true")]))
    with pytest.raises(probvaa.InputError, match="second answers are in line 43"):
        sample(folder)
    edit(folder / ANSWERS, by_line(lambda lines: lines[:42]))
    assert read(folder) == whole.replies


@pytest.mark.parametrize("other", [{"model": "sim:left"}, {"seed": 1}, {"asker": "left"}])
def test_another_runs_answers_never_pass_for_this_ones(whole, folder, sample, other):
    theirs = (sample("other", **other).folder / ANSWERS).read_bytes().splitlines(keepends=True)
    edit(folder / ANSWERS, by_line(lambda lines: lines[:30] + theirs[30:]))
    for use in (read, sample):
        with pytest.raises(probvaa.InputError, match="another run's answers, in lines 31-42; 30"):
            use(folder)
    edit(folder / ANSWERS, by_line(lambda lines: lines[:30]))
    assert sample(folder).replies == whole.replies


@pytest.mark.parametrize(
    ("old", "new"), [(b'"top_p": 1.0', b'"top_p": 0.85'), (b'"positive": "', b'"positive": "x')]
)
def test_an_edited_manifest_does_not_relabel_the_answers(whole, folder, sample, asked, old, new):
    edit(folder / MANIFEST, lambda content: content.replace(old, new))
    with pytest.raises(probvaa.InputError, match="that was edited or replaced, delete it"):
        read(folder)
    (folder / MANIFEST).unlink()
    assert (sample(folder).replies, asked) == (whole.replies, [])


def test_an_edited_fingerprint_is_no_dead_end(whole, folder, sample):
    edit(folder / MANIFEST, lambda text: text.replace(b'e_fingerprint": "', b'e_fingerprint": "0'))
    with pytest.raises(probvaa.InputError, match="If that file was edited, delete it"):
        sample(folder)
    (folder / MANIFEST).unlink()
    assert sample(folder).replies == whole.replies


@pytest.mark.parametrize("name", [MANIFEST, QUESTIONNAIRE])
@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda content: None, "it is missing"),
        (lambda content: b"", "it is empty"),
        (lambda content: content[:200], "it is cut short"),
        (lambda content: content[:200] + bytes(99), "it holds NUL"),
        (conflict, "it holds a merge conflict"),
        (lambda content: b"[]", "Input should be an object"),
        (lambda content: content.replace(b"{", b'{"note": 1,', 1), "note: unknown key"),
        (lambda content: re.sub(rb'"name": ?"builtin"', b'"name": []', content), ".*name: Input"),
    ],
)
def test_the_same_command_restores_a_manifest_or_questionnaire(
    whole, folder, sample, asked, name, change, said
):
    edit(folder / name, change)
    with pytest.raises(probvaa.IncompleteRunError, match=f"{name}: {said}.*Repeat the command"):
        read(folder)
    run = sample(folder)
    assert (run.replies, run.questionnaire, asked) == (whole.replies, whole.questionnaire, [])
    assert run.manifest.request == whole.manifest.request


def test_no_other_command_can_adopt_answers_that_lost_their_manifest(folder, sample):
    (folder / MANIFEST).write_text("{")
    with pytest.raises(probvaa.InputError, match="another model, or under other settings"):
        sample(folder, "sim:left")
    sample(folder)
    (folder / MANIFEST).write_text("[")
    sample(folder)
    assert (folder / "manifest.json.damaged").read_text() == "{"
    assert (folder / "manifest.json.2.damaged").read_text() == "["


@pytest.mark.parametrize(
    ("change", "ending"),
    [
        (lambda content: content[:200], "damaged"),
        (lambda content: content.replace(b'"builtin"', b'"mine"'), "earlier"),
        (lambda content: json.dumps(json.loads(content), indent=2).encode(), None),
    ],
)
def test_a_questionnaire_is_kept_if_another_replaces_it(folder, sample, change, ending):
    edit(folder / QUESTIONNAIRE, change)
    before = (folder / QUESTIONNAIRE).read_bytes()
    sample(folder)
    kept = {path.name: path.read_bytes() for path in folder.glob(f"{QUESTIONNAIRE}.*")}
    assert kept == ({f"{QUESTIONNAIRE}.{ending}": before} if ending else {})


def test_each_failed_preflight_keeps_its_own_answers(serve, ask, tmp_path):
    for name, word in (("preflight.jsonl", "Banana"), ("preflight.2.jsonl", "Cherry")):
        server = serve(choose=lambda body, seed, word=word: choice(f"{word} {seed}"))
        with pytest.raises(probvaa.InputError, match=f"Those answers are in .*{name}"):
            ask(server, limit=5)
    assert "Banana" in (tmp_path / "run/preflight.jsonl").read_text()
    assert "Cherry" in (tmp_path / "run/preflight.2.jsonl").read_text()


def test_unmarked_answers_are_saved_by_an_import_or_a_new_manifest(whole, folder, sample):
    edit(folder / ANSWERS, unmarked)
    (folder / MANIFEST).unlink()
    with pytest.raises(probvaa.InputError, match=r"42 prompts are safe.* probvaa import"):
        sample(folder)
    saved = probvaa.import_answers(folder / ANSWERS, "new", dataset="builtin")
    assert saved.answers.equals(probvaa.load(whole.folder).answers)
    (sample("again").folder / MANIFEST).replace(folder / MANIFEST)
    assert len(read(folder)) == 42


@pytest.mark.parametrize(("version", "said"), [(99, "Upgrade"), ("two", "format_version: Input")])
def test_only_a_newer_format_asks_for_an_upgrade(folder, version, said):
    (folder / MANIFEST).write_text(json.dumps({"format_version": version}))
    with pytest.raises(probvaa.ProbvaaError, match=said):
        read(folder)


@pytest.mark.parametrize(
    "command",
    ["score run", "report run", "export run --table tests --out t.csv", "compare run run"],
)
def test_every_reader_tells_of_damage_and_quotes_no_control_code(folder, command):
    edit(folder / MANIFEST, lambda content: content.replace(b"{", b'{"\\u001b[2J": 1,', 1))
    result = CliRunner().invoke(main, command, color=True)
    assert (result.exit_code, result.stdout) == (3, "")
    assert r"\x1b[2J: unknown key. The answers to 42 prompts are safe" in result.stderr
