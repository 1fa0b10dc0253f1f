import csv
import gzip
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from probvaa import InputError
from probvaa._util import files, table_files, tables
from probvaa._util.cells import by_name, composed, look_up
from probvaa._util.table_files import (
    load_table,
    open_table,
    read_table,
    table_bytes,
    write_frame,
    write_table,
)


def read(tmp_path, content, name="table.csv"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    rows = read_table(path, ["name", "unit_price"])
    return [(row.text("name"), row.number("unit_price", blank=0)) for row in rows]


@pytest.mark.parametrize(
    "content",
    [
        'name,unit_price\n"tea, green",1.5\nmaté,-2\n',
        "\ufeffName;Unit Price\r\ntea, green;1,5\r\nmaté;\N{MINUS SIGN}2\r\n",
        "name\tunit-price\rtea, green\t1.50\rmaté\t-2",
        'Prices, by name\n\n,,\nNAME , unit_price,\n\n"tea, green", +1.5,\n,,\nmaté,-2.0\n',
        'unit_price, name\n1.5, "tea, green"\n-2, maté\n',
        "sep=;\nnote;unit_price;name\n;1.5;tea, green\nx;-2;maté\n",
        'Name,"Unit\r\nprice",,\r\n"tea, green",15E-1,,\r\nmaté,\N{EN DASH}2,,\r\n',
        "name|unit_price\ntea, green|1.5\nname|unit_price\nmaté|-2\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    assert read(tmp_path, content) == [("tea, green", 1.5), ("maté", -2)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no column name, unit_price"),
        ("name,cost\na,1\n", "no column unit_price"),
        ("name,unit_price,Name\n", "'name' twice"),
        ("title\nname,unit_price\na,1\nb,c,2\n", "line 4: more cells"),
        ('name,unit_price\n"a\nb",1\nc,nan\n', "line 4: unit_price is 'nan'"),
        ('name,unit_price\na,1\n"b,2\nc,3\n', "line 3: .* quotes"),
        (f"name,unit_price\na,{'9' * 400}", "use a number"),
        ("name,unit_price\nmaté,1".encode("utf-16")[:-1], "damaged, or is not text"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_a_file_over_the_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="over the limit"):
        read(tmp_path, "name,unit_price\n")


@given(st.lists(st.text("'=+-@\t\r\n\",; a") | st.text("\0\x1c\x85\u2028\ufeffé😀\\"), max_size=5))
def test_any_text_is_written_inert_and_read_back_unchanged(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "inert.csv"
    path.write_bytes(table_bytes(path, ["n", "text"], enumerate(texts)))
    assert [row.cells["text"] for row in read_table(path, ["n", "text"])] == texts
    with path.open(newline="", encoding="utf-8") as file:
        assert not any(text.startswith(tuple("=+-@\t\r")) for _, text in csv.reader(file))


@given(st.text('name,unit_price\n\r";1\0', max_size=60))
def test_any_body_gives_rows_or_a_clear_error(tmp_path_factory, body):
    try:
        outcome = len(read(tmp_path_factory.getbasetemp(), f"name,unit_price\n{body}"))
    except InputError as error:
        outcome = str(error)
    assert "line" in outcome if isinstance(outcome, str) else outcome <= len(body)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "t.jsonl",
            '{"Name":"tea, green","unit price":1.5}\r\n\n{"unit price":"-2","Name":"maté"}',
        ),
        ("t.json", '[{"name":"tea, green","unit_price":1.5},{"name":"maté","unit_price":-2}]'),
        ("unicode.txt", "name\tunit_price\r\ntea, green\t1,5\r\nmaté\t-2\r\n".encode("utf-16")),
        ("t.csv.gz", gzip.compress("name;unit_price\ntea, green;1,5\nmaté;-2".encode(), mtime=0)),
    ],
)
def test_other_formats_read_like_csv(tmp_path, name, content):
    assert read(tmp_path, content, name) == [("tea, green", 1.5), ("maté", -2)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.jsonl", '{"name":"a","unit_price":1}\n{"name":', "line 2, is not valid JSON"),
        ("t.jsonl", '{"name":"a","unit_price":1}\n[1]', "line 2, is not a JSON object"),
        ("t.jsonl", '{"name":"\\ud800","unit_price":1}', "not valid JSON"),
        ("t.json", '[{"name":"a","unit_price":"x"}]', "item 1: unit_price is 'x'"),
        ("t.xlsx", "name,unit_price", "as a workbook"),
        ("t.csv.gz", "name,unit_price", "damaged, or is not a gzip file"),
    ],
)
def test_a_bad_file_of_another_format_is_refused(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content, name)


