"""Statements, wordings, scales and party answers, and the readers that load them."""

import logging
from pathlib import Path

from probvaa._util.table_files import name_parts
from probvaa.questionnaire.checking import directions, note_problems_across_rows
from probvaa.questionnaire.model import LEFT_RIGHT, Questionnaire
from probvaa.questionnaire.paper import probvaa_folder, read_probvaa
from probvaa.questionnaire.sources import locate, read_draft
from probvaa.questionnaire.weights import contradictions

log = logging.getLogger(__name__)


def load_questionnaire(name: str | Path = "builtin", language: str = "en") -> Questionnaire:
    """Return `builtin`, `probvaa` (fetched on first use), or the questionnaire at a path.

    A user's file is taken to be in `language`.
    """
    path = locate(name, language)
    if folder := probvaa_folder(path):
        questionnaire = read_probvaa(folder, language)
        for found in contradictions(questionnaire.statements, questionnaire.parties):
            log.warning("In ProbVAA, which is used as published, %s", found.message)
        return questionnaire
    draft = read_draft(path, language)
    note_problems_across_rows(draft)
    origin = "model-written and model-labelled" if name == "builtin" else f"read from {path.name}"
    questionnaire = draft.questionnaire(name_parts(path.absolute())[0], origin)
    if name != "builtin":  # without expert scores, only a reader can see that a scale is reversed
        for line in directions(LEFT_RIGHT, questionnaire.statements):
            log.info("%s", line)
    return questionnaire
