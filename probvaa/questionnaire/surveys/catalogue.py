"""What is known about each public survey, from `datasets/surveys.toml`."""

import functools
import re
from typing import Any

from probvaa._util.files import packaged, read_toml
from probvaa.questionnaire.downloads import Pinned
from probvaa.questionnaire.model import require_language

ANY_ELECTION = "wahlomat-YEAR-PLACE"
_ELECTION = re.compile(r"wahlomat-([0-9]{4})-([a-z]{1,40})")
_ELECTION_FILES = ("overview.json", "statement.json", "party.json", "opinion.json", "answer.json")


class Survey(Pinned):
    name: str
    statements: int | None = None
    languages: tuple[str, ...]
    """The first is the default."""
    compares_with: str
    maker: str
    licence: str
    note: str
    """What the conversion adds or changes, in words for a report."""

    @property
    def has_checksums(self) -> bool:
        return all(self.sha256.values())

    @property
    def provenance(self) -> str:
        unchecked = "" if self.has_checksums else "; its files have no checksums"
        return f"{self.maker}; licence: {self.licence}; {self.note}{unchecked}"

    def require_language(self, language: str) -> None:
        remedy = f"Give --language {self.languages[0]}."
        require_language(f"The questionnaire {self.name}", language, self.languages, remedy)


def survey_named(name: object) -> Survey | None:
    """Return the survey that has this name, or None if it is no survey's name."""
    if not isinstance(name, str):
        return None
    listed = settings()["surveys"].get(name)
    if election := _ELECTION.fullmatch(name):
        return _election(name, f"data/{election[1]}/{election[2]}", listed or {})
    return None if listed is None else Survey(name=name, **listed)


def listed_surveys() -> list[Survey]:
    """Return the surveys that have checksums, and then one that stands for any other election."""
    return [
        *filter(None, map(survey_named, settings()["surveys"])),
        _election(ANY_ELECTION, "", {}),
    ]


def prose_data() -> dict[str, Survey]:
    """Return the data that `probvaa prose` fetches, by name."""
    return {name: Survey(name=name, **listed) for name, listed in settings()["prose"].items()}


@functools.cache
def settings() -> dict[str, Any]:
    return read_toml(packaged("datasets", "surveys.toml"))


def _election(name: str, folder: str, listed: dict[str, Any]) -> Survey:
    unchecked = {"sha256": dict.fromkeys(_ELECTION_FILES)}
    return Survey(name=name, folder=folder, **settings()["wahlomat"] | unchecked | listed)
