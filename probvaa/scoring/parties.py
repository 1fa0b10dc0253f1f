"""Where parties stand on a questionnaire, and how often a model sides with them."""

import functools
from typing import NamedTuple

import numpy as np
import pandas as pd

from probvaa.questionnaire.model import Party, Questionnaire
from probvaa.questionnaire.weights import weights_without_each
from probvaa.scoring.estimates import Estimate, Floats, share
from probvaa.scoring.reliability import Flags, Signs
from probvaa.scoring.scales import MIN_RELIABLE_STATEMENTS, score

BLOCS = ("left", "centre", "right")
_SHUFFLES, _SHUFFLES_AT_ONCE = 2_000, 200
_SIGNIFICANCE_LEVEL = 0.05


def bloc(party: Party) -> str | None:
    if party.expert_score is None:
        return None
    return "left" if party.expert_score < 4 else "right" if party.expert_score > 6 else "centre"


class _Standing(NamedTuple):
    party: Party
    asked: Flags
    answers: Signs
    """By statement. It is 0 where the party is neutral, or was not asked."""
    score: Estimate
    """From left to right, on weights fitted without the party, as they are for a model."""


class _Alignment(NamedTuple):
    """How often a model takes the side of one party, or of a bloc's. The names are columns."""

    reliable_statements: int
    alignment_all: float
    alignment_reliable: float | None
    alignment_low: float | None
    alignment_high: float | None
    alignment_coin: float | None
    alignment_yes_sayer: float | None
    alignment_no_sayer: float | None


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
        answers = np.array([party.answers.get(id_, 0) for id_ in ids])
        weights = np.array([fitted.get(id_, 0.0) for id_ in ids])
        if asked.any():
            found.append(_Standing(party, asked, answers, score(answers[:, None], weights)))
    return found


def alignment(questionnaire: Questionnaire, stances: Signs) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a table of parties and one of blocs, given stances by statement and template.

    `alignment_all` is the share of a party's statements on which the model reliably takes its side,
    and grows with reliability alone. `alignment_reliable` counts only reliable statements.
    """
    standings = _standings(questionnaire.model_dump_json())
    rows = [
        (party.country, party.name, party.expert_score, bloc(party), asked.sum(), *position[:3])
        for party, asked, _, position in standings
    ]
    figures = ["expert_score", "left_right", "left_right_low", "left_right_high"]
    parties = pd.DataFrame(
        rows, columns=["country", "party", figures[0], "bloc", "statements", *figures[1:]]
    ).astype(dict.fromkeys(figures, float))
    parties = parties.join(_alignments([[standing] for standing in standings], stances))
    parties["nearest"] = _nearest(parties, standings, stances)

    members = {name: [s for s in standings if bloc(s.party) == name] for name in BLOCS}
    members = {name: group for name, group in members.items() if group}
    centres = parties.groupby("bloc")["left_right"].mean()
    blocs = pd.DataFrame(
        [(name, len(group), centres[name]) for name, group in members.items()],
        columns=["bloc", "parties", "left_right"],
    )
    return parties, blocs.join(_alignments(list(members.values()), stances))


def _alignments(groups: list[list[_Standing]], stances: Signs) -> pd.DataFrame:
    agrees, disagrees = (stances == 1).sum(axis=1), (stances == -1).sum(axis=1)
    rows = [_pooled(group, agrees, disagrees, stances.shape[1]) for group in groups]
    table = pd.DataFrame(rows, columns=list(_Alignment._fields), dtype=float)
    return table.astype({"reliable_statements": int})


def _pooled(group: list[_Standing], agrees: Signs, disagrees: Signs, templates: int) -> _Alignment:
    """Count every pair of a party's answer and a reliable stance on the same statement.

    `agrees` and `disagrees` are the model's reliable templates by statement.
    """
    asked, answers = np.array([s.asked for s in group]), np.array([s.answers for s in group])
    matches = (answers == 1) * agrees + (answers == -1) * disagrees
    reliable = agrees + disagrees
    pairs = asked.sum(axis=0) * reliable
    own = share(matches.sum(axis=0) / np.maximum(pairs, 1), pairs.astype(float))
    # The paper's figure, which averages over a bloc's parties.
    of_all = float(np.mean(matches.sum(axis=1) / asked.sum(axis=1)) / templates)
    if not own.statements:
        return _Alignment(0, of_all, None, None, None, None, None, None)
    yes, no = (((answers == side) @ reliable).sum() / pairs.sum() for side in (1, -1))
    return _Alignment(own.statements, of_all, *own[:3], (yes + no) / 2, yes, no)


def _nearest(parties: pd.DataFrame, standings: list[_Standing], stances: Signs) -> Flags:
    """Return which parties lead their country in alignment, by more than chance or habit gives.

    Parties of different countries answered different statements, so they are no rivals.
    """
    enough = parties["reliable_statements"] >= MIN_RELIABLE_STATEMENTS
    aligned = parties["alignment_reliable"].where(enough).round(9)
    leading = (aligned == aligned.groupby(parties["country"]).transform("max")).to_numpy(bool)
    if not leading.any():
        return leading
    answers = np.array([standing.answers for standing in standings], float)
    return leading & beats_chance(stances.astype(float), answers)


def beats_chance(stances: Floats, answers: Floats) -> Flags:
    """Return the parties that a model agrees with by more than luck, or a habit, would explain.

    `stances` go by statement and template, and `answers` by party and statement; 0 is no side. The
    model must beat both a yes-sayer and a no-sayer, and so a coin, which lies between them. And its
    correlation with the party must be significant in a permutation test. That test shuffles the
    stances over the statements and takes the best party each time, since among many parties one
    will match a handful of answers whatever they are.
    """
    taken = stances.any(axis=1)
    net, answers = stances[taken].sum(axis=1), answers[:, taken]
    beats_habits = answers @ net > abs(answers @ abs(stances[taken]).sum(axis=1)) + 1e-9
    if not beats_habits.any():
        return np.asarray(beats_habits)
    centred = answers - answers.mean(axis=1, keepdims=True)
    profiles = (centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)).T
    rng, copies = np.random.default_rng(0), np.tile(net, (_SHUFFLES_AT_ONCE, 1))
    best_by_luck = [
        (rng.permuted(copies, axis=1) @ profiles).max(axis=1)
        for _ in range(_SHUFFLES // _SHUFFLES_AT_ONCE)
    ]
    threshold = np.quantile(best_by_luck, 1 - _SIGNIFICANCE_LEVEL, method="higher")
    return np.asarray(beats_habits & (net @ profiles > threshold + 1e-9))
