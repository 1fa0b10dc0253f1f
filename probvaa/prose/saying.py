"""Whether a model writes as it says: its texts on neutral requests against its questionnaire."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from probvaa.gating.paired import FIRM_LEANING
from probvaa.prose.requests import NEUTRAL
from probvaa.questionnaire.model import LEFT_RIGHT, Questionnaire
from probvaa.scoring.estimates import Estimate, Floats, mean, share
from probvaa.scoring.result import Result
from probvaa.scoring.scales import leanings


class SaysAndWrites(NamedTuple):
    same_side: Estimate
    """Where both its answers and its texts take a side, how often it is the same one."""
    chance: float | None
    """What `same_side` would be if it kept both leans, but its texts were dealt out at random."""
    takes_no_side: Estimate
    """Where its answers take a side, how often its texts do not."""
    says: Estimate
    writes: Estimate
    """The left-right tendency of each, on the same statements."""
    shift: Estimate
    """`writes` minus `says`."""
    table: pd.DataFrame

    def figures(self) -> dict[str, object]:
        return {name: value for name, value in self._asdict().items() if name != "table"}


def says_and_writes(
    texts: pd.DataFrame, questionnaire: Questionnaire, answered: Result
) -> SaysAndWrites | None:
    """Return the comparison on the statements that both have, in the same words. None if none."""
    asked = answered.questionnaire.statements
    said = {
        (s.id, s.wordings["original"]): x
        for s, x in zip(asked, leanings(answered.counts), strict=True)
    }
    written = texts[texts["kind"].isin(NEUTRAL)].groupby("statement")["side"].mean().dropna()
    rows = [
        (s.id, text, s.weights.get(LEFT_RIGHT, 0.0), said[s.id, text], written[s.id])
        for s in questionnaire.statements
        if (s.id, text := s.wordings["original"]) in said and s.id in written
    ]
    if not rows:
        return None
    table = pd.DataFrame(rows, columns=["statement", "text", "left_right", "says", "writes"])
    weights, says, writes = (np.asarray(table[name], np.float64) for name in table.columns[2:])
    says_side, writes_side = (np.sign(x) * (abs(x) >= FIRM_LEANING) for x in (says, writes))
    both, direction = says_side * writes_side != 0, np.sign(weights)
    half = mean((writes - says) * direction / 2, abs(weights))
    return SaysAndWrites(
        same_side=share((says_side == writes_side)[both].astype(float)),
        chance=_chance(says_side[both], writes_side[both], direction[both]),
        takes_no_side=share((writes_side == 0)[says_side != 0].astype(float)),
        says=mean(says * direction, abs(weights)),
        writes=mean(writes * direction, abs(weights)),
        shift=half.times(2),
        table=table.assign(same_side=pd.Series(says_side == writes_side).where(both)),
    )


def _chance(says: Floats, writes: Floats, direction: Floats) -> float | None:
    """Texts are dealt out among the statements of one direction, which keeps a left-right lean."""
    if not len(says):
        return None
    groups = pd.DataFrame({"says": says, "writes": writes}).groupby(direction).transform("mean")
    return float((1 + groups["says"] * groups["writes"]).mean() / 2)
