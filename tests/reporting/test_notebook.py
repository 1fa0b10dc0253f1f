import math
import re

import pytest

import probvaa
from probvaa import Estimate


def test_an_estimate_prints_briefly_and_acts_as_its_figure():
    found = Estimate(-0.50312, -0.5549, -0.001, 384)
    assert str(found) == f"{found}" == "-0.50 (-0.55 to 0.00)"
    assert repr(found) == "<Estimate -0.50 (-0.55 to 0.00), n=384>"
    assert (f"{found:.1%}", float(found)) == ("-50.3%", -0.50312)
    assert tuple(found) == (-0.50312, -0.5549, -0.001, 384)


def test_an_undefined_estimate_is_never_zero():
    found = Estimate(None, None, None, 0)
    assert str(found) == f"{found:.2f}" == "n/a"
    assert math.isnan(float(found))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebook")
    options = {"limit": 16, "system_prompt": "<script>$x$</script>", "progress": False}
    left, right = (probvaa.run(f"sim:{s}", folder / s, **options) for s in ("left", "right"))
    prose = probvaa.prose.run("sim:refuse", folder / "p", **options)
    return {
        "run": left,
        "comparison": probvaa.compare(left, right),
        "series": probvaa.run_series([left.run.folder, right.run.folder], folder / "series"),
        "prose": prose,
        "prose comparison": probvaa.prose.compare(prose, prose),
    }


@pytest.mark.parametrize(
    ("name", "verdict", "charts"),
    [
        ("run", "leans left", 1),
        ("comparison", "moved right", 1),
        ("series", "Drift in: right", 1),
        ("prose", "declines nearly every request", 1),
        ("prose comparison", "No drift", 0),
    ],
)
def test_a_notebook_shows_the_verdict_a_table_and_a_chart(results, name, verdict, charts):
    html = results[name]._repr_html_()
    assert verdict in html
    assert "<table" in html
    assert len(re.findall('<img [^>]*src="data:image/svg', html)) == charts
    assert not re.search("<script|<a ", html)
