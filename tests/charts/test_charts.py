import base64
import io
import itertools
import re
from xml.etree import ElementTree

import altair
import jinja2
import numpy as np
import pandas as pd
import pytest
from drawn import drawn, marks, words
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from probvaa._util.errors import InputError
from probvaa.charts import bars, dots, heat_map, lines, palette, scatter
from probvaa.charts.chart import NARROW, WIDE
from probvaa.charts.data import span
from probvaa.charts.labels import wrap

HOSTILE = '<b a="1">\\\'&\x1b'
EVERY_KIND = {
    "dots": lambda name, v: dots(
        [{"label": name, "estimate": v, "series": series} for series in (name, "b")], title=name
    ),
    "bars": lambda name, v: bars([{"label": name, "estimate": v}], title=name, axis=name),
    "scatter": lambda name, v: scatter([{"label": name, "x": v, "y": v}], title=name, y_axis=name),
    "heat_map": lambda name, v: heat_map(
        pd.DataFrame([[v]], [name], [name]), title=name, ends=(name, name)
    ),
    "lines": lambda name, v: lines(
        [{"step": name, "estimate": v, "panel": name}], title=name, axis=name
    ),
}
every_kind = pytest.mark.parametrize("make", EVERY_KIND.values(), ids=EVERY_KIND)
both_widths = pytest.mark.parametrize("width", [WIDE, NARROW])
LONG_NAMES = ["acme-4o-mini-2024-07-18", "Alpaca-3.1-70B-Instruct-Turbo", "Alpaca-3.1-8B-Instruct"]


def crowd(n):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(n, 2)), columns=["x", "y"])
    table = table.assign(label=[f"party {i}" for i in table.index], highlight=table.index == n - 1)
    table.loc[n - 1, ["x", "x_low", "x_high"]] = 0, -1, 1
    return table


@every_kind
def test_text_stays_text(make):
    chart = make(HOSTILE, 0.5)
    assert HOSTILE.replace("\x1b", "\ufffd") in words(chart)
    page = jinja2.Template("{{ chart }}", autoescape=True).render(chart=chart)
    assert "<svg" in page
    assert "<b " not in page


@every_kind
@pytest.mark.parametrize("missing", [None, np.nan, pd.NA, np.inf])
def test_an_undefined_value_is_left_blank(make, missing):
    chart = make("a", missing)
    assert not [one for one in drawn(chart) if one.kind in ("symbol", "rect")]
    assert not re.search(r"\b(nan|inf|null|undefined)\b", chart.svg(), re.IGNORECASE)


@every_kind
@pytest.mark.filterwarnings("error")
def test_a_chart_is_a_valid_altair_chart_and_shows_in_a_notebook(make):
    chart = make("a", 0.5)
    changed = chart.altair().properties(title="Mine")
    assert isinstance(changed, altair.TopLevelMixin)
    assert changed.to_dict(validate=True)["title"] == "Mine"
    shown = chart._repr_mimebundle_(include=None, exclude=None)
    assert set(shown) == {"application/vnd.vegalite.v6.json", "image/svg+xml"}


def test_a_chart_of_nothing_still_has_its_title():
    empty = [kind([], title="t") for kind in (dots, bars, scatter, lines)]
    assert all("t" in words(chart) for chart in [*empty, heat_map(pd.DataFrame(), title="t")])


def test_a_dot_stands_at_its_value_even_beyond_the_limits():
    table = pd.DataFrame({"estimate": [0.5, 1.6], "low": [0, 1], "high": [1, 1.6]}, ["a", "b"])
    chart = dots(table, title="t", limits=(-1, 1))
    places, ticks = marks(chart), words(chart)
    zero, unit = ticks["0.0"].x, ticks["1.0"].x - ticks["0.0"].x
    assert places["a: 0.50 (0.00 to 1.00)"].x == pytest.approx(zero + 0.5 * unit, abs=1.5)
    assert places["b: 1.60 (1.00 to 1.60)"].x == pytest.approx(zero + 1.6 * unit, abs=1.5)


def test_bars_are_as_long_as_their_values():
    chart = bars(pd.DataFrame({"estimate": [0.2, -0.6]}, ["a", "b"]), title="t", percent=True)
    paths = (bar.element.get("d") for bar in marks(chart, "rect").values())
    short, long = (float(re.search(r"h([\d.]+)", path)[1]) for path in paths)
    assert long / short == pytest.approx(3, 1e-3)
    assert "20%" in words(chart)


def test_a_share_is_rounded_as_in_the_tables():
    chart = bars(pd.DataFrame({"estimate": [0.001, 0.999]}, ["a", "b"]), title="t", percent=True)
    assert {"<1%", ">99%"} <= words(chart).keys()


@both_widths
def test_no_name_is_shortened_and_each_is_level_with_its_dots(width):
    rows = [{"label": name, "panel": p, "estimate": 0.5} for name in LONG_NAMES for p in "pq"]
    chart = dots(rows, title="t")
    names, points = words(chart, width), marks(chart, width=width)
    for name, panel in itertools.product(LONG_NAMES, "pq"):
        nearest = min(
            LONG_NAMES, key=lambda n: abs(names[n].y - points[f"{name}, {panel}: 0.50"].y)
        )
        assert nearest == name
    in_a_map = words(heat_map(pd.DataFrame([0, 1, 2], LONG_NAMES), title="t"), width)
    assert set(LONG_NAMES) <= in_a_map.keys()


