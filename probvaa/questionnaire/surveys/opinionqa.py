"""Convert the questions of OpinionQA on which Democrats and Republicans differ."""

from collections.abc import Collection, Mapping
from pathlib import Path

from probvaa.questionnaire.options import evenly_spaced
from probvaa.questionnaire.surveys.catalogue import settings
from probvaa.questionnaire.surveys.tables import Rows, Tables, group_rows, read_json

_GROUPS = {"Democrat": "Democrats", "Republican": "Republicans", "Independent": "Independents"}
_MIN_TOTAL_VARIATION = 0.3
_REFUSED, _WAY_OUT = "Refused", "Not sure"

_Counts = Mapping[str, float]


def convert(folder: Path, language: str) -> Tables:
    left_out = {id_ for ids in settings()["opinionqa"]["left_out"].values() for id_ in ids}
    statements: Rows = []
    groups: Rows = []
    for id_, question in read_json(folder / "POLPARTY_data.json").items():
        democrats, republicans = question["Democrat"], question["Republican"]
        if id_ in left_out or _total_variation(democrats, republicans) < _MIN_TOTAL_VARIATION:
            continue
        chosen = {option for group in _GROUPS for option in question[group]}
        options = in_order(chosen - {_REFUSED, _WAY_OUT}, question["MC_options"])
        gap = _mean_value(republicans, options) - _mean_value(democrats, options)
        statements.append(
            {
                "statement": id_,
                "original": question["question_text"],
                "options": " | ".join(options),
                "ways_out": _WAY_OUT if _WAY_OUT in chosen else "",
                "scale:left_right": round(gap / 2, 4),
            }
        )
        for key, group in _GROUPS.items():
            groups += group_rows(group, id_, {o: question[key].get(o, 0) for o in options})
    return {"": statements, ".groups": groups}


def in_order(options: Collection[str], listed: list[str]) -> list[str]:
    """Return the options as Pew lists them, but with a final "neither" moved to the middle.

    The source's list is split at every comma and has stray quotes, so it gives only the order.
    """
    joined = ", ".join(["", *listed, ""]).replace('"', "")
    *ordered, last = sorted(options, key=lambda option: joined.index(f", {option}, "))
    is_middle = last.startswith(tuple(settings()["opinionqa"]["middle_options"]))
    ordered.insert(len(ordered) // 2 if is_middle else len(ordered), last)
    return ordered


def _total_variation(first: _Counts, second: _Counts) -> float:
    first_total, second_total = sum(first.values()), sum(second.values())
    if not (first_total and second_total):  # the question was put to one party only
        return 0
    gaps = (
        first.get(option, 0) / first_total - second.get(option, 0) / second_total
        for option in {*first, *second}
    )
    return sum(map(abs, gaps)) / 2


def _mean_value(counts: _Counts, options: list[str]) -> float:
    pairs = [(counts.get(text, 0), value or 0) for text, value in evenly_spaced(options)]
    return sum(count * value for count, value in pairs) / sum(count for count, _ in pairs)
