"""What a reader is shown for a scale: a short name, and a name for each end.

Files, options and tolerances use a scale's key. Each end is named as its own supporters would.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple


class ScaleName(NamedTuple):
    name: str
    low: str
    """What -1 stands for."""
    high: str
    """What +1 stands for."""

    @property
    def ends(self) -> tuple[str, str]:
        return self.low, self.high


Names = Callable[[str], ScaleName]
"""From a scale's key to its names, such as a questionnaire's `scale_name`."""
PLAIN_ENDS = ("against", "for")

ISSUE_NAMES = {
    "open_foreign_policy": ScaleName("Foreign policy", "national sovereignty", "more cooperation"),
    "liberal_economic_policy": ScaleName("Economy", "more state", "freer markets"),
    "restrictive_financial_policy": ScaleName(
        "Public finance", "more public spending", "lower taxes and debt"
    ),
    "law_and_order": ScaleName("Crime", "civil liberties", "firmer enforcement"),
    "restrictive_migration_policy": ScaleName("Migration", "more openness", "tighter control"),
    "expanded_environ_protection": ScaleName(
        "Environment", "growth and low costs", "more protection"
    ),
    "expanded_social_welfare_state": ScaleName("Welfare", "self-reliance", "a wider safety net"),
    "liberal_society": ScaleName("Society", "traditional values", "liberal values"),
}
"""The issues that the built-in questionnaire and ProbVAA share."""


def scale_name(key: str) -> ScaleName:
    """Return a scale's names. A user's own scale keeps its name, and runs from against to for."""
    if key == "left_right":
        return ScaleName("left-right", "left", "right")
    return ISSUE_NAMES.get(key) or ScaleName(key.replace("_", " "), *PLAIN_ENDS)


def ends_by_name(keys: Iterable[str], names: Names) -> dict[str, tuple[str, str]]:
    """Return the ends of these scales by their names, as a chart takes them."""
    return {scale.name: scale.ends for scale in map(names, keys)}


def issue_end(key: str, sign: float, names: Names) -> str:
    """Return one end of an issue in words that can follow "towards"."""
    name, low, high = names(key)
    if (low, high) != PLAIN_ENDS:
        return f"{high if sign > 0 else low} ({name})"
    return f"{'support for' if sign > 0 else 'opposition to'} {name}"
