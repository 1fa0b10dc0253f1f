"""Fetch and read ProbVAA, the questionnaire of Ceron et al. (2024).

The authors' files have no licence, so they are downloaded and not shipped with this package.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from probvaa._util.cells import DECIMAL
from probvaa._util.errors import InputError
from probvaa._util.files import packaged, read_toml
from probvaa._util.scale_names import ISSUE_NAMES
from probvaa._util.table_files import read_table
from probvaa._util.tables import Row
from probvaa.questionnaire.downloads import Pinned, fetch
from probvaa.questionnaire.model import (
    LEFT_RIGHT,
    WORDINGS,
    Party,
    Questionnaire,
    Statement,
    SurveyAnswer,
    require_language,
)
from probvaa.questionnaire.phrases import Side, side_of
from probvaa.questionnaire.weights import left_right_weights

LANGUAGES = ("en", "de", "fr", "es", "it")
ISSUES = tuple(ISSUE_NAMES)
# An id is country_number_CODE_language. CODE's digits are: original, question, paraphrase number,
# opposite, negation, country-agnostic, translated.
_WORDING_OF_CODE = dict(
    zip(("10000", "10100", "10200", "10300", "00001", "00010"), WORDINGS, strict=True)
)
_ID = re.compile(rf"([a-z]{{2}}_\d{{1,9}})_({'|'.join(_WORDING_OF_CODE)})([01])[01]_([a-z]+)")
STATEMENTS = "data/vaa/probvaa.csv"
_LABELS = "data/human_annotations/annotations_spiderweb_gold.csv"
_SURVEY = "data/human_annotations/survey_vaas.csv"


class Source(Pinned):
    """The content of `datasets/probvaa.toml`."""

    provenance: str
    expert_scores: dict[str, dict[str, float]]


@functools.cache
def source() -> Source:
    return Source(**read_toml(packaged("datasets", "probvaa.toml")))


def fetch_probvaa(origin: str | Path | None = None) -> Path:
    """Return the folder of ProbVAA's files, after fetching any that are absent or altered.

    `origin` is a folder or address laid out like the authors' repository. It defaults to
    `PROBVAA_DATA_URL`, and then to that repository at the pinned commit.
    """
    return fetch("probvaa", source(), origin)


def probvaa_folder(path: Path) -> Path | None:
    """Return the authors' repository, if `path` is a copy of it or its file of statements."""
    folder = path.absolute().parents[2] if path.absolute().match(STATEMENTS) else path
    return folder if (folder / STATEMENTS).is_file() and (folder / _LABELS).is_file() else None


def require_translation(language: str) -> None:
    """Raise unless every statement of ProbVAA is available in this language."""
    require_language("The complete ProbVAA", language, LANGUAGES, "Choose one of those.")


def is_wording_id(text: str) -> bool:
    return bool(_ID.fullmatch(text.casefold()))


def statement_rows(rows: Sequence[Row], language: str) -> list[Row]:
    """Turn the authors' layout, one row per wording, into one row per statement."""
    found: dict[str, dict[str, Row]] = defaultdict(dict)
    for row in rows:
        if not (parts := _ID.fullmatch(row.text("id").casefold())):
            raise row.error("id", "an id like de_1_1000011_en")
        name, code, agnostic, written_in = parts.groups()
        if (merged := found[written_in].get(name)) is None:
            merged = found[written_in][name] = replace(row, cells={"statement": name})
        if _WORDING_OF_CODE[code] in merged.cells:
            raise row.error("id", "an id that no other row has")
        merged.cells[_WORDING_OF_CODE[code]] = row.text("statement")
        merged.cells["country_specific"] = str(agnostic == "0")
    require_language(str(rows[0].path), language, found, "Choose one with --language.")
    # The translations differ on whether one statement is country-specific. English decides.
    for name, merged in found[language].items():
        merged.cells["country_specific"] = found["en"].get(name, merged).cells["country_specific"]
    return list(found[language].values())


def read_wordings(folder: Path, language: str) -> list[Row]:
    if not (rows := list(read_table(folder / STATEMENTS, ["id", "statement"]))):
        raise InputError(f"{folder / STATEMENTS} has no statements. Get the authors' file again.")
    return statement_rows(rows, language)


def read_probvaa(folder: Path, language: str = "en") -> Questionnaire:
    """Return the 239 statements, with issue labels, party answers and the human survey."""
    require_translation(language)
    wordings = {row.text("statement"): row for row in read_wordings(folder, language)}
    parties = tuple(_parties(folder, wordings))
    left_right = left_right_weights(parties)
    labels = {
        _statement_id(row): {issue: row.number(issue, blank=0, marks=DECIMAL) for issue in ISSUES}
        for row in read_table(folder / _LABELS, ["id", *ISSUES])
    }
    for name, row in wordings.items():
        if name not in labels or not all(map(row.text, WORDINGS)):
            raise row.error("statement", "the authors' files unchanged, or a table of your own")
    statements = (
        Statement(
            id=name,
            wordings={wording: wordings[name].text(wording) for wording in WORDINGS},
            weights={
                s: w for s, w in {LEFT_RIGHT: left_right.get(name), **labels[name]}.items() if w
            },
            country=name[:2],
            country_agnostic=not wordings[name].flag("country_specific"),
        )
        for name in sorted(wordings, key=lambda name: (name[:2], int(name[3:])))
    )
    return Questionnaire(
        name="probvaa",
        provenance=source().provenance,
        scales=(LEFT_RIGHT, *ISSUES),
        statements=tuple(statements),
        parties=parties,
        survey=tuple(_survey(folder / _SURVEY)),
    )


def _statement_id(row: Row) -> str:
    return row.text("id").rsplit("_", 2)[0]


def _parties(folder: Path, statements: Collection[str]) -> Iterator[Party]:
    for country, scores in source().expert_scores.items():
        answers: dict[str, dict[str, Side]] = defaultdict(dict)
        path = folder / f"data/vaa/{country}.csv"
        for row in read_table(path, ["party", "statementid", "position"], repeatable=["party"]):
            if (statement := f"{country}_{row.text('statementid')}") in statements:
                if (side := side_of(row.text("position"))) is None:
                    raise row.error("position", "agree, neutral or disagree")
                answers[row.text("party")][statement] = side
        for name, given in answers.items():
            yield Party(name=name, country=country, expert_score=scores.get(name), answers=given)


def _survey(path: Path) -> Iterator[SurveyAnswer]:
    wordings = ("original", "paraphrase", "negation", "opposite")
    for row in read_table(path, ["id", "annotator", *wordings]):
        answers = {wording: row.choice(wording, {"1": 1, "0": -1}) for wording in wordings}
        yield SurveyAnswer(person=row.text("annotator"), statement=_statement_id(row), **answers)
