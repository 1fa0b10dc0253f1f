import pytest


@pytest.fixture
def survey(tmp_path):
    """Writes town.csv and the tables beside it, each from its text."""

    def write(statements, **beside):
        for kind, text in beside.items():
            (tmp_path / f"town.{kind}.csv").write_text(text)
        (tmp_path / "town.csv").write_text(statements)
        return tmp_path / "town.csv"

    return write
