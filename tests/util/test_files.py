import pytest
from hypothesis import given
from hypothesis import strategies as st

from probvaa._util.files import read_text

GERMAN = "Die Gebühr für Straßen soll höher sein – um 5 €."  # noqa: RUF001


def saved(tmp_path, text, encoding):
    (tmp_path / "file.csv").write_bytes(text.encode(encoding))
    return read_text(tmp_path / "file.csv")


@pytest.mark.parametrize(
    ("encoding", "cell"),
    [
        ("cp1252", GERMAN),
        ("cp1252", "Grüne"),
        ("cp1252", "L'État doit baisser le coût des crèches."),
        ("cp1252", "El Estado debería bajar el impuesto a las compañías."),
        ("cp1252", "La città dovrebbe costruire più scuole."),
        ("cp1252", "The town’s parks should be “free”."),  # noqa: RUF001
        ("cp1250", "Państwo powinno obniżyć opłaty za żłobki."),
        ("cp1250", "Stát by měl snížit daně pro důchodce."),
        ("cp1251", "Государство должно снизить налоги."),
        ("mac-roman", GERMAN),
    ],
)
def test_excels_plain_csv_reads_as_it_was_typed(tmp_path, encoding, cell):
    text = f"id;text\r\n1;{cell}\r\n"
    assert saved(tmp_path, text, encoding) == text


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\ufeff"), max_size=20),
    st.sampled_from(["", "a+AOk-", "MZ", "ID3", '<meta charset="windows-1250">', "\x1b$B"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_unicode_is_never_misread(tmp_path_factory, text, opening, encoding):
    text = opening + text
    assert saved(tmp_path_factory.getbasetemp(), text, encoding) == text


@pytest.mark.parametrize("text", ["é", "€", "😀", "ᚠ", "ᏣᎳᎩ", "税", "id;text\r\n1;Féin\r\n"])
def test_one_character_shows_utf_8(tmp_path, text):
    assert saved(tmp_path, text, "utf-8") == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_far_into_a_file(tmp_path, encoding):
    assert saved(tmp_path, "1;yes\n" * 200_000 + GERMAN, encoding).endswith(GERMAN)
