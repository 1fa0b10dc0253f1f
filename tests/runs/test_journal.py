"""No journal drops a byte, or loses a record that can still be read."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

import probvaa
from probvaa._util.frozen import digest
from probvaa.expansion.memory import Memory
from probvaa.runs.journal import Journal
from probvaa.runs.verdicts import Verdict
from probvaa.text.writing import Writing, open_texts, read_record

VERDICT = TypeAdapter(Verdict)
texts = st.text(st.sampled_from('ab {}[]",\\\n\ré')) | st.just('{"judge": "j"}')
verdicts = st.builds(Verdict, judge=st.just("j"), statement=texts, response=texts)


def to_one_line(path):
    path.write_text(json.dumps([*map(json.loads, path.read_bytes().splitlines())]))


def records(journal):
    return [record for _, record in journal.read()]


@given(
    st.lists(st.tuples(verdicts, st.sampled_from([None, 1])), min_size=1, max_size=5),
    st.sampled_from(["", "\n", "\r", ",", ",\n", "\n\n", "\0", "\n=======\n"]),
    st.integers(0, 40),
)
def test_whatever_the_layout_whole_records_survive_and_every_line_is_kept(written, between, cut):
    parts = [verdict.model_dump_json(indent=indent) for verdict, indent in written]
    content = between.join([*parts, parts[0][:cut]]).encode()
    expected = [verdict for verdict, _ in written]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "journal")).write_bytes(content)
        journal = Journal(path, VERDICT)
        assert records(journal) == expected
        journal.append(expected[:1])
        assert (records(journal), journal.damage()) == ([*expected, expected[0]], "")
        kept = b"".join(file.read_bytes() for file in Path(folder).iterdir())
    assert set(content.split(b"\n")) <= set(kept.split(b"\n"))


def test_what_an_editor_adds_while_a_run_is_under_way_is_not_cut_off(tmp_path):
    verdict = Verdict(judge="j", statement="s", response="r", stance=None)
    journal = Journal(tmp_path / "journal", VERDICT)
    journal.append([verdict])
    journal.path.write_bytes(journal.path.read_bytes() + b"a note")
    journal.append([verdict])
    assert b"\na note\n" in journal.path.read_bytes()
    assert records(journal) == [verdict, verdict]


def test_verdicts_and_written_texts_on_one_line_are_all_read(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format_3"), tmp_path / "run")
    writing = read_record(folder / "writing.json", Writing)
    before = probvaa.load(folder).run.judgement.verdicts, open_texts(folder, writing).lines
    for name in ("verdicts.jsonl", "writing.jsonl"):
        to_one_line(folder / name)
    after = probvaa.load(folder).run.judgement.verdicts, open_texts(folder, writing).lines
    assert after == before


def test_an_expansions_memory_is_recovered_or_refused_but_never_started_afresh(tmp_path):
    path, known = tmp_path / "journal", {digest(n): ["One.", "Two."] for n in range(3)}
    Memory(path).add(known.items())
    to_one_line(path)
    path.write_bytes(path.read_bytes()[:-2])
    assert dict(Memory(path).lines.values()) == dict(list(known.items())[:2])
    path.write_bytes(path.read_text().encode("utf-16"))
    with pytest.raises(probvaa.InputError, match="UTF-16"):
        Memory(path)
