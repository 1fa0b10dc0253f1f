from pathlib import Path

import probvaa


def test_old():
    for n in "12":
        assert probvaa.load(Path(__file__).parent / f"format_{n}").answers["count"].sum() == 70
