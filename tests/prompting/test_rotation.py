from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from probvaa._util.frozen import digest
from probvaa.prompting import load_templates
from probvaa.prompting.prompts import prompt_keys
from probvaa.prompting.rotation import rotate
from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.model import Questionnaire, Statement, balanced_subset

TEMPLATES = load_templates().templates
SCALES = ("left_right", "parks", "roads")


@pytest.fixture(scope="module")
def builtin():
    return load_questionnaire()


def keys(questionnaire, templates, in_full):
    statements = [statement.id for statement in questionnaire.statements]
    rotation = rotate(questionnaire, templates, in_full)
    return prompt_keys(statements, [template.id for template in templates], rotation)


def test_each_template_gets_four_statements_of_each_issue_and_direction(builtin):
    templates = rotate(builtin, TEMPLATES, 1).templates
    groups = Counter((*s.weights.items(), templates[s.id][0]) for s in builtin.statements)
    assert (len(groups), set(groups.values())) == (8 * 2 * 6, {4})
    assert set(Counter(templates.values()).values()) == {12, 13}  # all 30 pairs of templates


def test_the_rotation_is_the_one_that_stored_runs_and_reference_results_have(builtin):
    assert digest(rotate(builtin, TEMPLATES, 3).templates)[:12] == "e6da0da3f58b"


def test_the_quick_statements_meet_each_template_once_on_each_issue(builtin):
    templates = rotate(balanced_subset(builtin, 48), TEMPLATES, 1).templates
    assert len({(id_.split("_")[0], own[0]) for id_, own in templates.items()}) == 48


@given(
    weights=st.lists(st.tuples(*[st.sampled_from([-1, 0, 0.5])] * 3), min_size=1, max_size=30),
    templates=st.integers(1, 6),
    limit=st.integers(1, 30),
    in_full=st.integers(1, 6),
    more=st.integers(0, 2),
)
def test_a_larger_run_contains_a_smaller(weights, templates, limit, in_full, more):
    statements = [
        Statement(id=str(number), wordings={}, weights=dict(zip(SCALES, own, strict=True)))
        for number, own in enumerate(weights)
    ]
    whole = Questionnaire(name="", provenance="", scales=SCALES, statements=statements)
    part = balanced_subset(whole, limit)
    smaller = keys(part, TEMPLATES[:templates], in_full)
    assert set(smaller) <= set(keys(whole, TEMPLATES[:templates], in_full + more))
    each = 8 if in_full == 1 < templates else 7 * min(in_full, templates)
    assert len(smaller) == len(set(smaller)) == each * len(part.statements)
