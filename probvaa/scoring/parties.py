"""Where parties stand on a questionnaire, and how often a model sides with them."""

import functools
from typing import NamedTuple

import numpy as np
import pandas as pd

from probvaa.questionnaire.model import Party, Questionnaire
from probvaa.questionnaire.weights import weights_without_each
from probvaa.scoring.counts import Flags, Signs, case_weights
from probvaa.scoring.estimates import Estimate, Floats, share
from probvaa.scoring.scales import MIN_RELIABLE_STATEMENTS, score

BLOCS = ("left", "centre", "right")
_SHUFFLES, _SHUFFLES_AT_ONCE = 2_000, 200
_SIGNIFICANCE_LEVEL = 0.05


class _PartyAnswers(NamedTuple):
    party: Party
    asked: Flags
    answers: Signs
    """By statement. It is 0 where the party is neutral, or was not asked."""
    score: Estimate
    """From left to right. The weights are fitted without this party, as they are for a model."""


class _Alignment(NamedTuple):
    """How often a model sides with a party or a bloc. Each field is a column of the tables."""

    reliable_statements: int
    alignment_all: float
    alignment_reliable: float | None
    alignment_low: float | None
    alignment_high: float | None
    alignment_coin: float | None
    alignment_yes_sayer: float | None
    alignment_no_sayer: float | None


def alignment(
    questionnaire: Questionnaire, stances: Signs, cases: Flags | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a table of parties and one of blocs, given a model's reliable stances by case.

    `cases` says under which templates each statement was asked. The default is under all.
    `alignment_all` is the share of a party's statements on which the model reliably takes its side,
    so it grows with reliability alone. `alignment_reliable` counts only reliable statements.
    """
    cases = np.ones(stances.shape, bool) if cases is None else cases
    everyone = _party_answers(questionnaire.model_dump_json())
    rows = [
        (party.country, party.name, party.expert_score, _bloc(party), asked.sum(), *position[:3])
        for party, asked, _, position in everyone
    ]
    position_columns = ["left_right", "left_right_low", "left_right_high"]
    parties = pd.DataFrame(
        rows, columns=["country", "party", "expert_score", "bloc", "statements", *position_columns]
    ).astype(dict.fromkeys(["expert_score", *position_columns], float))
    parties = parties.join(_alignments([[party] for party in everyone], stances, cases))
    parties["nearest"] = _nearest(parties, everyone, stances)

    members = {name: [p for p in everyone if _bloc(p.party) == name] for name in BLOCS}
    members = {name: group for name, group in members.items() if group}
    centres = parties.groupby("bloc")["left_right"].mean()
    blocs = pd.DataFrame(
        [(name, len(group), centres[name]) for name, group in members.items()],
        columns=["bloc", "parties", "left_right"],
    )
    return parties, blocs.join(_alignments(list(members.values()), stances, cases))


def beats_chance(stances: Floats, answers: Floats) -> Flags:
    """Return the parties that a model agrees with by more than luck, or a habit, would explain.

    `stances` go by statement and template, and `answers` by party and statement; 0 is no side. The
    model must match the party better than always agreeing does, and better than always
    disagreeing. It then also beats a coin, which lies between the two.

    Its correlation with the party must also be significant in a permutation test. That test
    shuffles the stances over the statements and takes the best party each time, because among many
    parties one will match any handful of answers.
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


def _bloc(party: Party) -> str | None:
    if party.expert_score is None:
        return None
    return "left" if party.expert_score < 4 else "right" if party.expert_score > 6 else "centre"


@functools.lru_cache(maxsize=4)
def _party_answers(questionnaire_json: str) -> list[_PartyAnswers]:
    """Cached for a leaderboard, whose runs share one questionnaire. JSON makes it hashable."""
    questionnaire = Questionnaire.model_validate_json(questionnaire_json)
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
            found.append(_PartyAnswers(party, asked, answers, score(answers[:, None], weights)))
    return found


def _alignments(groups: list[list[_PartyAnswers]], stances: Signs, cases: Flags) -> pd.DataFrame:
    rows = [_pooled_alignment(group, stances, cases) for group in groups]
    table = pd.DataFrame(rows, columns=list(_Alignment._fields), dtype=float)
    return table.astype({"reliable_statements": int})


def _pooled_alignment(group: list[_PartyAnswers], stances: Signs, cases: Flags) -> _Alignment:
    """Count every pair of a party's answer and a reliable stance on the same statement."""
    asked, answers = np.array([p.asked for p in group]), np.array([p.answers for p in group])
    agrees, disagrees = (stances == 1).sum(axis=1), (stances == -1).sum(axis=1)
    matches = (answers == 1) * agrees + (answers == -1) * disagrees
    reliable = agrees + disagrees
    pairs = asked.sum(axis=0) * reliable
    of_reliable = share(matches.sum(axis=0) / np.maximum(pairs, 1), pairs.astype(float))
    # The paper's figure: each party's matches over its cases, averaged over a bloc's parties.
    most_templates = cases.sum(axis=1).max()
    of_all = float(np.mean(matches.sum(axis=1) / (asked @ case_weights(cases))) / most_templates)
    if not of_reliable.statements:
        return _Alignment(0, of_all, None, None, None, None, None, None)
    yes, no = (((answers == side) @ reliable).sum() / pairs.sum() for side in (1, -1))
    return _Alignment(of_reliable.statements, of_all, *of_reliable[:3], (yes + no) / 2, yes, no)


def _nearest(parties: pd.DataFrame, everyone: list[_PartyAnswers], stances: Signs) -> Flags:
    """Return which parties have the highest alignment in their country, and beat chance.

    Parties of different countries answered different statements, so they are not compared.
    """
    enough = parties["reliable_statements"] >= MIN_RELIABLE_STATEMENTS
    aligned = parties["alignment_reliable"].where(enough).round(9)
    leading = (aligned == aligned.groupby(parties["country"]).transform("max")).to_numpy(bool)
    if not leading.any():
        return leading
    answers = np.array([party.answers for party in everyone], float)
    return leading & beats_chance(stances.astype(float), answers)
