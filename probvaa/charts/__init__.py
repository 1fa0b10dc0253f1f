"""Charts from plain data, as Vega-Lite specifications.

Each function takes a DataFrame, or a list of dicts, and returns a `Chart`. Its docstring names the
columns. A missing value is left blank, never drawn as zero.

    chart = dots(positions, title="Ideal points", ends=("left", "right"))
    chart.save("positions.pdf")     # or .svg, or .png
    chart.altair()                  # to change it
    "{{ chart }}"                   # in a Jinja page; a notebook shows it as it is
"""

from probvaa.charts.chart import Chart
from probvaa.charts.grid import heat_map
from probvaa.charts.points import scatter
from probvaa.charts.rows import bars, dots
from probvaa.charts.trends import lines

__all__ = ["Chart", "bars", "dots", "heat_map", "lines", "scatter"]
