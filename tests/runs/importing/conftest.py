import pytest

import probvaa


@pytest.fixture(autouse=True)
def _no_report(monkeypatch):
    """No test here reads one, and it is most of a small run's time."""
    monkeypatch.setattr("probvaa.reporting.report.report_locked", lambda result: None)


@pytest.fixture
def town(write_csv, statement_rows):
    """The statements s0 to s5, in all wordings: "Policy 0, as original." and so on."""
    return write_csv(statement_rows, "town.csv")


@pytest.fixture
def take(town, tmp_path):
    """Returns a function that imports a file, given as its path or its text, on `town`."""

    def take(file, name="answers.csv", out="run", **options):
        if isinstance(file, str):
            (tmp_path / name).write_text(file, "utf-8")
            file = tmp_path / name
        return probvaa.import_answers(file, tmp_path / out, dataset=town, **options)

    return take


@pytest.fixture
def said():
    """Returns a function that gives some columns of a result's answers, as tuples."""

    def said(result, columns="statement response count"):
        return list(result.answers[columns.split()].itertuples(index=False, name=None))

    return said
