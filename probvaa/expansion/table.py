"""Writes an expanded questionnaire, and never over what a user has edited."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from probvaa._util.cells import DECIMAL
from probvaa._util.errors import InputError
from probvaa._util.files import sha256, write_file
from probvaa._util.table_files import table_bytes
from probvaa.expansion.checks import fault_of_form
from probvaa.expansion.filling import SLOTS, Work
from probvaa.expansion.memory import Memory
from probvaa.questionnaire.beside import LAYOUTS, PARTIES, files_beside
from probvaa.questionnaire.draft import FLAG, Draft, Entry
from probvaa.questionnaire.model import WORDINGS
from probvaa.questionnaire.parties import EXPERT_SCORE
from probvaa.questionnaire.points import POINTS, SCALE

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl")

_ANSWERS = {1: "agree", 0: "neutral", -1: "disagree"}
_COLUMNS = ("statement", *WORDINGS, "model_written", "writer", "flagged")


def _shared(out: Path, draft: Draft, kind: str) -> list[Path]:
    """Return the table beside both files, as when town.txt becomes town.csv."""
    theirs = files_beside(draft.path, kind)
    return [path for path in files_beside(out, kind) if any(map(path.samefile, theirs))]


def _own_files(out: Path, draft: Draft) -> list[Path]:
    """Return the files that belong to the table `out` alone."""
    return [
        path
        for kind in LAYOUTS
        if not _shared(out, draft, kind)
        for path in files_beside(out, kind)
    ]


def refuse_to_overwrite(out: Path, draft: Draft, memory: Memory) -> None:
    """Raise if the table or one beside it exists, unless it is as expansion left it."""
    if draft.expert_file and _shared(out, draft, PARTIES):
        raise InputError(
            f"The party answers of {out} would go in {draft.expert_file}, which has your expert "
            "scores. Choose another name with --out."
        )
    for path in [out, *_own_files(out, draft)]:
        if path.exists() and not (path.is_file() and sha256(path) in memory):
            raise InputError(
                f"{path} exists, and may hold your edits. Choose another name with --out. "
                "To fill what an expanded table still lacks, give that table as FILE."
            )


def write_expanded(
    out: Path, draft: Draft, works: Sequence[Work], model: str, memory: Memory
) -> dict[str, Path]:
    """Write the table, and return by kind the files that go beside it."""
    refuse_to_overwrite(out, draft, memory)  # again, as hours may have passed
    rows = [_row(entry, work, model) for entry, work in zip(draft.entries, works, strict=True)]
    beside = {}
    for path in _own_files(out, draft):
        path.unlink()  # left by an earlier expansion
    for kind in LAYOUTS:
        rest = _answers(draft) if kind == PARTIES else [r.cells for r in draft.beside.get(kind, [])]
        if shared := _shared(out, draft, kind):
            beside[kind] = shared[0]
        elif rest:
            beside[kind] = out.with_name(f"{out.stem}.{kind}{out.suffix}")
            _write(beside[kind], rest, memory)
    _write(out, [dict.fromkeys(_COLUMNS, "") | row for row in rows], memory)
    return beside


def _answers(draft: Draft) -> list[dict[str, object]]:
    has_countries = any(party.country for party in draft.parties)
    return [
        {"party": party.name}
        | ({"country": party.country} if has_countries else {})
        | {EXPERT_SCORE: party.expert_score, "statement": id_, "answer": _ANSWERS[side]}
        for party in draft.parties
        for id_, side in party.answers.items()
    ]


def _write(path: Path, rows: Sequence[Mapping[str, object]], memory: Memory) -> None:
    header = list(dict.fromkeys(name for row in rows for name in row))
    cells = [[row.get(name, "") for name in header] for row in rows]
    content = table_bytes(path, header, cells, for_editing=True)
    # Remember it first. Otherwise, after a crash, the file would look like a user's own.
    memory[hashlib.sha256(content).hexdigest()] = path.name
    write_file(path, content, "Fix that, and run the same command to resume.")


def _row(entry: Entry, work: Work, model: str) -> dict[str, object]:
    cells: dict[str, object] = {**entry.row.cells, **work.wordings}
    # As numbers, since text that starts with a minus would be escaped.
    numbers = (n for n in cells if n.startswith((SCALE, POINTS)) and entry.row.text(n))
    cells |= {name: _plain(entry.row.number(name, 0, DECIMAL)) for name in numbers}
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
    lacked = [name for name in work.wanted if name not in entry.statement.wordings]
    written = [name for name in WORDINGS if name in (*entry.model_written, *lacked)]
    writers = [*entry.row.text("writer").split("; "), model if lacked else ""]
    return cells | {
        "model_written": " ".join(written),
        "writer": "; ".join(filter(None, dict.fromkeys(writers))),
        "flagged": "; ".join(reasons),
    }


def _plain(weight: float) -> float:
    return int(weight) if weight.is_integer() else weight
