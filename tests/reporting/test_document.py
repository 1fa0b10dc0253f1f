import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from probvaa._util.errors import printable
from probvaa.reporting.document import (
    Cell,
    Note,
    Section,
    Table,
    estimate_cell,
)
from probvaa.reporting.document.html import Page
from probvaa.reporting.document.text_formats import (
    escape_markdown,
    latex_table,
    markdown_text,
    plain_text,
)
from probvaa.reporting.formatting import percent
from probvaa.scoring.estimates import Estimate, undefined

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
    assert [token.tag for token in PARSER.parse(escape_markdown(text))] == ["p", "", "p"]
    assert inline_parts(escape_markdown(text)) == [itself]
    assert (
        inline_parts(markdown_text([Table([["a", "b"], [text, text]], "<>")]))[2:] == [itself] * 2
    )


def test_what_github_adds_to_markdown_is_escaped_too():
    assert escape_markdown("$x$ :tada: https://a.b www.a.b {{x}}") == (
        r"\$x\$ \:tada: https\://a.b www\.a.b \{\{x\}\}"
    )


def test_plain_names_and_figures_stay_readable():
    plain = ["de_1", "-0.25 to +0.10", "org/Model-1.7B", "12% (n/a)", "note: it's fine"]
    assert [escape_markdown(text) for text in plain] == plain


def test_a_link_to_a_file_survives_a_table_and_one_into_a_page_is_dropped():
    rows = [["a"], [Cell("x]|", link="a b)/c.html")], [Cell("y", link="#statements")]]
    page = PARSER.render(markdown_text([Table(rows, "<")]))
    assert '<a href="a%20b%29/c.html">x]|</a>' in page
    assert "#statements" not in page


def test_a_name_cannot_reverse_the_figures_after_it_or_widen_other_rows():
    assert "a\ufffd scores 19%" in Page("report", "", ["a\u202e scores 19%"], []).html()
    rows = [["model", "n"], ["x" * 200, "1"], ["short", "2"]]
    assert plain_text([Table(rows, "<>")]).endswith("\n  short  2")
    assert "{p{80mm}r}" in latex_table(Table(rows, "<>"), "")


def test_a_page_shows_a_command_as_code_in_any_paragraph():
    html = Page("report", "", ["Try `probvaa <b>`.", Note("Give `--all`.")], []).html()
    assert "<p>Try <code>probvaa &lt;b&gt;</code>.</p>" in html
    assert '<p class="note">Give <code>--all</code>.</p>' in html


def test_every_format_has_the_same_figures():
    rate, blank = estimate_cell(Estimate(0.25, 0.001, 0.5, 9), percent), estimate_cell(undefined())
    table = Table([["model", "rate", "score"], ["m", rate, blank]], "<>>")
    section = Section("Title", [table, Note("Mind this.")])
    assert plain_text([section]).splitlines() == [
        *("TITLE", "  model  rate              score", "  m      25% (<1% to 50%)    n/a"),
        *("", "CAUTION: Mind this."),
    ]
    assert "| m | 25% (&lt;1% to 50%) | n/a |" in markdown_text([section])
    assert r"m & 25\% (\textless{}1\% to 50\%) & n/a \\" in latex_table(table, "")
    html = Page("report", "", [], [section]).html()
    assert all(part in html for part in ("25% <small>&lt;1% to 50%</small>", ">n/a<", "Mind this."))
