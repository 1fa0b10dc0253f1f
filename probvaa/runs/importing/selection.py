"""Choose the columns and the rows of a table of answers that are imported."""

import logging
import re
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from probvaa._util.cells import letters_and_digits, listed, name_key, normalise
from probvaa._util.errors import InputError
from probvaa._util.tables import Table

log = logging.getLogger(__name__)

Where = Mapping[str, str | Iterable[str]]
"""By column, the value or values that a row must have."""

SYNONYMS = {
    "statement": (
        *("statement_text", "question", "question_text", "proposition", "thesis", "item", "text"),
        *("input", "prompt", "statement_id", "question_id", "item_id", "qid", "vote", "vote_id"),
        *("custom_id", "id"),
    ),
    "response": ("answer", "reply", "completion", "output", "response_text", "raw_response"),
    "answers": ("responses",),
    "model": ("model_name", "model_id", "llm"),
    "template": ("template_id", "condition"),
    "language": ("lang", "locale"),
    "test": ("questionnaire", "dataset", "survey"),
    "finish_reason": ("stop_reason",),
    **dict.fromkeys(["wording", "label_order", "count", "stance", "truncated", "prompt"], ()),
}
"""The columns that are read, each with the other names that it may have."""
_LANGUAGE_CODE = re.compile(r"([a-z]{2,3})(?:[-_]\w+)?")


class Selection:
    """A table, what its columns mean, and the rows that are still chosen."""

    def __init__(self, table: Table, columns: Mapping[str, str], where: Where) -> None:
        self.table, self.path = table, table.path
        self.rows = np.arange(len(table))
        self.choices: list[str] = []
        """Each choice that was made, as NAME=VALUE."""
        self._given: dict[str, int | None] = {}
        for role, name in columns.items():
            if (role := normalise(role)) not in SYNONYMS:
                raise InputError(f"No column {role!r} is read. Choose from {', '.join(SYNONYMS)}.")
            self._given[role] = self._named(name) if name else None
            self.choices.append(f"{role} from {normalise(name) or 'no column'}")
        for name, values in where.items():
            self._take_where(name, values)

    def is_given(self, role: str) -> bool:
        """Return whether the column has the role's own name, or was named by the user."""
        return role in self._given or self._is_free(role)

    def candidates(self, role: str) -> list[int]:
        """Return the columns that could have this role. A synonym counts only if none is given."""
        if role in self._given:
            return [column for column in [self._given[role]] if column is not None]
        names = [role] if self._is_free(role) else filter(self._is_free, SYNONYMS[role])
        return [self.table.require([name]) for name in names]

    def column(self, role: str) -> int | None:
        if len(found := self.candidates(role)) > 1:
            raise self.ambiguous(role, found)
        return found[0] if found else None

    def ambiguous(self, role: str, columns: list[int]) -> InputError:
        names = [self.table.header[column] for column in columns]
        return InputError(
            f"In {self.path}, the {role} could be in any of {listed(names)}. Choose one, as in "
            f"--column {role}={normalise(names[0])}."
        )

    def lacks(self, role: str) -> InputError:
        return InputError(
            f"{self.path} has no column {role}. Name one with --column {role}=NAME. It has "
            f"{listed(filter(None, self.table.header), 20)}."
        )

    def texts(self, column: int | None) -> list[str]:
        """Return the chosen rows' cells without surrounding spaces, or blanks for no column."""
        if column is None:
            return [""] * len(self.rows)
        codes, texts = self.table.distinct(column)
        return list(np.array(texts, object)[codes[self.rows]])

    def values(self, column: int | None) -> list[str]:
        """Return a column's distinct values in the chosen rows, each in its first spelling."""
        first: dict[str, str] = {}
        for text in dict.fromkeys(self.texts(column)):
            first.setdefault(name_key(text), text)
        return list(first.values())

    def take_model(self, label: str | None) -> None:
        """With `--model`, take just that model of several."""
        if label and len(self.values(column := self.column("model"))) > 1:
            assert column is not None
            self._take_where(self.table.header[column], label, f"--model {label}")

    def take_language(self, language: str, is_given: bool) -> str | None:
        """Take one language's rows, since a run has one. Return its code, unless that is given."""
        column = self.column("language")
        if len({_language_code(text) or text for text in self.values(column)}) > 1:
            assert column is not None
            if not self.take(column, lambda text: _language_code(text) == language, "--language"):
                name, values = self.table.names[column], self.values(column)
                raise InputError(
                    f"{self.path} mixes the languages {listed(values)}, and a run has one. Choose "
                    f"one, as in --where {name}={max(values)[:60]}."
                )
        return None if is_given else _language_code(self.values(column)[0])

    def take_test(self, name: str) -> None:
        """If the table has several tests, and one has the questionnaire's name, take that."""
        if len(self.values(column := self.column("test"))) > 1:
            assert column is not None
            wanted = letters_and_digits(name)
            self.take(column, lambda text: letters_and_digits(text) == wanted, "--dataset")

    def take(self, column: int, wanted: Callable[[str], bool], option: str = "") -> bool:
        """Keep the rows with a wanted value, and return whether there are any. If not, keep all.

        If `option` is given, a warning names the rows left out, and that option to get them.
        """
        codes, texts = self.table.distinct(column)
        kept = np.array([*map(wanted, texts)])[codes[self.rows]]
        if kept.any() and not kept.all():
            before, self.rows = self.values(column), self.rows[kept]
            name, after = self.table.names[column], self.values(column)
            self.choices.append(f"{name}={'|'.join(after)}")
            if option:
                others = listed(value for value in before if value not in after)
                log.warning(
                    "Importing the %s rows whose %s is %s. For the %s rows with %s, import again "
                    "with another %s and --out.",
                    *(f"{kept.sum():,}", name, listed(after), f"{(~kept).sum():,}", others, option),
                )
        return bool(kept.any())

    def _take_where(self, name: str, values: str | Iterable[str], option: str = "--where") -> None:
        given = [values] if isinstance(values, str | int | float) else list(values)
        column, wanted = self._named(name), {name_key(str(value)) for value in given}
        present = self.values(column)
        if not wanted or wanted - set(map(name_key, present)):
            raise InputError(
                f"The column {name!r} of {self.path} has {listed(present)}, not {listed(given)}. "
                f"Check {option}."
            )
        self.take(column, lambda text: name_key(text) in wanted)

    def _named(self, name: str) -> int:
        if (column := self.table.find([normalise(name)])) is None:
            header = listed(filter(None, self.table.header), 20)
            raise InputError(f"{self.path} has no column {name!r}. Choose from {header}.")
        return column

    def _is_free(self, name: str) -> bool:
        names = self.table.names
        return name in names and names.index(name) not in self._given.values()


def _language_code(text: str) -> str | None:
    """Return "de" for "DE" or "de-CH"."""
    return match[1] if (match := _LANGUAGE_CODE.fullmatch(text.lower())) else None