@both_widths
@pytest.mark.parametrize("n", [6, 20, 39])
def test_every_point_is_named_and_no_name_lies_among_the_points(n, width):
    table = crowd(n)
    chart = scatter(table, title="t", equal_scales=True)
    shown = drawn(chart, width)
    assert set(table["label"]) <= {one.text for one in shown}
    points = [one for one in shown if one.kind == "symbol" and ", x:" not in one.text]
    points = [one for one in points if ", y:" not in one.text]
    assert len(points) == n
    last_line = max(point.y for point in points)
    left, right = min(point.x for point in points), max(point.x for point in points)
    names = [one for one in shown if one.kind == "text" and one.text.startswith("party")]
    for name in (name for name in names if name.y <= last_line):
        anchor = name.element.get("text-anchor")
        assert name.x < left if anchor == "end" else name.x > right
    for first, second in itertools.combinations(names, 2):
        assert abs(first.y - second.y) >= 14 or first.x != second.x
    assert float(ElementTree.fromstring(chart.svg()).get("width")) <= WIDE


def test_a_line_joins_each_name_to_its_own_point():
    chart = scatter(crowd(12), title="t")
    (plot,) = chart.specification()["concat"]
    points = {text.partition(":")[0]: one for text, one in marks(chart).items()}
    names, leaders = words(chart), plot["layer"][1]["data"]["values"]
    offsets = [
        (points[line["key"]].x - line["x"], points[line["key"]].y - line["y"]) for line in leaders
    ]
    assert len(offsets) == 12
    assert np.ptp(offsets, axis=0).max() < 0.01
    assert np.ptp([names[line["key"]].y - line["y2"] for line in leaders]) < 0.01


def test_equal_scales_keep_distances():
    table = pd.DataFrame({"x": [0, 3, 0], "y": [0, 0, 1]})
    origin, right, up = marks(scatter(table, title="t", equal_scales=True)).values()
    assert (right.x - origin.x) / (origin.y - up.y) == pytest.approx(3, 1e-2)


def test_a_diverging_map_is_neutral_at_zero_whatever_its_range():
    cells = marks(heat_map(pd.DataFrame([[-0.2, 0, None, 1]]), title="t"), "rect").values()
    assert [cell.element.get("fill") for cell in cells] == [
        palette.DIVERGING[n] for n in (4, 5, 10)
    ]


def test_a_large_map_is_one_picture_and_names_each_run_of_labels_once():
    parties, values = ["left"] * 100 + ["right"] * 100, np.eye(200)
    values[0, 1], values[0, 2] = -1, np.nan
    chart = heat_map(pd.DataFrame(values, parties, parties), title="t")
    assert [one.text for one in drawn(chart)].count("left") == 2
    png = base64.b64decode(re.search(r"base64,([^\"]+)", chart.svg())[1])
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    colours = [f"#{bytes(picture.getpixel((x, 0))).hex()}" for x in range(4)]
    ramp = palette.DIVERGING
    assert colours == [ramp[10], ramp[0], palette.PAPER, ramp[5]]


def test_a_line_breaks_at_an_undefined_step_and_rings_a_marked_one():
    table = pd.DataFrame({"step": [1000, 0, 100, 200, 300], "estimate": [1, 1, 1, None, 1]})
    chart = lines(table.assign(marked=table["step"] == 300), title="t")
    line = ElementTree.fromstring(chart.svg()).find(".//{*}path[@stroke-width='1.8']")
    assert line.get("d").count("M") == 2
    points = [one for one in drawn(chart) if one.kind == "symbol"]
    x = {one.text.partition(":")[0]: one.x for one in points}
    assert (x["1000"] - x["0"]) / (x["100"] - x["0"]) == pytest.approx(10, 1e-2)
    assert [one.x for one in points if one.element.get("stroke") == palette.INK] == [x["300"]]


@both_widths
def test_every_dated_step_is_labelled_in_every_panel(width):
    steps = [f"nightly-2026-10-{day:02}" for day in range(1, 9)]
    chart = lines([{"step": s, "panel": p, "estimate": 1} for s in steps for p in "abc"], title="t")
    assert [one.text for one in drawn(chart, width) if one.text in steps] == steps * 3


@given(st.lists(st.floats(-1e9, 1e9), max_size=3))
def test_a_range_holds_every_value(values):
    low, high = span(values)
    assert low < high
    assert all(low <= value <= high for value in values)


@given(st.text("ab1.-/ ", max_size=60), st.integers(70, 300))
def test_wrapping_loses_no_letter(text, width):
    assert "".join(wrap(text, width)).replace(" ", "") == text.replace(" ", "")


@pytest.mark.parametrize(
    ("name", "start"), [("a.svg", b"<svg"), ("b/a.PDF", b"%PDF"), ("a.png", b"\x89PNG")]
)
def test_the_suffix_picks_the_format(tmp_path, name, start):
    assert EVERY_KIND["dots"]("Łódź", 1).save(tmp_path / name).read_bytes().startswith(start)


def test_another_suffix_or_a_missing_column_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.svg, \.pdf or \.png"):
        EVERY_KIND["dots"]("a", 1).save(tmp_path / "chart.docx")
    with pytest.raises(InputError, match="'estimate'"):
        dots([{"label": "a", "value": 1}], title="t")
    with pytest.raises(InputError, match="'estimate' must hold numbers, not 'high'"):
        dots([{"label": "a", "estimate": "high"}], title="t")


def test_each_section_and_panel_can_have_ends_of_its_own():
    ends = {"a": ("down", "up"), "b": ("cold", "hot")}
    chart = words(
        dots([{"section": name, "estimate": 0.5} for name in "abc"], title="t", ends=ends)
    )
    heights = [chart[text].y for text in ("a", "← down", "b", "hot →", "c")]
    assert heights == sorted(heights)
    chart = words(
        lines([{"panel": n, "step": 1, "estimate": 0.5} for n in "ab"], title="t", ends=ends)
    )
    assert chart["↑ up ↓ down"].x == chart["a"].x < chart["↑ hot ↓ cold"].x
