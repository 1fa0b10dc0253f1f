import itertools
import math

import numpy as np
import pytest

from probvaa.charts.palette import DARK, DIVERGING, INK, MUTED, PAPER, SEQUENTIAL, SERIES, SHAPES

# On linear RGB, at full severity: Machado, Oliveira and Fernandes (2009).
VISIONS = {
    "typical": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


@pytest.fixture(params=itertools.product(VISIONS, ["light", "dark"]), ids="-".join)
def seen(request):
    """Returns a function that gives a colour in CIELAB, as this reader sees it."""
    vision, scheme = request.param

    def lab(colour):
        rgb = (
            np.array(list(bytes.fromhex((DARK[colour] if scheme == "dark" else colour)[1:]))) / 255
        )
        linear = np.clip(np.dot(VISIONS[vision], rgb**2.2), 0, 1)
        x, y, z = np.cbrt(TO_XYZ @ linear / TO_XYZ.sum(axis=1))
        return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])

    return lab


def test_the_colours_stay_apart_under_colour_blindness(seen):
    def distance(a, b):
        return np.linalg.norm(seen(a) - seen(b))

    assert min(itertools.starmap(distance, itertools.combinations(SERIES, 2))) > 10
    assert min(distance(DIVERGING[n], DIVERGING[-1 - n]) for n in range(4)) > 15
    for ramp in (SEQUENTIAL, DIVERGING[5:], DIVERGING[:6]):
        steps = np.diff([seen(colour)[0] for colour in ramp])
        assert (steps > 0).all() or (steps < 0).all()


def test_fifty_series_all_look_different():
    assert math.lcm(len(set(SERIES)), len(set(SHAPES))) >= 50


@pytest.mark.parametrize("scheme", [{}, DARK], ids=["light", "dark"])
def test_all_text_has_a_contrast_of_four_and_a_half(scheme):
    def luminance(colour):  # as WCAG 2 defines it
        rgb = np.array(list(bytes.fromhex(scheme.get(colour, colour)[1:]))) / 255
        return TO_XYZ[1] @ np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)

    for pair in [(MUTED, PAPER), *((INK, cell) for cell in (PAPER, *DIVERGING, *SEQUENTIAL))]:
        darker, lighter = sorted(map(luminance, pair))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair
