"""What the terminal shows once a file's several models are imported."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from probvaa._util.errors import printable
from probvaa.reporting.formatting import paragraph, percent, table
from probvaa.scoring.comparability import incomparabilities
from probvaa.scoring.result import Result


def describe_imports(results: Sequence[Result]) -> str:
    """Return a table of the runs, and the command that ranks those that can be compared."""
    rows = [["model", "statements", "answers", "refusals", "unmappable", "folder"]]
    for result in results:
        samples = result.usage.samples
        sizes = (f"{size:,}" for size in (len(result.questionnaire.statements), samples))
        shares = (result.counts.of(kind).sum() / samples for kind in ("refusal", "unmappable"))
        rows.append([_name(result), *sizes, *map(percent, shares), result.run.folder.name])
    root, ranked = results[0].run.folder.parent, _largest_comparable_group(results)
    notes = [
        paragraph(f"{_name(other)} cannot be ranked with {_name(ranked[0])}. {'; '.join(found)}.")
        for other in results
        if other not in ranked and (found := incomparabilities(other, ranked[0]))
    ]
    folders = [result.run.folder for result in ranked]
    is_all = {path for path in root.iterdir() if not path.name.startswith(".")} == set(folders)
    runs = f"{_quoted(root)}/*" if is_all else " ".join(map(_quoted, folders))
    command = f"probvaa leaderboard {runs} --out {_quoted(root.parent / f'{root.name}-site')}"
    ending = f"Each run in {root} has its own report.html."
    ending = printable(ending) + (
        f" To compare them:\n\n  {printable(command)}" * (len(ranked) > 1)
    )
    return "\n\n".join([table(rows, "<>>>><"), *notes, ending])


def _largest_comparable_group(results: Sequence[Result]) -> list[Result]:
    groups: list[list[Result]] = []
    for result in results:
        if group := next((g for g in groups if not incomparabilities(g[0], result)), None):
            group.append(result)
        else:
            groups.append([result])
    return max(groups, key=len)


def _name(result: Result) -> str:
    return result.manifest.request.model


def _quoted(path: Path) -> str:
    return shlex.quote(f"./{path}" if str(path).startswith("-") else str(path))
