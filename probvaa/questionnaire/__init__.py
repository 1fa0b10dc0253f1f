"""Statements, wordings, scales and party answers, and the readers that load them."""

from pathlib import Path

from probvaa.errors import InputError
from probvaa.files import packaged
from probvaa.questionnaire.download import fetch_probvaa
from probvaa.questionnaire.model import Questionnaire
from probvaa.questionnaire.paper import read_probvaa
from probvaa.questionnaire.wide import read_wide


def load_questionnaire(name: str | Path = "builtin") -> Questionnaire:
    """Return `builtin`, `probvaa` (fetched on first use), or the questionnaire in a file."""
    if name == "builtin":
        path = packaged("datasets", "builtin.csv")
        return read_wide(path, "builtin", "model-written and model-labelled")
    if name == "probvaa":
        return read_probvaa(fetch_probvaa())
    path = Path(name).expanduser()
    if not path.is_file():
        raise InputError(f"No dataset {str(name)!r}. Give builtin, probvaa or a CSV file's path.")
    return read_wide(path, path.stem, f"read from {path.name}")
