"""Lets other packages add a section to reports and leaderboards.

A package subclasses `ExtraSection`, and names the class in its `probvaa.sections` entry points.
The toolkit adds its sections in this way, so that the core need not import it.
"""

from collections.abc import Callable, Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from probvaa._util.extras import load_class
from probvaa.reporting.document import Section
from probvaa.scoring.result import Result


class ExtraSection:
    """Override the methods for the pages that the section is on. None leaves it out."""

    before = "limits"
    """The id of the built-in section that it goes before. Any other id puts it last."""

    def in_report(self, result: Result) -> Section | None:
        return None

    def row_data(self, result: Result) -> Any:
        """Return what `in_leaderboard` needs from one run. It is cached, so it must fit in JSON."""
        return None

    def in_leaderboard(self, rows: Mapping[str, Any], reference: Result) -> Section | None:
        """`rows` has each run's `row_data` by name, in the table's order, where there is any.

        `reference` is one of the runs. All of them share its questionnaire and settings.
        """
        return None


def extra_sections() -> dict[str, ExtraSection]:
    """Return the installed sections, by the names of their entry points."""
    base_name = f"{__name__}.ExtraSection"
    return {point.name: load_class(point, ExtraSection, base_name)() for point in _installed()}


@cache
def installed_versions() -> list[str]:
    """Return each installed section with its package's version, for a cache's key."""
    return [f"{p.name} = {p.value} {p.dist.version if p.dist else ''}" for p in _installed()]


def with_extra_sections(
    built_in: Mapping[str, Section | None], make: Callable[[str, ExtraSection], Section | None]
) -> list[Section]:
    """Return a page's sections in order. `built_in` is by id, with None for those left out."""
    places: dict[str, list[Section | None]] = {id_: [] for id_ in built_in}
    last: list[Section | None] = []
    for name, extra in extra_sections().items():
        places.get(extra.before, last).append(make(name, extra))
    ordered = [section for id_, extras in places.items() for section in (*extras, built_in[id_])]
    return [section for section in [*ordered, *last] if section]


@cache
def _installed() -> list[EntryPoint]:
    return sorted(entry_points(group="probvaa.sections"), key=lambda point: point.name)
