"""Public surveys by name: each is downloaded, and converted to a questionnaire file."""

from pathlib import Path

from probvaa._util.errors import InputError
from probvaa._util.files import write_file
from probvaa._util.frozen import digest
from probvaa._util.table_files import table_bytes
from probvaa.questionnaire.downloads import CACHE_REMEDY, fetch
from probvaa.questionnaire.surveys import eight_values, opinionqa, stemwijzer, swiss, wahlomat
from probvaa.questionnaire.surveys.catalogue import Survey
from probvaa.questionnaire.surveys.tables import Tables

_CONVERTERS = {
    "8values": eight_values.convert,
    "swiss-referendums": swiss.convert,
    "stemwijzer-2025": stemwijzer.convert,
    "opinionqa": opinionqa.convert,
}


def survey_file(survey: Survey, language: str, origin: str | Path | None = None) -> Path:
    """Return the survey's file of statements in the cache. Its other tables are beside it.

    Converting is quick, so it is done on every use. The folder is named after its content, so
    processes and versions that share a cache never write different content to one file.
    """
    survey.require_language(language)
    downloads = fetch(survey.name, survey, origin)
    convert = _CONVERTERS.get(survey.name)
    tables = convert(downloads, language) if convert else _election(survey, downloads, origin)
    folder = downloads.parent / f"{language}-{digest(tables)[:12]}"
    for ending, rows in tables.items():
        path = folder / f"{survey.name}{ending}.csv"
        cells = (list(row.values()) for row in rows)
        content = table_bytes(path, list(rows[0]), cells, for_editing=True)
        if not (path.is_file() and path.read_bytes() == content):
            write_file(path, content, CACHE_REMEDY)
    return folder / f"{survey.name}.csv"


def _election(survey: Survey, downloads: Path, origin: str | Path | None) -> Tables:
    """Convert a Wahl-O-Mat. Its files may have no checksums, and so may be anything."""
    try:
        if origin:
            wahlomat.require_election(downloads, survey.name)
        return wahlomat.convert(downloads)
    except InputError as error:
        for file in survey.sha256:
            (downloads / file).unlink(missing_ok=True)
        raise InputError(
            f"The files fetched as {survey.name} cannot be used, and were not kept. Check the "
            f"name, and the folder or mirror that they came from. {error}"
        ) from error
