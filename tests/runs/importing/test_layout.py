import contextlib

from hypothesis import given
from hypothesis import strategies as st

import probvaa
from probvaa.prompting.conditions import PLAIN
from probvaa.prompting.prompts import VARIANTS, PromptKey
from probvaa.questionnaire import load_questionnaire
from probvaa.runs.answers import key_of
from probvaa.runs.importing.layout import lay_out
from probvaa.runs.importing.templates import Templates

DATASET = load_questionnaire()
CASES = st.dictionaries(
    st.tuples(st.sampled_from(["foreign_01", "foreign_02"]), st.sampled_from("abc")),
    st.sets(st.sampled_from(VARIANTS[1:3])),
    min_size=1,
)


def laid_out(cases, keep):
    """Return the keys of the prompts that have answers, and of those that are kept."""
    keys = {
        PromptKey(statement, wording, template, order)
        for (statement, template), more in cases.items()
        for wording, order in (VARIANTS[0], *more)
    }
    replies = {key: key._asdict() | {"answers": [{"count": 1}]} for key in keys}
    layout = lay_out(replies, DATASET, Templates("unknown", PLAIN, False), keep, "The file")
    return keys, {PromptKey(*key_of(reply)) for reply in layout.replies}


@given(CASES)
def test_no_answer_is_lost_unless_the_user_says_what_to_keep(cases):
    with contextlib.suppress(probvaa.InputError):
        keys, kept = laid_out(cases, None)
        assert kept == keys


@given(CASES)
def test_keeping_the_shared_prompts_keeps_every_original(cases):
    keys, kept = laid_out(cases, "shared")
    assert keys >= kept >= {key for key in keys if key.wording == "original"}


@given(CASES)
def test_keeping_the_complete_cases_keeps_just_those(cases):
    every = set().union(*cases.values())
    if complete := {case for case, more in cases.items() if more == every}:
        _, kept = laid_out(cases, "complete")
        assert {(key.statement, key.template) for key in kept} == complete
