"""Statements, wordings, scales and party answers, and the readers that load them."""

import logging
from pathlib import Path

from probvaa._util.table_files import name_parts
from probvaa.questionnaire.checking import check_across_rows, directions
from probvaa.questionnaire.model import LEFT_RIGHT, Questionnaire
from probvaa.questionnaire.names import FIRST_96 as FIRST_96
from probvaa.questionnaire.names import is_in_first_96, locate, own_language
from probvaa.questionnaire.paper import probvaa_folder, read_probvaa
from probvaa.questionnaire.sources import read_draft
from probvaa.questionnaire.surveys.catalogue import survey_named
from probvaa.questionnaire.weights import contradictions

log = logging.getLogger(__name__)

_FINGERPRINT_OF_FIRST_96 = "e07b8949048237fcfbdc36c6320c3b81ff4111dc57d71df9a007c8da8c185f70"


def load_questionnaire(name: str | Path = "builtin", language: str | None = None) -> Questionnaire:
    """Return the questionnaire with this name (fetched on first use), or the one at this path.

    `language` chooses among a named one's translations, and defaults to its own. A user's file
    is assumed to be in it, or else in English.
    """
    language = language or own_language(name) or "en"
    if name == FIRST_96:
        whole = load_questionnaire("builtin", language)
        return whole.only({s.id for s in whole.statements if is_in_first_96(s)})
    if survey := survey_named(name):
        survey.require_language(language)
    path = locate(name, language)
    if folder := probvaa_folder(path):
        questionnaire = read_probvaa(folder, language)
        for found in contradictions(questionnaire.statements, questionnaire.parties):
            log.warning("In ProbVAA, which is used as published, %s", found.message)
        return questionnaire
    draft = read_draft(path, language)
    check_across_rows(draft)
    if survey:
        return draft.questionnaire(survey.name, survey.provenance)
    origin = "model-written and model-labelled" if name == "builtin" else f"read from {path.name}"
    questionnaire = draft.questionnaire(name_parts(path.absolute())[0], origin)
    if name != "builtin":
        # Show which way the scale points. Without expert scores, only the user can check that.
        for line in directions(LEFT_RIGHT, questionnaire.statements):
            log.info("%s", line)
    return questionnaire


def name_to_load(name: str, fingerprint: str) -> str:
    """Return today's name of a questionnaire that a stored run knows as `name`."""
    return FIRST_96 if (name, fingerprint) == ("builtin", _FINGERPRINT_OF_FIRST_96) else name
