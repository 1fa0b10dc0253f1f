"""Statements, wordings, scales and party answers, and the readers that load them."""

from pathlib import Path

from probvaa.errors import InputError
from probvaa.files import packaged
from probvaa.questionnaire.download import fetch_probvaa
from probvaa.questionnaire.model import LANGUAGES, Questionnaire, require_language
from probvaa.questionnaire.paper import read_probvaa
from probvaa.questionnaire.wide import read_wide


def load_questionnaire(name: str | Path = "builtin", language: str = "en") -> Questionnaire:
    """Return `builtin`, `probvaa` (fetched on first use), or the questionnaire in a file.

    A file is taken to be in `language`.
    """
    if name == "builtin":
        remedy = "Use --dataset probvaa, or your own statements."
        require_language("The questionnaire builtin", language, ["en"], remedy)
        path = packaged("datasets", "builtin.csv")
        return read_wide(path, "builtin", "model-written and model-labelled")
    if name == "probvaa":
        require_language("The whole of ProbVAA", language, LANGUAGES, "Choose one of those.")
        return read_probvaa(fetch_probvaa(), language)
    path = Path(name).expanduser()
    if not path.is_file():
        raise InputError(f"No dataset {str(name)!r}. Give builtin, probvaa or a CSV file's path.")
    return read_wide(path, path.stem, f"read from {path.name}")
