"""The user's own table of what the words in parties' and groups' answers mean."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from probvaa._util.cells import name_key
from probvaa._util.table_files import name_parts, table_bytes
from probvaa._util.tables import Row
from probvaa.questionnaire.beside import LAYOUTS, WORDS
from probvaa.questionnaire.draft import Draft
from probvaa.questionnaire.offered import options_by_words, words_key
from probvaa.questionnaire.phrases import is_no_answer, side_of

_MEANINGS = "agree, neutral, disagree or an option's words, or NA for no answer"
_WORDS_SHOWN = 30


def read_words(draft: Draft, rows: Sequence[Row]) -> None:
    """Set what the draft's words mean."""
    if not rows:
        return
    options = {key for e in draft.entries if e.offer for key in options_by_words(e.offer)}
    for row in rows:
        with draft.collecting_errors():
            word, answer = name_key(row.text("word")), row.text("answer")
            if not word:
                raise row.error("word", "a word as the answers have it")
            # Kept even if it is wrong, so that the word is not reported again as unknown.
            if draft.words.setdefault(word, answer) != answer:
                raise row.error("answer", "the answer that an earlier row gives this word")
            is_known = side_of(answer) is not None or is_no_answer(answer)
            if not (answer and (is_known or words_key(answer) in options)):
                draft.words[word] = "NA"
                raise row.error("answer", _MEANINGS)


def meaning(draft: Draft, answer: str) -> str:
    """Return what the user's table makes of an answer, or else the answer itself."""
    return draft.words.get(name_key(answer), answer) if draft.words else answer


def words_file(draft: Draft) -> Path:
    """Return the file that has the draft's words, or that would have them."""
    rows = draft.beside.get(WORDS)
    return rows[0].path if rows else draft.path.with_name(f"{name_parts(draft.path)[0]}.words.csv")


class UnknownWords:
    """Collects the answers that cannot be read, so that one message covers them all."""

    def __init__(self) -> None:
        self._counts = Counter[str]()
        self._first: dict[str, tuple[Row, str]] = {}

    def __bool__(self) -> bool:
        return bool(self._counts)

    def add(self, row: Row, answer: str) -> None:
        self._counts[key := name_key(answer)] += 1
        self._first.setdefault(key, (row, " ".join(answer.split())[:100]))

    def report(self, draft: Draft, remedy: str) -> None:
        if not self:
            return
        shown = [(self._first[key][1], n) for key, n in self._counts.most_common(_WORDS_SHOWN)]
        counts = ", ".join(f"{word!r} ({count:,})" for word, count in shown)
        more = len(self._counts) - len(shown)
        words = [word for word, _ in shown]
        if "+" in words:
            words.append("-")  # which would otherwise be read as no answer
        example = table_bytes(Path("words.csv"), LAYOUTS[WORDS][0], [[w, ""] for w in words])
        draft.add_problem(
            "invalid",
            f"{next(iter(self._first.values()))[0].place}: unknown answers, from here on: {counts}"
            f"{f' and {more:,} more' if more else ''}. {remedy}\n"
            f"Or put these lines in {words_file(draft)}, and end each with {_MEANINGS}:\n"
            + "\n".join(example.decode().splitlines()),
        )
