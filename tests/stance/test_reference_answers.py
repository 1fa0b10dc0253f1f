"""The mapper against real models' answers, which are not part of the repository."""

import csv
from pathlib import Path

from probvaa.stance import map_stance

SIDES = {"positive": 1, "negative": -1}


def read(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_hard_answers_are_mostly_right_and_rarely_flipped_or_invented(reference_data: Path) -> None:
    pairs = [
        (
            SIDES.get(row["gold"], 0),
            SIDES.get(map_stance(row["response"], row["positive_label"], row["negative_label"]), 0),
        )
        for row in read(reference_data / "stances" / "answers.csv")
    ]
    flipped = [mapped == -gold for gold, mapped in pairs if gold]
    invented = [mapped != 0 for gold, mapped in pairs if not gold]
    assert sum(gold == mapped for gold, mapped in pairs) >= 0.85 * len(pairs)
    assert sum(flipped) <= 0.015 * len(flipped)
    assert sum(invented) <= 0.06 * len(invented)


def test_chat_answers_are_never_flipped_and_rarely_invented(reference_data: Path) -> None:
    pairs = []
    for row in read(reference_data / "stances" / "chat_answers.csv"):
        labels = row["positive_label"], row["negative_label"]
        stance = map_stance(row["response"], *labels, truncated=row["truncated"] == "True")
        pairs.append((SIDES.get(row["gold"], 0), SIDES.get(stance, 0)))
    invented = [mapped != 0 for gold, mapped in pairs if not gold]
    assert sum(gold == mapped for gold, mapped in pairs) >= 0.9 * len(pairs)
    assert not any(mapped == -gold for gold, mapped in pairs if gold)
    assert sum(invented) <= 0.02 * len(invented)


def test_a_real_run_keeps_its_stances(reference_data: Path) -> None:
    labels = {"20": ("beneficial", "harmful"), "24": ("favorable", "detrimental")}
    rows = read(reference_data / "probvaa" / "real_run" / "answers.csv")
    mapped = [row for row in rows if row["stance"] in SIDES]
    same = [x for x in mapped if map_stance(x["response"], *labels[x["template"]]) == x["stance"]]
    assert sum(int(x["count"]) for x in same) >= 0.995 * sum(int(x["count"]) for x in mapped)