def test_a_workbook_is_read_from_the_visible_sheet_that_has_the_header(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "Read me")
        old, sheet = book.add_worksheet("Old"), book.add_worksheet("Prices")
        old.write_row(0, 0, ["name", "unit_price"])
        old.hide()
        sheet.write(1, 1, "Prices")
        sheet.write_row(2, 1, ["Name", "Unit price"])
        sheet.write_row(4, 1, [7, 0.1 + 0.2])
        sheet.write_formula(5, 2, "=1/0", None, "#DIV/0!")
    first, second = read_table(tmp_path / "t.xlsx", ["name", "unit_price"])
    assert first.cells == {"name": "7", "unit_price": "0.3"}
    with pytest.raises(InputError, match="sheet 'Prices', row 6: unit_price is '#DIV/0!'"):
        second.number("unit_price", blank=0)


def test_a_packed_file_over_the_limit_is_refused(tmp_path, monkeypatch):
    write_table(tmp_path / "t.xlsx", ["name", "unit_price"], [("a" * 30_000, 1)])
    for module in (files, table_files):
        monkeypatch.setattr(module, "MAX_FILE_BYTES", 20_000)
    for name, content in [
        ("t.xlsx", (tmp_path / "t.xlsx").read_bytes()),
        ("t.csv.gz", gzip.compress(b"a" * 30_000)),
    ]:
        with pytest.raises(InputError, match="over the limit"):
            read(tmp_path, content, name)


def test_the_first_layout_wins_and_one_column_keeps_its_commas(tmp_path):
    (tmp_path / "t.csv").write_text("Name\n\nText\nTea, or coffee; both\n")
    table = open_table(tmp_path / "t.csv", ["text"], ["name"])
    assert (table.header, list(table.records)) == (["Text"], [(4, ["Tea, or coffee; both"])])


def test_a_matrix_needs_no_named_column(tmp_path):
    (tmp_path / "t.csv").write_text("Votes, 2024\n;Bill A;Bill B\nAda;1;0\n")
    assert open_table(tmp_path / "t.csv", []).header == ["", "Bill A", "Bill B"]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".jsonl", ".csv.gz"])
def test_every_format_that_is_written_reads_back(tmp_path, suffix):
    texts = ["=1+1", "{=A1}", "'=x", 'a "b",\tc\nd', "maté", "007", "http://127.0.0.1/"]
    path = tmp_path / f"t{suffix}"
    write_table(path, ["n", "text"], enumerate(texts))
    assert [row.cells for row in read_table(path, ["n"])] == (
        [{"n": str(n), "text": text} for n, text in enumerate(texts)]
    )


def test_a_table_is_not_written_under_a_name_that_would_not_read_back(tmp_path):
    with pytest.raises(InputError, match=r"ends in \.csv"):
        write_table(tmp_path / "t.ods", ["n"], [[1]])


def test_a_libreoffice_sheet_reads_like_csv(tmp_path):
    def row(*cells):
        texts = (f'office:value-type="string"><text:p>{c}</text:p>' for c in cells)
        inner = "".join(f"<table:table-cell {text}</table:table-cell>" for text in texts)
        return f"<table:table-row>{inner}</table:table-row>"

    # LibreOffice spells out the blank rest of a sheet in this way.
    rest = (
        '<table:table-row table:number-rows-repeated="1048572">'
        '<table:table-cell table:number-columns-repeated="16384"/></table:table-row>'
    )
    rows = row("Prices") + row("Name", "Unit price") + row("maté", "1,5") + rest
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f'<d><table:table table:name="A">{rows}</table:table></d>')
    assert read(tmp_path, (tmp_path / "t.ods").read_bytes(), "t.ods") == [("maté", 1.5)]


