import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probvaa import InputError, text
from probvaa._util.cells import find_name, match_actors
from probvaa._util.table_files import write_frame
from probvaa.text.counts import count_texts
from probvaa.text.words import MAX_CHARACTERS, split_sentences, words_of


@pytest.fixture
def file(tmp_path):
    def write(content, name="table.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content, encoding="utf-8", newline="")
        return tmp_path / name

    return write


def test_a_folder_gives_actors_by_file_and_topics_by_subfolder(file, tmp_path):
    file("DE\r\nSteuern runter.", "tax/Blue.txt")
    file("text,cmp_code\nA heading,H\nMore care.,504\nNo code.,NA\n", "Red.csv")
    file("About these files", "README.md")
    table = text.read_corpus(tmp_path).sentences().table
    assert table[["actor", "text", "topic", "code", "language"]].to_numpy().tolist() == [
        ["Red", "More care.", "", "504", ""],
        ["Red", "No code.", "", "", ""],
        ["Blue", "Steuern runter.", "tax", "", "DE"],
    ]


def test_subfolders_can_name_the_actors_and_a_pdf_is_not_passed_over(file, tmp_path, caplog):
    for name in ("Red/1.txt", "Red/2.txt", "Blue/1.txt", "Blue/3.pdf"):
        file("A speech.", name)
    assert list(text.read_corpus(tmp_path, actor="folder").table["actor"]) == ["Blue", "Red", "Red"]
    assert "'3.pdf'" in caplog.text


def test_a_table_is_read_however_it_was_saved(file):
    path = file(
        '\ufeffMy corpus\r\n\r\nParty;YEAR; Speech\r\nRed;2020;"a; b"\r\n;;\r\nRed;2024;c\r\n'
    )
    corpus = text.read_corpus(path, actor="party,year", text="speech")
    assert (corpus.actors, corpus.texts) == (["Red 2020", "Red 2024"], ["a; b", "c"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("party,words\nA,b\n", "needs a column named text"),
        ("party,text\nA,b\n,c\n", "line 3: 'party' is ''"),
        ("party,text\n", "no rows"),
    ],
)
def test_a_bad_table_says_what_is_wrong(file, content, message):
    with pytest.raises(InputError, match=message):
        text.read_corpus(file(content))


def test_a_saved_corpus_holds_no_formula_and_reads_back(tmp_path):
    corpus = text.Corpus(pd.DataFrame({"actor": ["=A1", "B"], "text": "+x", "code": [504, None]}))
    text.save_corpus(corpus, tmp_path / "out.csv")
    assert "\n'=A1,'+x,504" in (tmp_path / "out.csv").read_text()
    assert text.read_corpus(tmp_path / "out.csv").table.equals(corpus.table)


def test_counts_are_read_either_way_round(file):
    by_document = text.read_counts(file("doc;word;Tax-cut\nMs A;1;\nMr B;0;2\n"))
    by_word = text.read_counts(file("Feature,Ms A,Mr B\nword,1,0\nTax-cut,0,2\n"))
    for counts in (by_document, by_word):
        assert (counts.actors, counts.words) == (["Ms A", "Mr B"], ["word", "Tax-cut"])
        assert counts.matrix.toarray().tolist() == [[1, 0], [0, 2]]
    with pytest.raises(InputError, match=r"line 2: 'a' is '1\.000'"):
        text.read_counts(file("doc,a\nA,1.000\n"))


@pytest.mark.parametrize("name", ["counts.csv.gz", "counts.xlsx", "counts.jsonl"])
def test_counts_come_in_any_format_and_any_word_may_be_counted(tmp_path, name):
    words = ["feature", "doc", "tax-cut", "tax_cut"]
    table = pd.DataFrame({"A": [1, 0, 2, 3], "B": [0, 5, 1, 1]}, pd.Index(words, name="word"))
    write_frame(tmp_path / name, table)
    counts = text.read_counts(tmp_path / name)
    assert (counts.words, counts.matrix.toarray().tolist()) == (words, table.T.values.tolist())


def test_a_folders_workbook_is_read_unless_it_was_also_saved_as_text(file, tmp_path):
    for name in ("Red", "Blue"):
        write_frame(tmp_path / f"{name}.xlsx", pd.DataFrame({"text": ["From a sheet."]}))
    write_frame(tmp_path / "about.xlsx", pd.DataFrame({"year": [2020]}))
    file("Plain\r\r- Cafe\u0301", "Red.txt")
    assert text.read_corpus(tmp_path).texts == ["From a sheet.", "Plain\n\n- Café"]


def test_a_text_hides_no_workbook_or_pdf_of_its_name_in_another_folder(file, tmp_path, caplog):
    file("On tax.", "tax/Red.txt")
    file("On crime.", "crime/Red.pdf")
    (tmp_path / "care").mkdir()
    write_frame(tmp_path / "care/Red.xlsx", pd.DataFrame({"text": ["On care."]}))
    assert text.read_corpus(tmp_path).texts == ["On care.", "On tax."]
    assert "'Red.pdf'" in caplog.text


def test_one_row_of_scores_can_serve_two_parties(file):
    assert text.read_scores(file("party,score\nCDU / CSU,6\n"), ["cdu", "csu"]) == {
        "cdu": 6,
        "csu": 6,
    }


@settings(max_examples=20)
@given(st.lists(st.text("ab c'-", max_size=9), min_size=1, max_size=4))
def test_counting_equals_its_definition(texts):
    matrix, words = count_texts(texts, ["b", "a", "zz"])
    assert matrix.toarray().tolist() == [[words_of(t).count(w) for w in words] for t in texts]


def test_scores_are_found_under_the_column_that_names_the_actors(file):
    path = file("party;party_id;LR\nRed;1;2,5\nBlue;2;NA\nOther;3;9\n")
    assert text.read_scores(path, ["1", "2"], "lr") == {"1": 2.5}
    with pytest.raises(InputError, match="each actor once"):
        text.read_scores(file("party,score\nRed,1\nRed,2\n"), ["red"])


def test_distances_come_from_answers_or_from_one_triangle(file):
    answers = "party,statement,answer\nA,1,Yes\nA,2,no\nA,3,no\nB,1,yes\nB,2,yes\nB,3,\n"
    assert text.read_distances(file(answers)).loc["A", "B"] == 0.5
    assert text.read_distances(file("party,A,B b\nA,0,\nB b,3,0\n")).loc["A", "B b"] == 3
    with pytest.raises(InputError, match="not symmetric"):
        text.read_distances(file("party,A,B\nA,0,1\nB,3,0\n"))


def test_names_match_across_spellings_but_never_by_a_part():
    theirs = ["CDU / CSU", "DIE LINKE", "GRÜNE", "Green Left"]
    found = match_actors(["cdu", "linke", "gruene", "left"], theirs)
    assert found == {"cdu": "CDU / CSU", "linke": "DIE LINKE", "gruene": "GRÜNE"}
    with pytest.raises(InputError, match="fits several"):
        find_name("Brian", ["Cowen, Brian", "Lenihan, Brian"])


def test_words_keep_their_inner_marks():
    said = "Don\N{RIGHT SINGLE QUOTATION MARK}t re-open 1,000 cafe\u0301s,now: हिन्दी"
    assert words_of(said) == ["don't", "re-open", "1,000", "cafés", "now", "हिन्दी"]


def test_sentences_end_at_stops_and_list_items_but_not_at_abbreviations():
    prose = 'My hon. Friend said "No!" Mr. Day\nleft on 3. Mai, z.B. Today.\n- One\n- Two <p> End'
    assert split_sentences(prose) == [
        'My hon. Friend said "No!"',
        "Mr. Day left on 3. Mai, z.B. Today.",
        "One",
        "Two",
        "End",
    ]


@given(st.lists(st.sampled_from(["Ab", "c", ". ", " ", "\n", "?", "x" * 150]), max_size=25))
def test_splitting_loses_no_letter_and_leaves_nothing_too_long(parts):
    prose = "".join(parts)
    sentences = split_sentences(prose)
    assert [*filter(str.isalpha, "".join(sentences))] == [*filter(str.isalpha, prose)]
    assert all(len(sentence) <= MAX_CHARACTERS for sentence in sentences)


def test_a_name_typed_in_two_ways_is_one_actor_and_a_note_is_none(file):
    path = file("party,text\nGrün,a\nGRU\u0308N.,b\nSource: made up\n")
    assert list(text.read_corpus(path).table["actor"]) == ["Grün", "Grün"]


def test_a_spreadsheets_totals_are_no_document_and_no_word(file):
    counts = text.read_counts(file("doc,a,b,c,Sum\nA,1,2,0,3\nB,0,1,1,2\nC,2,0,0,2\nAll,3,3,1,7\n"))
    assert (counts.actors, counts.words) == (["A", "B", "C"], ["a", "b", "c"])
