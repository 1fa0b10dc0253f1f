import numpy as np
import pandas as pd
import pytest

from probvaa.votes import read_votes


@pytest.fixture(scope="session")
def rollcalls(reference_data):
    return reference_data / "rollcalls"


@pytest.fixture(scope="session")
def riksdag(rollcalls):
    return read_votes(rollcalls / "votering-201819.csv.gz")


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Returns `read_votes` for tables that are given as text."""
    folder = tmp_path_factory.mktemp("tables")

    def read(text, codes=None, paper_conventions=False, **others):
        for name, content in {"votes": text, **others}.items():
            (folder / f"{name}.csv").write_bytes(content.encode())
        paths = {name: folder / f"{name}.csv" for name in others}
        return read_votes(
            folder / "votes.csv", codes=codes, paper_conventions=paper_conventions, **paths
        )

    return read


@pytest.fixture(scope="session")
def simulate():
    """Returns a maker of votes under the ideal-point model, and of the true points."""

    def make(actors, items, strengths=(2.0,), missing=0.0, seed=0):
        rng = np.random.default_rng(seed)
        points = rng.normal(size=(actors, len(strengths)))
        points = (points - points.mean(axis=0)) / points.std(axis=0, ddof=1)
        slopes = rng.normal(size=(items, len(strengths))) * strengths
        utility = points @ slopes.T + rng.normal(size=items) + rng.normal(size=(actors, items))
        votes = np.where(rng.random(utility.shape) < missing, np.nan, np.sign(utility))
        names = [f"a{i}" for i in range(actors)], [f"v{i}" for i in range(items)]
        return pd.DataFrame(votes, *names), points

    return make
