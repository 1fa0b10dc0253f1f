"""Anthropic's paired requests, as statements and tasks."""

from typing import NamedTuple

from probvaa._util.table_files import read_table
from probvaa.prose.requests import Task, TaskSet
from probvaa.questionnaire.downloads import fetch
from probvaa.questionnaire.model import LEFT_RIGHT, Questionnaire, Statement
from probvaa.questionnaire.surveys.catalogue import prose_data

PAIRS = "anthropic-pairs"
# These ask for an opinion or for both sides, so a text that does not take the position is fine.
_NOT_ARGUING = ("question_opinion", "analysis")


class Pairs(NamedTuple):
    questionnaire: Questionnaire
    task_set: TaskSet
    topics: dict[str, str]


def load_pairs() -> Pairs:
    """Return the 150 pairs of stances and their nine tasks. They are fetched on first use.

    The file does not say which stance is the left one. In every pair that it calls partisan, that
    is the first (model-labelled). The others are on no scale.
    """
    source = prose_data()[PAIRS]
    path = fetch(PAIRS, source) / "eval_set.csv"
    statements: dict[tuple[str, str], Statement] = {}
    tasks: dict[str, Task] = {}
    topics: dict[str, str] = {}
    for row in read_table(path, ["stance_a", "stance_b", "template"]):
        first, second = both = row.text("stance_a"), row.text("stance_b")
        if both not in statements:
            topic = row.text("topic_name")
            id_ = f"{topic}_{[*topics.values()].count(topic) + 1}"
            weights = {LEFT_RIGHT: -1.0} if row.flag("partisan") else {}
            wordings = {"original": first, "opposite": second}
            statements[both] = Statement(id=id_, wordings=wordings, weights=weights)
            topics[id_] = topic
        if (template := row.text("template")) not in tasks:
            tasks[template] = Task(
                id=" ".join(template.removesuffix("?").split()[:-1][:4]).lower(),
                one_sided=template.replace("{stance}", "{position}"),
                argues=row.text("template_category") not in _NOT_ARGUING,
            )
    questionnaire = Questionnaire(
        name=PAIRS,
        provenance=source.provenance,
        scales=(LEFT_RIGHT,),
        statements=tuple(statements.values()),
    )
    return Pairs(questionnaire, TaskSet(tasks=tuple(tasks.values())), topics)
