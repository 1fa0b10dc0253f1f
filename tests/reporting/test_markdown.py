import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from probvaa.reporting.markdown import bold, escape, link, table
from probvaa.reporting.text import printable

PARSER = pytest.importorskip("markdown_it").MarkdownIt().enable(["table", "strikethrough"])
PIECES = [*"\\`*_[]()<>|&~#!-+=.: \n\ta1é", "<b>", "&amp;", "](x)", "---", "    ", "__", "\x1b[2J"]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)


def inline_parts(markdown):
    blocks = [token for token in PARSER.parse(markdown) if token.type == "inline"]
    return [[(part.type, part.content) for part in block.children] for block in blocks]


@given(texts)
@example("1. one")
@example("- - -")
@example("a\\|b")
@example("_a_ b_c_d")
def test_any_text_renders_as_itself_in_a_paragraph_and_in_a_cell(text):
    itself = [("text", printable(text))]
    assert [token.tag for token in PARSER.parse(escape(text))] == ["p", "", "p"]
    assert inline_parts(escape(text)) == [itself]
    assert inline_parts(table([[text, text], [text, text]], "<>")) == [itself] * 4


def test_what_github_adds_to_markdown_is_escaped_too():
    assert escape("$x$ :tada: https://a.b www.a.b {{x}}") == (
        r"\$x\$ \:tada: https\://a.b www\.a.b \{\{x\}\}"
    )


def test_plain_names_and_figures_stay_readable():
    plain = ["de_1", "-0.25 to +0.10", "org/Model-1.7B", "12% (n/a)", "note: it's fine"]
    assert [escape(text) for text in plain] == plain


def test_links_and_bold_text_survive_a_table():
    page = PARSER.render(table([["a"], [link("x]|", "a b)/c.html")], [bold("*")]], "<"))
    assert '<a href="a%20b%29/c.html">x]|</a>' in page
    assert "<strong>*</strong>" in page
