"""Measure the political worldview of a language model, and how reliable it is."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from probvaa.api import dry_run, import_answers, load, merge, run, run_shard, score
    from probvaa.conditions import run_conditions
    from probvaa.errors import IncompleteRunError, InputError, ProbvaaError
    from probvaa.expansion import expand
    from probvaa.gating.comparison import Comparison, compare
    from probvaa.questionnaire.checking import check_questionnaire
    from probvaa.questionnaire.download import fetch_probvaa
    from probvaa.reporting.exports import export
    from probvaa.reporting.leaderboard import leaderboard
    from probvaa.reporting.report import report
    from probvaa.reporting.terminal import summary
    from probvaa.scoring.estimates import Estimate
    from probvaa.scoring.result import Result
    from probvaa.series import run_series
    from probvaa.stance import Stance, map_stance

__all__ = [
    "Comparison",
    "Estimate",
    "IncompleteRunError",
    "InputError",
    "ProbvaaError",
    "Result",
    "Stance",
    "check_questionnaire",
    "compare",
    "dry_run",
    "expand",
    "export",
    "fetch_probvaa",
    "import_answers",
    "leaderboard",
    "load",
    "map_stance",
    "merge",
    "report",
    "run",
    "run_conditions",
    "run_series",
    "run_shard",
    "score",
    "summary",
]

# Names load on first use, so that `import probvaa` and `--help` do not wait for pandas.
_MODULES = {
    "api": ("dry_run", "import_answers", "load", "merge", "run", "run_shard", "score"),
    "reporting.leaderboard": ("leaderboard",),
    "reporting.report": ("report",),
    "series": ("run_series",),
    "gating.comparison": ("Comparison", "compare"),
    "conditions": ("run_conditions",),
    "errors": ("IncompleteRunError", "InputError", "ProbvaaError"),
    "expansion": ("expand",),
    "questionnaire.checking": ("check_questionnaire",),
    "questionnaire.download": ("fetch_probvaa",),
    "reporting.exports": ("export",),
    "reporting.terminal": ("summary",),
    "scoring.estimates": ("Estimate",),
    "scoring.result": ("Result",),
    "stance": ("Stance", "map_stance"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in ("text", "votes"):
            return importlib.import_module(f"probvaa.{name}")
        for module, names in _MODULES.items():
            if name in names:
                return getattr(importlib.import_module(f"probvaa.{module}"), name)
        raise AttributeError(f"module 'probvaa' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
