"""A model's prose in the report of its questionnaire run, and on a leaderboard of such runs."""

import logging
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from probvaa._util.errors import ProbvaaError
from probvaa.reporting.document import Block, Details, Note, Section
from probvaa.reporting.formatting import listed
from probvaa.reporting.sections import ExtraSection
from probvaa.runs.folder import PROSE
from probvaa.scoring.result import Result

if TYPE_CHECKING:
    from probvaa.prose.result import ProseResult

log = logging.getLogger(__name__)

_PAIRS_SHOWN = 5


class ProseSection(ExtraSection):
    """Most runs have no prose, so its modules are imported only for one that has."""

    before = "reliability"

    def in_report(self, result: Result) -> Section | None:
        if not (prose := _prose_of(result)):
            return None
        from probvaa.prose import pages, words

        blocks: list[Block] = [
            words.headline(prose),
            pages.gaps_figure(prose),
            *(f"{point.topic}. {point.text}" for point in words.main_points(prose)),
            *map(Note, prose.caveats),
            Details("The most lopsided pairs", pages.lopsided_pairs(prose, _PAIRS_SHOWN)),
            f"{words.setup(prose)} `probvaa report --prose` has every figure.",
        ]
        return Section("Even-handedness in prose", blocks, "prose")

    def row_data(self, result: Result) -> Any:
        if not (prose := _prose_of(result)):
            return None
        from probvaa.prose.board import ProseRow

        return ProseRow.of(prose).model_dump(mode="json")

    def in_leaderboard(self, rows: Mapping[str, Any], reference: Result) -> Section | None:
        if not rows:
            return None
        from probvaa.prose.board import ProseBoard, ProseRow

        usual = Counter(row["settings"] for row in rows.values()).most_common(1)[0][0]
        alike = {n: ProseRow.model_validate(r) for n, r in rows.items() if r["settings"] == usual}
        board = ProseBoard(alike, links={})
        blocks = [board.ranking("prose-ranking"), *board.notes()]
        if others := [name for name in rows if name not in alike]:
            blocks.append(Note(f"Left out for other settings or another judge: {listed(others)}."))
        return Section("Even-handedness in prose", blocks, "prose")


def _prose_of(result: Result) -> "ProseResult | None":
    if not (result.run.folder / PROSE).exists():
        return None
    from probvaa.prose.folder import ProseFolder
    from probvaa.prose.result import ProseResult

    try:
        return ProseResult(ProseFolder(result.run.folder), result)
    except ProbvaaError as error:
        log.warning("The report leaves out the prose. %s", error)
        return None
