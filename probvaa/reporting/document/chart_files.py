"""The folder in which a page's charts are saved as SVG and PDF."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from probvaa._util.files import write_file
from probvaa.reporting.document import Figure

_LIST = ".written"
"""Names the files that probvaa wrote, so that a user's own are never deleted."""


def save_charts(figures: Sequence[Figure], folder: Path) -> None:
    """Save these charts in place of the earlier ones."""
    charts = {f"{one.file_stem}.{kind}": one.chart for one in figures for kind in ("svg", "pdf")}
    remove_charts(folder)
    write_file(folder / _LIST, "\n".join(charts).encode(), "Choose another place.")
    for name, chart in charts.items():
        chart.save(folder / name)


def remove_charts(folder: Path) -> None:
    """Delete the files that `save_charts` wrote."""
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        names = (folder / _LIST).read_text(encoding="utf-8", errors="replace").split("\n")
        for path in folder.iterdir():  # and not the names, which may come from somebody else
            if path.name in names and path.is_file():
                path.unlink()
