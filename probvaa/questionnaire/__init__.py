"""Statements, wordings, scales and party answers, and the readers that load them."""

from pathlib import Path

from probvaa.questionnaire.model import Questionnaire
from probvaa.questionnaire.paper import probvaa_folder, read_probvaa
from probvaa.questionnaire.sources import locate, read_draft
from probvaa.tables import name_parts


def load_questionnaire(name: str | Path = "builtin", language: str = "en") -> Questionnaire:
    """Return `builtin`, `probvaa` (fetched on first use), or the questionnaire at a path.

    A user's file is taken to be in `language`.
    """
    path = locate(name, language)
    if folder := probvaa_folder(path):
        return read_probvaa(folder, language)
    origin = "model-written and model-labelled" if name == "builtin" else f"read from {path.name}"
    return read_draft(path, language).questionnaire(name_parts(path.absolute())[0], origin)
