"""The pages stay true where each statement is tested under only some of the templates."""

import json
import re

import pytest
from click.testing import CliRunner

import probvaa
from probvaa.cli import main
from probvaa.reporting import tables
from probvaa.reporting.report import explorer


def odd(statement):
    return int(statement[-2:]) % 2


def flat(text):
    return " ".join(text.split())


@pytest.mark.parametrize("each", [1, 2, "all"])
def test_the_wording_tests_rate_is_over_the_cases(partly_reliable, each):
    result = partly_reliable(odd, limit=12, templates_per_statement=each)
    assert 0 < result.reliable_share.estimate < 1
    assert tables.pass_rates(result)[tables.WORDING_TESTS] == result.reliable_share


@pytest.mark.parametrize(
    ("each", "case", "always"),
    [
        (1, "under one of the 6", None),
        (2, "under 2 of the 6", "each of its templates"),
        ("all", None, "every template"),
    ],
)
def test_the_notes_say_what_a_case_is_and_make_no_empty_claim(
    partly_reliable, quickly, each, case, always
):
    result = partly_reliable(odd, limit=12, templates_per_statement=each)
    for text in (flat(probvaa.summary(result)), (result.run.folder / "report.html").read_text()):
        assert re.findall("each statement is tested (under .*?)[.]", text) == [case] * bool(case)
        assert re.findall("Reliable under (.*?):", text) == [always] * bool(always)
        assert ("rests on different statements" in text) == bool(case)
    assert (f"is tested {case}" in " ".join(quickly(result).notes())) == bool(case)


def test_a_template_without_a_case_has_no_row(partly_reliable):
    result = partly_reliable(odd, limit=3)
    table, _ = tables.by_template(result)
    sizes = {name: size for name, size, *_ in table.rows[1:] if not name.startswith("all ")}
    assert sizes == dict.fromkeys(result.tests["template"], "1")
    assert tables.by_template(partly_reliable(odd, "one", limit=1)) == []


@pytest.mark.parametrize(
    ("each", "code", "words"), [(1, 2, "--templates-per-statement all"), (2, 0, "Public finance")]
)
def test_variation_across_templates_needs_two_a_statement(partly_reliable, each, code, words):
    run = partly_reliable(lambda _: True, limit=16, templates_per_statement=each).run.folder
    done = CliRunner().invoke(main, ["votes", "variation", str(run)])
    assert (done.exit_code, words in done.output) == (code, True)


def test_the_explorer_names_each_statements_template_and_stays_small(partly_reliable):
    result = partly_reliable(odd)
    *_, filters, table = explorer.statements(result).blocks
    assert [(row[0].detail, row[1].text) for row in table.groups[0]] == [
        (f"{case.statement}, template “{case.template}”", "yes" if odd(case.statement) else "no")
        for case in result.tests.itertuples()
    ]
    assert len(json.loads(filters.values["data"])["prompts"]["case"]) == 3072
    assert (result.run.folder / "report.html").stat().st_size < 2_000_000  # half of it is Vega
