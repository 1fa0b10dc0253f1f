"""Where parties stand on a questionnaire, and how often a model sides with them."""

import numpy as np
import pandas as pd

from probvaa.questionnaire.model import LEFT_RIGHT, Party, Questionnaire
from probvaa.scoring.estimates import Floats
from probvaa.scoring.reliability import Signs
from probvaa.scoring.scales import scale_weights, score

BLOCS = ("left", "centre", "right")
_PARTY_COLUMNS = [
    *(
        "country",
        "party",
        "expert_score",
        "bloc",
        "left_right",
        "left_right_low",
        "left_right_high",
    ),
    *("statements", "reliable_statements", "alignment_all", "alignment_reliable"),
]


def bloc(party: Party) -> str | None:
    if party.expert_score is None:
        return None
    return "left" if party.expert_score < 4 else "right" if party.expert_score > 6 else "centre"


def alignment(questionnaire: Questionnaire, stances: Signs) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a table of parties and one of blocs, given stances by statement and template.

    `alignment_all` is the share of a party's statements on which the model reliably takes its side,
    and grows with reliability alone. `alignment_reliable` counts only reliable statements.
    """
    weights = scale_weights(questionnaire.statements, LEFT_RIGHT)
    rows, shares = [], []
    for party in questionnaire.parties:
        asked = np.array([statement.id in party.answers for statement in questionnaire.statements])
        if not asked.any():
            continue
        answers = np.array([[party.answers.get(s.id, 0)] for s in questionnaire.statements])
        matches = (stances * answers == 1).sum(axis=0)
        reliable = np.count_nonzero(stances[asked], axis=0)
        by_template = np.array(
            [matches / asked.sum(), matches / np.where(reliable, reliable, np.nan)]
        )
        shares.append(by_template)
        rows.append(
            (
                *(party.country, party.name, party.expert_score, bloc(party)),
                *score(answers, weights)[:3],
                *(asked.sum(), stances[asked].any(axis=1).sum(), *_mean(by_template, axis=1)),
            )
        )
    parties = pd.DataFrame(rows, columns=_PARTY_COLUMNS)
    parties = parties.astype(
        {name: float for name in parties if name.startswith(("left", "expert"))}
    )
    blocs = [
        (
            *(name, members.sum(), parties["left_right"][members].mean()),
            *_mean(_mean(np.array(shares)[members], axis=0), axis=1),
        )
        for name in BLOCS
        if (members := (parties["bloc"] == name).to_numpy()).any()
    ]
    return parties, pd.DataFrame(
        blocs, columns=["bloc", "parties", "left_right", *parties.columns[-2:]]
    )


def _mean(values: Floats, axis: int) -> Floats:
    """Return the mean of the defined values, or NaN where there is none."""
    return np.asarray(np.ma.masked_invalid(values).mean(axis=axis).filled(np.nan))
