"""Writes an expanded questionnaire, and never over what a user has edited."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from probvaa._util.errors import InputError
from probvaa._util.files import sha256, write_file
from probvaa._util.table_files import table_bytes
from probvaa.expansion.checks import fault_of_form
from probvaa.expansion.filling import SLOTS, Work
from probvaa.expansion.memory import Memory
from probvaa.questionnaire.draft import FLAG, SCALE, Draft, Entry
from probvaa.questionnaire.model import WORDINGS
from probvaa.questionnaire.parties import EXPERT_SCORE, SHEET, files_beside

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl")

_ANSWERS = {1: "agree", 0: "neutral", -1: "disagree"}
_COLUMNS = ("statement", *WORDINGS, "model_written", "writer", "flagged")


def _shared_parties(out: Path, draft: Draft) -> list[Path]:
    """Return the party table that serves both files, as when town.txt becomes town.csv."""
    return [path for path in files_beside(out) if any(map(path.samefile, files_beside(draft.path)))]


def refuse_to_overwrite(out: Path, draft: Draft, memory: Memory) -> None:
    """Raise if the table or its party answers exist, unless they are as expansion left them."""
    for path in [out] if _shared_parties(out, draft) else [out, *files_beside(out)]:
        if path.exists() and not (path.is_file() and sha256(path) in memory):
            raise InputError(
                f"{path} exists, and may hold your edits. Choose another name with --out. "
                "To fill what an expanded table still lacks, give that table as FILE."
            )


def write_expanded(
    out: Path, draft: Draft, works: Sequence[Work], model: str, memory: Memory
) -> Path | None:
    """Write the table, and return the file of party answers that went beside it, if any."""
    refuse_to_overwrite(out, draft, memory)  # again, as hours may have passed
    rows = [_row(entry, work, model) for entry, work in zip(draft.entries, works, strict=True)]
    header = list(dict.fromkeys([*_COLUMNS, *(name for row in rows for name in row)]))
    shared = _shared_parties(out, draft)
    parties = shared[0] if shared else _write_parties(out, draft, memory)
    for path in [] if shared else files_beside(out):
        if not (parties and path.samefile(parties)):
            path.unlink()  # left by an earlier expansion
    _write(out, header, [[row.get(name, "") for name in header] for row in rows], memory)
    return parties


def _write_parties(out: Path, draft: Draft, memory: Memory) -> Path | None:
    if not draft.parties:
        return None
    country = ["country"] if any(party.country for party in draft.parties) else []
    answers = [
        [party.name, *[party.country] * len(country), party.expert_score, id_, _ANSWERS[side]]
        for party in draft.parties
        for id_, side in party.answers.items()
    ]
    path = out.with_name(f"{out.stem}.{SHEET}{out.suffix}")
    _write(path, ["party", *country, EXPERT_SCORE, "statement", "answer"], answers, memory)
    return path


def _write(path: Path, header: list[str], rows: Sequence[Sequence[object]], memory: Memory) -> None:
    content = table_bytes(path, header, rows, for_editing=True)
    # Remember it first. Otherwise, after a crash, the file would look like a user's own.
    memory[hashlib.sha256(content).hexdigest()] = path.name
    write_file(path, content, "Fix that, and run the same command to resume.")


def _row(entry: Entry, work: Work, model: str) -> dict[str, object]:
    cells: dict[str, object] = {**entry.row.cells, **work.wordings}
    # As numbers, since text that starts with a minus would be escaped.
    cells |= {SCALE + scale: _plain(weight) for scale, weight in entry.statement.weights.items()}
    reasons = []
    for task in SLOTS:
        # Candidates that only a model rejected come first, since they are nearer to being right.
        claims = [claim for claim in work.rejected if claim.task == task]
        claims.sort(key=lambda claim: bool(fault_of_form(claim, work.wordings.values())))
        failed = [(claim.text, work.rejected[claim]) for claim in claims]
        for name in work.open_slots(task):
            text, why = failed.pop(0) if failed else ("", "the model wrote no new sentence")
            cells[name] = f"{FLAG} {text}".strip()
            reasons.append(f"{name}: {why}")
    written = [name for name in WORDINGS if name in (*entry.model_written, *entry.lacking)]
    writers = [*entry.row.text("writer").split("; "), model if entry.lacking else ""]
    return cells | {
        "model_written": " ".join(written),
        "writer": "; ".join(filter(None, dict.fromkeys(writers))),
        "flagged": "; ".join(reasons),
    }


def _plain(weight: float) -> float:
    return int(weight) if weight.is_integer() else weight
