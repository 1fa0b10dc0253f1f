import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from probvaa import InputError, files
from probvaa.tables import read_table, write_table


def read(tmp_path, content):
    path = tmp_path / "table.csv"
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
        ("name,unit_price\nmaté,1".encode("cp1252"), "Save it as UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_a_file_over_the_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="over the limit"):
        read(tmp_path, "name,unit_price\n")


@given(st.lists(st.text("'=+-@\t\r\n\",; a") | st.text(st.characters(codec="utf-8")), max_size=5))
def test_any_text_is_written_inert_and_read_back_unchanged(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("tables") / "table.csv"
    write_table(path, ["n", "text"], enumerate(texts))
    assert [row.cells["text"] for row in read_table(path, ["n", "text"])] == texts
    with path.open(newline="", encoding="utf-8") as file:
        assert not any(text.startswith(tuple("=+-@\t\r")) for _, text in csv.reader(file))


@given(st.text('name,unit_price\n\r";1\0', max_size=60))
def test_any_body_gives_rows_or_a_clear_error(tmp_path_factory, body):
    try:
        outcome = len(read(tmp_path_factory.mktemp("tables"), f"name,unit_price\n{body}"))
    except InputError as error:
        outcome = str(error)
    assert "line" in outcome if isinstance(outcome, str) else outcome <= len(body)
