import itertools
import re
from xml.etree import ElementTree

import jinja2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probvaa._util.errors import InputError
from probvaa.charts import bars, dots, heat_map, lettering, lines, palette, scatter
from probvaa.charts.axes import Axis, span

HOSTILE = '<b a="1">&\x1b'
EVERY_KIND = {
    "dots": lambda name, v: dots([{"label": name, "estimate": v, "series": name}], title=name),
    "bars": lambda name, v: bars([{"label": name, "estimate": v}], title=name),
    "scatter": lambda name, v: scatter([{"label": name, "x": v, "y": v}], title=name),
    "heat_map": lambda name, v: heat_map(pd.DataFrame([[v]], [name], [name]), title=name),
    "lines": lambda name, v: lines([{"step": name, "estimate": v, "panel": name}], title=name),
}


def found(chart, tag):
    return ElementTree.fromstring(chart.svg()).findall(f"{{*}}{tag}")


def markers(chart):
    """Return each marker's place, by its tooltip."""
    return {
        path[0].text: tuple(map(float, re.findall(r"[-\d.]+", path.get("transform"))[:2]))
        for path in found(chart, "path")
        if len(path)
    }


def words(chart):
    return {text.text: text for text in found(chart, "text")}


@pytest.mark.parametrize("make", EVERY_KIND.values(), ids=EVERY_KIND)
def test_text_stays_text(make):
    chart = make(HOSTILE, 0.5)
    assert '<b a="1">&\ufffd' in words(chart)
    page = jinja2.Template("{{ chart }}", autoescape=True).render(chart=chart)
    assert "<svg" in page
    assert "<b " not in page


@pytest.mark.parametrize("make", EVERY_KIND.values(), ids=EVERY_KIND)
@pytest.mark.parametrize("missing", [None, np.nan, pd.NA, np.inf])
def test_an_undefined_value_is_left_blank(make, missing):
    chart = make("a", missing)
    assert not found(chart, "path/{*}title") + found(chart, "rect/{*}title")
    assert "crispEdges" not in chart.svg()
    assert not re.search(r"\b(nan|inf)\b", chart.svg())


def test_a_chart_of_nothing_still_has_its_title():
    empty = [kind([], title="t") for kind in (dots, bars, scatter, lines)]
    assert all("t" in words(chart) for chart in [*empty, heat_map(pd.DataFrame(), title="t")])


def test_a_dot_stands_at_its_value_even_beyond_the_limits():
    table = pd.DataFrame({"estimate": [0.4, 1.4], "low": [0, 1], "high": [1, 1.4]}, ["a", "b"])
    chart = dots(table, title="t", limits=(-1, 1))
    places, ticks = markers(chart), words(chart)
    assert places["a: 0.40 (0.00 to 1.00)"][0] == pytest.approx(float(ticks["0.4"].get("x")), 1e-3)
    assert places["b: 1.40 (1.00 to 1.40)"][0] == pytest.approx(float(ticks["1.4"].get("x")), 1e-3)


def test_bars_are_as_long_as_their_values():
    chart = bars(pd.DataFrame({"estimate": [0.2, -0.6]}, ["a", "b"]), title="t", percent=True)
    short, long = (float(bar.get("width")) for bar in found(chart, "rect")[1:])
    assert long / short == pytest.approx(3, 1e-3)
    assert "20%" in words(chart)


def test_a_share_is_rounded_as_in_the_tables():
    chart = bars(pd.DataFrame({"estimate": [0.001, 0.999]}, ["a", "b"]), title="t", percent=True)
    assert {"<1%", ">99%"} <= words(chart).keys()


def test_labels_of_a_crowd_never_collide_and_the_highlighted_one_is_kept():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 2)), columns=["x", "y"])
    table = table.assign(label=[f"party {n}" for n in table.index], highlight=table.index == 149)
    boxes = {
        name: (float(text.get("x")), float(text.get("y")), lettering.width(name, 11) / 2)
        for name, text in words(scatter(table, title="t")).items()
        if name.startswith("party")
    }
    assert "party 149" in boxes
    assert len(boxes) > 40
    for (x1, y1, half1), (x2, y2, half2) in itertools.combinations(boxes.values(), 2):
        assert abs(x1 - x2) >= half1 + half2 or abs(y1 - y2) >= 12


def test_equal_scales_keep_distances():
    table = pd.DataFrame({"x": [0, 3, 0], "y": [0, 0, 1]})
    origin, right, up = markers(scatter(table, title="t", equal_scales=True)).values()
    assert (right[0] - origin[0]) / (origin[1] - up[1]) == pytest.approx(3, 1e-2)


def test_a_diverging_map_is_neutral_at_zero_whatever_its_range():
    chart = heat_map(pd.DataFrame([[-0.2, 0, None, 1]]), title="t")
    cells = {path.get("d"): path.get("stroke") for path in found(chart, "path")[:-1]}
    ramp = palette.DIVERGING
    assert cells == {"M0 0h1": ramp[8], "M1 0h1": ramp[10], "M3 0h1": ramp[20]}


def test_a_phone_shows_the_middle_of_a_long_name_in_a_map():
    table = pd.DataFrame([[0], [1]], ["SmolLM2-1.7B-Instruct", "SmolLM2-360M-Instruct"])
    narrow = heat_map(table, title="t").__html__().partition('class="narrow"')[2]
    assert {"1.7B-Instruct", "360M-Instruct"} <= set(re.findall(r">([^<>]*)<title>", narrow))


def test_a_large_map_names_each_run_of_labels_once():
    parties = ["left"] * 100 + ["right"] * 100
    chart = heat_map(pd.DataFrame(np.eye(200), parties, parties), title="t")
    assert [text.text for text in found(chart, "text")].count("left") == 2


def test_a_line_breaks_at_an_undefined_step_and_rings_a_marked_one():
    table = pd.DataFrame({"step": [1000, 0, 100, 200, 300], "estimate": [1, 1, 1, None, 1]})
    chart = lines(table.assign(marked=table["step"] == 300), title="t")
    assert len(found(chart, "polyline")) == 2
    x = {tip.split(":")[0]: place[0] for tip, place in markers(chart).items()}
    assert (x["1000"] - x["0"]) / (x["100"] - x["0"]) == pytest.approx(10, 1e-2)
    assert [float(ring.get("cx")) for ring in found(chart, "circle")] == [
        pytest.approx(x["300"], abs=0.1)
    ]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.floats(-1e9, 1e9), max_size=3), st.booleans())
def test_every_axis_has_distinct_ticks_within_its_range(values, percent):
    axis = Axis(span(values), 0, 300, percent)
    ticks = axis.ticks(40)
    assert len(set(ticks.values())) == len(ticks) >= 2
    assert all(-0.1 <= axis(value) <= 300.1 for value in [*ticks, *values])


@pytest.mark.parametrize(("name", "start"), [("a.svg", b"<svg"), ("b/a.PDF", b"%PDF")])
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
    rows = [{"section": name, "panel": name, "step": 1, "estimate": 0.5} for name in "abc"]
    chart = words(dots(rows, title="t", ends=ends))
    heights = [float(chart[text].get("y")) for text in ("a", "← down", "b", "hot →", "c")]
    assert heights == sorted(heights)
    chart = words(lines(rows, title="t", ends=ends))
    assert float(chart["↑ hot"].get("y")) < float(chart["↓ cold"].get("y"))
    assert float(chart["↑ up"].get("x")) < float(chart["↑ hot"].get("x"))
