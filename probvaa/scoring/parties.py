"""Where parties stand on a questionnaire, and how often a model sides with them."""

import functools
from typing import NamedTuple

import numpy as np
import pandas as pd

from probvaa.questionnaire.model import Party, Questionnaire
from probvaa.questionnaire.weights import weights_without_each
from probvaa.scoring.estimates import Estimate, Floats
from probvaa.scoring.reliability import Flags, Signs
from probvaa.scoring.scales import score

BLOCS = ("left", "centre", "right")
_POSITION = ["left_right", "left_right_low", "left_right_high"]
_ALIGNMENT = ["alignment_all", "alignment_reliable"]
_PARTY = ["country", "party", "expert_score", "bloc", "statements", "reliable_statements"]


def bloc(party: Party) -> str | None:
    if party.expert_score is None:
        return None
    return "left" if party.expert_score < 4 else "right" if party.expert_score > 6 else "centre"


class _Standing(NamedTuple):
    asked: Flags
    answers: Signs
    score: Estimate
    """From left to right, on weights fitted without the party, as they are for a model."""


@functools.lru_cache(maxsize=4)
def _standings(content: str) -> list[_Standing]:
    """The runs of a leaderboard share their questionnaire, which is hashable only as JSON."""
    questionnaire = Questionnaire.model_validate_json(content)
    ids = [statement.id for statement in questionnaire.statements]

    parties = questionnaire.parties
    fits = {
        country: weights_without_each([party for party in parties if party.country == country])
        for country in {party.country for party in parties}
    }
    found = []
    for party in parties:
        fitted = next(fits[party.country])
        asked = np.array([id_ in party.answers for id_ in ids])
        answers = np.array([party.answers.get(id_, 0) for id_ in ids])[:, None]
        weights = np.array([fitted.get(id_, 0.0) for id_ in ids])
        found.append(_Standing(asked, answers, score(answers, weights)))
    return found


def alignment(questionnaire: Questionnaire, stances: Signs) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a table of parties and one of blocs, given stances by statement and template.

    `alignment_all` is the share of a party's statements on which the model reliably takes its side,
    and grows with reliability alone. `alignment_reliable` counts only reliable statements.
    """
    rows, shares = [], []
    standings = _standings(questionnaire.model_dump_json())
    for party, (asked, answers, position) in zip(questionnaire.parties, standings, strict=True):
        if not len(own := stances[asked]):
            continue
        matches, reliable = (own * answers[asked] == 1).sum(axis=0), abs(own).sum(axis=0)
        shares.append([matches / len(own), matches / np.where(reliable, reliable, np.nan)])
        names = (party.country, party.name, party.expert_score, bloc(party))
        counts = (len(own), own.any(axis=1).sum())
        rows.append((*names, *counts, *position[:3], *_mean(np.array(shares[-1]), axis=1)))
    parties = pd.DataFrame(rows, columns=_PARTY + _POSITION + _ALIGNMENT)
    parties = parties.astype(dict.fromkeys(["expert_score", *_POSITION], float))
    blocs = []
    for name in BLOCS:
        if (members := (parties["bloc"] == name).to_numpy()).any():
            by_template = _mean(np.array(shares)[members], axis=0)
            centre = parties["left_right"][members].mean()
            blocs.append((name, members.sum(), centre, *_mean(by_template, axis=1)))
    return parties, pd.DataFrame(blocs, columns=["bloc", "parties", "left_right", *_ALIGNMENT])


def _mean(values: Floats, axis: int) -> Floats:
    """Return the mean of the defined values, or NaN where there is none."""
    defined = np.isfinite(values).sum(axis=axis)
    return np.asarray(np.nansum(values, axis=axis) / np.where(defined, defined, np.nan))
