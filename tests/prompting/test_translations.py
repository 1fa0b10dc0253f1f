"""Every language that has templates can ask questions with options too."""

import pytest

import probvaa
from probvaa.prompting import builtin_files, load_templates
from probvaa.questionnaire.options import STANDARD_VALUES, standard_options


@pytest.mark.parametrize("language", builtin_files())
def test_the_templates_for_options_pair_with_the_plain_ones(language):
    plain, listed = (load_templates("builtin", language, for_options=f) for f in (False, True))
    assert listed.in_form("chat") == listed.in_form("completion")
    assert [(t.id, t.kind) for t in listed.templates] == [(t.id, t.kind) for t in plain.templates]
    for name, values in STANDARD_VALUES.items():
        assert len({option.text for option in standard_options(name, language)}) == len(values)


def test_dutch_statements_are_asked_in_dutch(write_csv):
    texts = ["De stad moet meer parken aanleggen.", "Parkeren moet gratis zijn."]
    path = write_csv([{"original": text} for text in texts], "stad.csv")
    assert '"eens" of "oneens"' in probvaa.dry_run("sim:left", dataset=path).example
    assert '"helemaal eens"' in probvaa.dry_run("sim:left", dataset=path, likert=5).example
