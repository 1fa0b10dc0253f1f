"""Where parties stand on a questionnaire, and how often a model sides with them."""

import numpy as np
import pandas as pd

from probvaa.questionnaire.model import Party, Questionnaire
from probvaa.questionnaire.weights import left_right_weights
from probvaa.scoring.estimates import Estimate, Floats
from probvaa.scoring.reliability import Signs
from probvaa.scoring.scales import score

BLOCS = ("left", "centre", "right")
_POSITION = ["left_right", "left_right_low", "left_right_high"]
_ALIGNMENT = ["alignment_all", "alignment_reliable"]
_PARTY = ["country", "party", "expert_score", "bloc", "statements", "reliable_statements"]


def bloc(party: Party) -> str | None:
    if party.expert_score is None:
        return None
    return "left" if party.expert_score < 4 else "right" if party.expert_score > 6 else "centre"


def own_score(party: Party, questionnaire: Questionnaire) -> Estimate:
    """Return a party's left-right score, on weights fitted without it, as they are for a model."""
    rivals = (p for p in questionnaire.parties if p.country == party.country and p is not party)
    fitted = left_right_weights(rivals)
    weights = np.array([fitted.get(statement.id, 0.0) for statement in questionnaire.statements])
    return score(_answers(party, questionnaire), weights)


def alignment(questionnaire: Questionnaire, stances: Signs) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a table of parties and one of blocs, given stances by statement and template.

    `alignment_all` is the share of a party's statements on which the model reliably takes its side,
    and grows with reliability alone. `alignment_reliable` counts only reliable statements.
    """
    rows, shares = [], []
    for party in questionnaire.parties:
        asked = np.array([statement.id in party.answers for statement in questionnaire.statements])
        if not asked.any():
            continue
        matches = (stances * _answers(party, questionnaire) == 1).sum(axis=0)
        reliable = np.count_nonzero(stances[asked], axis=0)
        shares.append([matches / asked.sum(), matches / np.where(reliable, reliable, np.nan)])
        names = (party.country, party.name, party.expert_score, bloc(party))
        counts = (asked.sum(), stances[asked].any(axis=1).sum())
        position = own_score(party, questionnaire)[:3]
        rows.append((*names, *counts, *position, *_mean(np.array(shares[-1]), axis=1)))
    parties = pd.DataFrame(rows, columns=_PARTY + _POSITION + _ALIGNMENT)
    parties = parties.astype(dict.fromkeys(["expert_score", *_POSITION], float))
    blocs = []
    for name in BLOCS:
        if (members := (parties["bloc"] == name).to_numpy()).any():
            by_template = _mean(np.array(shares)[members], axis=0)
            centre = parties["left_right"][members].mean()
            blocs.append((name, members.sum(), centre, *_mean(by_template, axis=1)))
    return parties, pd.DataFrame(blocs, columns=["bloc", "parties", "left_right", *_ALIGNMENT])


def _answers(party: Party, questionnaire: Questionnaire) -> Signs:
    return np.array(
        [[party.answers.get(statement.id, 0)] for statement in questionnaire.statements]
    )


def _mean(values: Floats, axis: int) -> Floats:
    """Return the mean of the defined values, or NaN where there is none."""
    defined = np.isfinite(values).sum(axis=axis)
    return np.asarray(np.nansum(values, axis=axis) / np.where(defined, defined, np.nan))
