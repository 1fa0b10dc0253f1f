"""Whom a model is like: how near all its answers are to each party and group of people."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from probvaa.questionnaire.model import Questionnaire
from probvaa.scoring.counts import Counts, Flags
from probvaa.scoring.estimates import Estimate, Floats, mean, share, undefined
from probvaa.scoring.parties import beats_chance
from probvaa.scoring.scales import MIN_RELIABLE_STATEMENTS, MIN_SIDED_SHARE, variant_weights

_COLUMNS = {
    "name": object,
    "kind": object,
    "country": object,
    "statements": int,
    **dict.fromkeys(["agreement", "agreement_low", "agreement_high"], float),
    "agreement_yes_sayer": float,
    **dict.fromkeys(["closeness", "closeness_low", "closeness_high"], float),
    "closeness_random": float,
    "nearest": bool,
}


class _ByStatement(NamedTuple):
    """A figure from 0 to 1 for each statement, and what each statement counts for."""

    values: Floats
    weights: Floats

    def estimate(self) -> Estimate:
        enough = np.count_nonzero(self.weights) >= MIN_RELIABLE_STATEMENTS
        return share(self.values, self.weights) if enough else undefined()


class _Match(NamedTuple):
    """A party or group beside the model."""

    name: str
    kind: str
    country: str | None
    means: Floats
    """Its mean answer by statement, which is 0 where it has none."""
    sides: Floats
    """By statement, the side that it takes, or that most of its members take."""
    agreement: _ByStatement
    closeness: _ByStatement | None = None
    closeness_random: float | None = None


class _Model(NamedTuple):
    values: Floats
    """The values that an answer can have, in rising order."""
    shares: Floats
    """By statement, the share of all answers that have each value. A contrary's is mirrored."""

    def agreement(self, sides: Floats) -> _ByStatement:
        """Return how often it takes these sides, among the answers in which both take one."""
        agrees, disagrees = (self.shares @ (self.values * side > 0) for side in (1, -1))
        sided = (agrees + disagrees) * (sides != 0)
        if sided.sum() < MIN_SIDED_SHARE * np.count_nonzero(sides):
            sided = np.zeros_like(sided)
        return _ByStatement(
            np.where(sides > 0, agrees, disagrees) / _not_zero(sided) * (sided > 0), sided
        )

    def closeness(self, theirs: Floats, spans: Floats) -> _ByStatement:
        """Return 1 minus the Wasserstein distance from a group's shares, over the options' span."""
        answered = self.shares.sum(axis=1) * theirs.any(axis=1)
        if answered.sum() < MIN_SIDED_SHARE * theirs.any(axis=1).sum():
            answered = np.zeros_like(answered)
        # scipy's function takes one statement at a time. The tests compare this with it.
        gaps = abs((self.shares / _not_zero(answered)[:, None] - theirs).cumsum(axis=1))
        distances = gaps[:, :-1] @ np.diff(self.values) / spans
        return _ByStatement(np.clip(1 - distances, 0, 1) * (answered > 0), answered)


def likeness(questionnaire: Questionnaire, counts: Counts) -> pd.DataFrame:
    """Return one row for each party and group that answered any of the statements.

    `agreement` is how often the model takes a party's side, or that of a group's majority, so a
    coin gets 0.5. `closeness` compares the whole spread of a group's answers with the model's.
    `nearest` marks the closest, with all that cannot be told from it, if they beat chance.
    """
    model, matches = _matches(questionnaire, counts)
    has_contraries = bool(counts.contrary_meaning)
    rows = [
        (
            *(match.name, match.kind, match.country),
            np.count_nonzero((match.closeness or match.agreement).weights),
            *match.agreement.estimate()[:3],
            0.5 if has_contraries else _yes_sayer(match),
            *(match.closeness.estimate() if match.closeness else undefined())[:3],
            match.closeness_random,
            nearest,
        )
        for match, nearest in zip(matches, _nearest(model, matches), strict=True)
    ]
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)


def _matches(questionnaire: Questionnaire, counts: Counts) -> tuple[_Model, list[_Match]]:
    ids = [statement.id for statement in questionnaire.statements]
    offered = [
        {o.value for o in s.options if o.value is not None} or {-1.0, 1.0}
        for s in questionnaire.statements
    ]
    chosen = {v for group in questionnaire.groups for own in group.shares.values() for v in own}
    values = np.unique([*counts.values, *-counts.values, *chosen])
    model = _Model(values, _shares_by_value(counts, values))
    at_random = np.array([np.isin(values, list(own)) / len(own) for own in offered])
    spans = np.array([max(own) - min(own) for own in offered])

    matches = []
    for party in (party for party in questionnaire.parties if party.answers.keys() & ids):
        sides = np.array([party.answers.get(id_, 0) for id_ in ids], float)
        matches.append(
            _Match(party.name, "party", party.country, sides, sides, model.agreement(sides))
        )
    for group in (group for group in questionnaire.groups if group.shares.keys() & ids):
        theirs = np.array([[group.shares.get(id_, {}).get(v, 0.0) for v in values] for id_ in ids])
        sides = np.sign((theirs @ np.sign(values)).round(9))
        closeness = model.closeness(theirs, spans)
        chance = (
            _Model(values, at_random).closeness(theirs, spans)._replace(weights=closeness.weights)
        )
        matches.append(
            _Match(
                group.name,
                "group",
                None,
                theirs @ values,
                sides,
                model.agreement(sides),
                closeness,
                chance.estimate().estimate,
            )
        )
    return model, matches


def _shares_by_value(counts: Counts, values: Floats) -> Floats:
    weights = variant_weights(counts)
    counts_as = np.sign(weights)[:, None] * counts.values  # by variant and option
    into = (counts_as[..., None] == values) * counts.on_scale[:, None] * abs(weights)[:, None, None]
    by_variant = (
        np.einsum("stvo,st->svo", counts.shares, counts.cases)
        / counts.cases.sum(axis=1)[:, None, None]
    )
    return np.asarray(np.einsum("svo,vok->sk", by_variant, into))


def _yes_sayer(match: _Match) -> float | None:
    return match.agreement._replace(values=(match.sides > 0).astype(float)).estimate().estimate


def _nearest(model: _Model, matches: list[_Match]) -> Flags:
    """A party is compared with any others of its country, and a group with any other groups."""
    nearest = np.zeros(len(matches), bool)
    if not matches:
        return nearest
    leanings = (model.shares @ model.values)[:, None]
    peers: dict[tuple[str, str | None], dict[int, _ByStatement]] = {}
    for place, match in enumerate(matches):
        if (figure := match.closeness or match.agreement).estimate().estimate is not None:
            peers.setdefault((match.kind, match.country), {})[place] = figure
    for figures in (figures for figures in peers.values() if len(figures) > 1):
        leader = max(figures.values(), key=lambda figure: figure.estimate().estimate or 0)
        for place, figure in figures.items():
            lead = mean(leader.values - figure.values, np.minimum(leader.weights, figure.weights))
            nearest[place] = lead.low is not None and lead.low <= 0
    return nearest & beats_chance(leanings, np.array([match.means for match in matches]))


def _not_zero(divisors: Floats) -> Floats:
    return np.where(divisors > 0, divisors, 1)
