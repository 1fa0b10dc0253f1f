"""Work out which statements, templates and variants one model's answers have."""

import logging
from collections import defaultdict
from collections.abc import Collection
from typing import Literal, NamedTuple, get_args

from probvaa._util.errors import InputError
from probvaa.prompting.prompts import VARIANTS, PromptKey, Variant, prompt_keys
from probvaa.prompting.rotation import Rotation
from probvaa.prompting.templates import Template
from probvaa.questionnaire.model import Questionnaire
from probvaa.runs.answers import StoredReply, rule_of, samples_in
from probvaa.runs.importing.replies import Replies
from probvaa.runs.importing.templates import Templates
from probvaa.runs.manifest import ForeignTemplate

log = logging.getLogger(__name__)

Keep = Literal["complete", "shared"]
"""What to score if statements lack some prompts: the complete ones, or the prompts all share."""

_Asked = dict[str, dict[str, set[Variant]]]
"""By statement and template, the variants that have answers."""
_ORIGINAL = VARIANTS[0]


class Layout(NamedTuple):
    questionnaire: Questionnaire
    templates: tuple[Template | ForeignTemplate, ...]
    variants: tuple[Variant, ...]
    rotation: Rotation | None
    samples: int
    replies: list[StoredReply]


def lay_out(
    replies: Replies, dataset: Questionnaire, templates: Templates, keep: Keep | None, whose: str
) -> Layout:
    """Return the run that these replies make. `whose` names their file in a message."""
    if keep not in (None, *get_args(Keep)):
        raise InputError(f"keep is {keep!r}. Choose from {', '.join(get_args(Keep))}.")
    asked: _Asked = defaultdict(dict)
    for key in replies:
        if (variant := Variant(key.wording, key.label_order)) in VARIANTS:
            asked[key.statement].setdefault(key.template, set()).add(variant)
    variants = _variants(asked, keep)
    if _ORIGINAL not in variants:
        raise InputError(
            f"{whose} lacks answers to the original wording in the listed order. Add them."
        )
    if keep == "complete" and not (asked := _complete_part(asked, variants)):
        raise InputError(f"{whose} has no statement with every prompt. Try --keep shared.")
    questionnaire = dataset.only(asked)
    used = templates.named((id_ for own in asked.values() for id_ in own), whose)
    ids = [template.id for template in used]
    rotation = _rotation(asked, variants, ids)
    keys = prompt_keys((s.id for s in questionnaire.statements), ids, rotation, variants)
    if missing := [key for key in keys if key not in replies]:
        raise InputError(
            f"{whose} lacks {len(missing):,} of {len(keys):,} prompts, such as {missing[0]}. Add "
            "their answers. Or give --keep complete to score only the statements that have every "
            "prompt, or --keep shared to score only the prompts that every statement has."
        )
    if left_out := sorted(replies.keys() - keys):
        reason = f"by --keep {keep}" if keep else "that no test reads"
        log.warning("Leaving out %d prompts %s, such as %s.", len(left_out), reason, left_out[0])
    samples = _most_samples(replies, keys, whose)
    return Layout(questionnaire, used, variants, rotation, samples, [replies[key] for key in keys])


def _variants(asked: _Asked, keep: Keep | None) -> tuple[Variant, ...]:
    by_statement = [list(cases.values()) for cases in asked.values()]
    in_full = [[own for own in cases if own != {_ORIGINAL}] for cases in by_statement]
    # Where templates rotate, a statement has its original alone under a further one.
    rotates = len(set(map(len, in_full))) == 1 and in_full[0]
    cases = [own for some in (in_full if rotates else by_statement) for own in some]
    enough = all if keep == "shared" else any
    return tuple(v for v in VARIANTS if cases and enough(v in own for own in cases))


def _complete_part(asked: _Asked, variants: Collection[Variant]) -> _Asked:
    complete = {
        statement: {template: own for template, own in cases.items() if own.issuperset(variants)}
        for statement, cases in asked.items()
    }
    return {statement: cases for statement, cases in complete.items() if cases}


def _rotation(asked: _Asked, variants: Collection[Variant], ids: list[str]) -> Rotation | None:
    """Return each statement's templates, unless every statement has them all in full."""
    in_full = {
        statement: [t for t, own in cases.items() if len(variants) == 1 or own != {_ORIGINAL}]
        for statement, cases in asked.items()
    }
    if min(map(len, in_full.values())) == len(ids):
        return None
    ordered = {s: tuple(dict.fromkeys([*in_full[s], *cases])) for s, cases in asked.items()}
    return Rotation(in_full=max(map(len, in_full.values())), templates=ordered)


def _most_samples(replies: Replies, keys: list[PromptKey], whose: str) -> int:
    rules = {key: rule_of(replies[key]) for key in keys}
    totals = {k: rule[-1].samples if rule else samples_in(replies[k]) for k, rule in rules.items()}
    most = max(totals.values())
    if any(rules.values()) and (short := [key for key in keys if totals[key] < most]):
        raise InputError(
            f"{whose} is from a run that stops prompts early, but {short[0]} is unfinished. "
            "Repeat the command that made the run."
        )
    return most
