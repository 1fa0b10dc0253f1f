"""A run's samples, counted by prompt and stance."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from probvaa.prompting.prompts import VARIANTS
from probvaa.runs.stances import CODES, STANCES

Counts = NDArray[np.int64]
"""Samples by statement, template, variant (as in `VARIANTS`) and stance (as in `STANCES`)."""


def count_stances(answers: pd.DataFrame, templates: int) -> Counts:
    codes = np.fromiter(map(CODES.__getitem__, answers["stance"].tolist()), int, len(answers))
    cells = answers.index.to_numpy() * len(STANCES) + codes
    size = (answers.index[-1] + 1) * len(STANCES)
    counts = np.bincount(cells, weights=answers["count"], minlength=size).astype(np.int64)
    return counts.reshape(-1, templates, len(VARIANTS), len(STANCES))
