"""The share of statements whose leaning reversed, which finds flips that cancel on every scale."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from probvaa.gating.paired import Change, Pairs
from probvaa.scoring.estimates import Floats, share

REVERSED_SHARE = "reversed_share"

_FIRM = 0.25
# A reversal spans four standard errors, which is 0.00006 by the normal curve. The rest is margin,
# as counts are not normal.
_BY_CHANCE = 0.001


def reversed_share(pairs: Pairs) -> Change[float]:
    """Return the share of statements that lean firmly one way, and then firmly the other."""
    before, after = pairs.leanings
    firm = np.minimum(abs(before), abs(after)) > np.maximum(_FIRM, 2 * np.sqrt(pairs.variances))
    turned = firm & (before * after < 0)
    estimate, low, high = (figure or 0.0 for figure in share(turned.astype(float))[:3])
    n = len(turned)
    error = float(np.sqrt(estimate * (1 - estimate) / n))
    p = float(chance_of(turned.sum(), n))
    # Clopper-Pearson's interval treats the statements as a sample already, so it serves as both.
    return Change(0.0, estimate, estimate, low, high, error, p, n, low, high)


def chance_of(reversals: ArrayLike, statements: int) -> Floats:
    """Return the most that the chance of so many reversals can be, if nothing changed."""
    return np.asarray(special.bdtrc(np.subtract(reversals, 1), statements, _BY_CHANCE))