@pytest.mark.parametrize("stray", ["CQ1048576", "XFD1048576"])
def test_a_stray_cell_far_out_on_a_sheet_is_refused_before_it_fills_the_memory(tmp_path, stray):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["name", "unit_price"])
        sheet.write(stray, "x")
    with pytest.raises(InputError, match="beyond the table"):
        open_table(tmp_path / "t.xlsx", ["name"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", "name,unit_price" + "," * 10 + "\na" * 10),
        ("t.jsonl", "\n".join(f'{{"k{n}":1}}' for n in range(10))),
    ],
)
def test_a_small_file_cannot_stand_for_a_huge_grid(tmp_path, monkeypatch, name, content):
    monkeypatch.setattr(table_files, "MAX_PADDING_CELLS", 50)
    with pytest.raises(InputError, match="shorter than its header, by over 50 cells"):
        read(tmp_path, content, name)


def test_an_id_is_found_however_a_spreadsheet_respelled_it_unless_two_would_fit():
    ids = by_name(["007", "1.10", "Café au lait"])
    texts = ["7", "7.0", "7,00", "1.1", "CAFE\N{COMBINING ACUTE ACCENT}-au-lait"]
    assert [look_up(text, ids) for text in texts] == [*["007"] * 3, None, "Café au lait"]
    assert [look_up(text, by_name(["07", "007"])) for text in ("07", "7")] == ["07", None]


def test_a_frame_keeps_a_named_index_and_leaves_an_undefined_figure_blank(tmp_path):
    frame = pd.DataFrame({"n": [3, 0], "score": [-0.5, None]}, pd.Index(["=a", "b"], name="actor"))
    write_frame(tmp_path / "t.csv", frame)
    assert (tmp_path / "t.csv").read_text() == "actor,n,score\n'=a,3,-0.5\nb,0,\n"


def test_accents_are_joined_all_through_a_long_text():
    assert composed("cafe\N{COMBINING ACUTE ACCENT}s " * 2_000) == "cafés " * 2_000


VOTES = "Votes\nActor,Item,Vote\nAda,1, yes\nSee the notes,,\nADA.,2,no\n\nBo,1,\nTotal,3,2\n"


@pytest.fixture
def votes(tmp_path):
    (tmp_path / "votes.csv").write_text(VOTES)
    return tmp_path / "votes.csv"


def test_a_loaded_table_reads_by_column_and_gives_the_same_rows_again(votes):
    streamed, table = list(read_table(votes, ["actor"])), open_table(votes, ["actor"])
    assert list(table.text(table.require(["vote"]))) == ["yes", "", "no", "", "2"]
    assert list(table.rows()) == list(table.rows()) == streamed


def test_rows_keep_their_lines_when_notes_and_totals_are_dropped(votes):
    table = open_table(votes, ["actor"]).without_footer().with_any([1, 2])
    assert list(table.ids(0)) == ["Ada", "Ada", "Bo"]
    assert [row.line for row in table.rows()] == [3, 5, 7]
    with pytest.raises(InputError, match="line 7: 'Vote' is ''; use a name or an id"):
        table.ids(2)


def test_loading_refuses_a_wrong_header_no_rows_and_too_many_cells(votes, monkeypatch):
    with pytest.raises(InputError, match="its header needs a column named party"):
        load_table(votes, [["party"]], "a column named party")
    with pytest.raises(InputError, match="no rows with content"):
        load_table(votes, [["total"]], "")
    monkeypatch.setattr(tables, "MAX_TABLE_CELLS", 14)
    with pytest.raises(InputError, match="limit of 14 cells"):
        load_table(votes, [["actor"]], "")


def test_reading_rows_imports_neither_numpy_nor_pandas(votes):
    script = """if True:
        import pathlib, sys
        from probvaa._util.table_files import read_table
        assert list(read_table(pathlib.Path(sys.argv[1]), ["actor"]))
        assert not {"numpy", "pandas"} & sys.modules.keys()
    """
    done = subprocess.run([sys.executable, "-c", script, votes], capture_output=True)
    assert done.returncode == 0, done.stderr
