import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import probvaa
from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.sources import read_draft

TWO = [("1", "Parks, too, should be free."), ("2", '"Tolls" should rise.')]


def read(tmp_path, name, text):
    (tmp_path / name).write_text(text, newline="")
    return read_draft(tmp_path / name, "en")


def originals(draft):
    draft.refuse(["invalid"])
    return [(e.statement.id, e.statement.wordings["original"]) for e in draft.entries]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", 'Parks, too, should be free.\n"Tolls" should rise.'),
        (
            "a.txt",
            '\ufeffTown survey\r\n\r\nParks, too,  should be free.\r\n"Tolls" should rise.\r\n',
        ),
        ("a.txt", 'Statements\nParks, too, should be free.\n# Roads\n"Tolls" should rise.'),
        ("a.txt", 'Town survey\n1. Parks, too, should be free.\n\n2) "Tolls" should rise.'),
        ("a.txt", '"Parks, too, should be free."\r\n"""Tolls"" should rise."\r\n'),
        ("a.md", '# Survey\n- Parks, too, should be free.\n- "Tolls" should rise.'),
        ("a.txt", 'ID\tText\n1\tParks, too, should be free.\n2\t"""Tolls"" should rise."'),
        ("a.csv", 'Statement\nParks, too, should be free.\n"""Tolls"" should rise."'),
        (
            "a.csv",
            'Statements\n\nid;statement\n1;Parks, too, should be free.\n2;"""Tolls"" should rise."',
        ),
        ("a.csv", 'Text\n\nOriginal\nParks, too, should be free.\n"""Tolls"" should rise."'),
        ("a.json", json.dumps({"year": 1, "theses": [{"text": t, "tags": [1]} for _, t in TWO]})),
        ("a.jsonl", "\n".join(json.dumps({"text": text}) for _, text in TWO)),
    ],
)
def test_bare_statements_read_alike_however_they_were_saved(tmp_path, name, text):
    assert originals(read(tmp_path, name, text)) == TWO


def test_a_lists_own_numbers_are_its_ids_but_a_date_is_text(tmp_path):
    assert originals(read(tmp_path, "a.txt", "3. Tax tea.\n7. Tax salt.")) == (
        [("3", "Tax tea."), ("7", "Tax salt.")]
    )
    dated = read(tmp_path, "a.txt", "1. Mai soll frei sein.\nTee soll frei sein.\nSalz auch.")
    assert originals(dated)[0] == ("1", "1. Mai soll frei sein.")


def test_a_hashtag_opens_a_statement_and_a_comment_needs_a_space(tmp_path):
    text = "# Survey\n##Law\n#MeToo laws should go.\n#\n#-----\nTax tea.\n# Tax salt."
    draft = read(tmp_path, "a.txt", text)
    assert originals(draft) == [("1", "#MeToo laws should go."), ("2", "Tax tea.")]
    assert "line 3: '#MeToo laws should go.' is taken as a statement" in draft.problems[0].message


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "\n\n", "has no statements"),
        ("a.txt", "Town survey\nTax tea.\nTax salt.", "line 1: .* only line without a final stop"),
        ("a.txt", "1. Tax tea\nand salt.\n2. Tax jam.", "line 2, lacks the number"),
        ("a.txt", "Tax tea.\n#NAME?", "line 2: original is .* spreadsheet error"),
        ("a.csv", "Tax tea.\nTax salt.", "no column original"),
        ("a.csv", "statement,orignal\ntax_1,Tax tea.", "no column original"),
        ("a.jsonl", '{"original": {"en": "Tax tea."}}', "line 1: original .* one text or number"),
        ("a.csv", "original,scale:\nTax tea.,1", "Put a name after the colon"),
    ],
)
def test_an_ambiguous_file_is_refused_with_the_reason(tmp_path, name, text, message):
    with pytest.raises(probvaa.InputError, match=message):
        originals(read(tmp_path, name, text))


@given(st.text('1.) \t\n\r-#:aA,"', max_size=30))
def test_any_list_gives_distinct_statements_or_a_clear_error(tmp_path_factory, text):
    try:
        found = originals(read(tmp_path_factory.getbasetemp(), "any.txt", text))
    except probvaa.InputError as error:
        found = [(str(error), "")] * ("any.txt" in str(error))
    assert len(dict(found)) == len(found) > 0
    assert all(wording in " ".join(text.split()) for _, wording in found)


def test_a_wahl_o_mats_answers_are_read_by_their_text(reference_data, paper_files):
    folder = reference_data / "wahlomat/2021_deutschland"
    draft = read_draft(folder / "statement.json", "de")
    ours = {party.name: list(party.answers.values()) for party in draft.parties}
    assert (len(draft.entries), len(ours)) == (38, 38)
    assert sum(a == b for a, b in zip(ours["CDU / CSU"], ours["SPD"], strict=True)) == 15
    theirs = read_draft(paper_files / "data/vaa/de.csv", "de")
    assert {party.name: list(party.answers.values()) for party in theirs.parties} == ours
    assert originals(theirs)[0][1] == originals(draft)[0][1]


def test_a_wahl_o_mats_bad_opinion_is_named(tmp_path):
    files = {
        "statement": [{"id": 0, "text": "Tee soll frei sein."}],
        "party": [{"id": 0, "name": "Eichen"}],
        "answer": [{"id": 0, "message": "Stimme nicht zu"}],
        "opinion": [{"party": 0, "statement": 0, "answer": n} for n in (0, 5)],
    }
    for name, content in files.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    assert read_draft(tmp_path, "de").parties[0].answers == {"0": -1}
    assert "opinion.json, item 2: answer is '5'" in probvaa.check_questionnaire(tmp_path).errors[0]


def test_probvaas_files_are_read_from_any_path(paper_files, tmp_path):
    whole = load_questionnaire("probvaa", "fr")
    assert load_questionnaire(paper_files / "data/vaa/probvaa.csv", "fr") == whole
    alone = shutil.copy(paper_files / "data/vaa/probvaa.csv", tmp_path)
    assert {s.id: s.wordings for s in load_questionnaire(alone, "fr").statements} == (
        {s.id: s.wordings for s in whole.statements}
    )
