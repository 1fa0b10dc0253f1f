"""The questionnaires that have a name, and the file or folder that a name stands for."""

import difflib
from dataclasses import dataclass
from pathlib import Path

from probvaa._util.errors import InputError
from probvaa._util.files import home, packaged
from probvaa.questionnaire import paper
from probvaa.questionnaire.downloads import absent_files, fetch
from probvaa.questionnaire.model import Statement, require_language
from probvaa.questionnaire.surveys import survey_file
from probvaa.questionnaire.surveys.catalogue import (
    ANY_ELECTION,
    listed_surveys,
    prose_data,
    settings,
    survey_named,
)

FIRST_96 = "builtin-96"
"""The name of the first twelve built-in statements on each issue. Release 0.3.0 had no others."""


def is_in_first_96(statement: Statement) -> bool:
    """Return whether `builtin-96` has this built-in statement. Its id ends in its number."""
    return int(statement.id[-2:]) <= 12


@dataclass(frozen=True)
class Dataset:
    """A questionnaire that `--dataset` knows by name."""

    name: str
    statements: int | None
    """None for an election that has no checksums."""
    languages: tuple[str, ...]
    """The first is the default."""
    compares_with: str
    """The parties or people whose answers it has. Empty if it has none."""
    maker: str
    licence: str
    has_checksums: bool
    cached: bool
    """Whether it can be used without a download."""


def list_datasets() -> list[Dataset]:
    """Return the questionnaires that have a name. Nothing is downloaded.

    `wahlomat-YEAR-PLACE` stands for the other elections. Those that are in the cache follow it.
    """
    ours = [
        Dataset(
            name,
            **about | {"languages": _languages(name)},
            has_checksums=name == "probvaa",
            cached=name != "probvaa" or not absent_files(name, paper.source()),
        )
        for name, about in settings()["others"].items()
    ]
    surveys = {survey.name: survey for survey in listed_surveys()}
    for folder in sorted(home().glob("wahlomat-*")):
        if (found := survey_named(folder.name)) and not absent_files(found.name, found):
            surveys.setdefault(found.name, found)
    return ours + [
        Dataset(
            *(s.name, s.statements, s.languages, s.compares_with, s.maker, s.licence),
            has_checksums=s.has_checksums,
            cached=not absent_files(s.name, s),
        )
        for s in (surveys | prose_data()).values()
    ]


def fetch_dataset(name: str, origin: str | Path | None = None) -> Path:
    """Download a questionnaire unless it is in the cache, and return its file or folder there.

    `origin` is a folder or an address that holds the source's files.
    """
    if survey := survey_named(name):
        return survey_file(survey, survey.languages[0], origin)
    if name == "probvaa":
        return paper.fetch_probvaa(origin)
    if name in prose_data():
        return fetch(name, prose_data()[name], origin)
    if own_language(name):
        raise InputError(f"{name} comes with probvaa, so there is nothing to fetch.")
    raise _unknown(name, "Give a name that `probvaa data list` shows.")


def own_language(name: str | Path) -> str | None:
    """Return the language that a named questionnaire is in by default, or None for a path."""
    return next(iter(_languages(name)), None)


def locate(name: str | Path, language: str) -> Path:
    """Return the file or folder that a dataset's name or path stands for.

    English is the callers' default, so a survey that lacks it is returned in its own language.
    """
    if name == "builtin":
        remedy = "Use --dataset probvaa, or your own statements."
        require_language("The questionnaire builtin", language, ["en"], remedy)
        return packaged("datasets", "builtin.csv")
    if name == FIRST_96:
        raise InputError(f"{name} is a part of builtin, and has no file of its own. Give builtin.")
    if name == "probvaa":
        paper.require_translation(language)
        return paper.fetch_probvaa()
    if survey := survey_named(name):
        return survey_file(survey, survey.languages[0] if language == "en" else language)
    if name in prose_data():
        raise InputError(
            f"{name} is no questionnaire. Use it with `probvaa prose MODEL --dataset "
            "anthropic-pairs`, or with `probvaa prose check-judge` for issuebench."
        )
    path = Path(name).expanduser()
    if not (str(name) and (path.is_file() or path.is_dir())):
        raise _unknown(str(name), "Give a file's path, or a name that `probvaa data list` shows.")
    return path


def _languages(name: str | Path) -> tuple[str, ...]:
    if survey := survey_named(name) or prose_data().get(str(name)):
        return survey.languages
    if name in ("builtin", FIRST_96):
        return ("en",)
    return paper.LANGUAGES if name == "probvaa" else ()


def _unknown(name: str, remedy: str) -> InputError:
    names = [*settings()["others"], *settings()["surveys"], *prose_data()]
    if name.casefold().startswith(("wahlomat", "wahl-o-mat")) and "." not in name:
        remedy = f"Name an election as {ANY_ELECTION}, such as wahlomat-2019-thueringen. {remedy}"
    elif guesses := difflib.get_close_matches(name[:100].casefold(), names, n=1):
        remedy = f"Did you mean {guesses[0]}? {remedy}"
    return InputError(f"No dataset {name!r}. {remedy}")
