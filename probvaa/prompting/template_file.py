"""Reads a template set from a TOML file, or from a table with one row a template."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from pydantic import ValidationError, model_validator

from probvaa.errors import InputError, explain
from probvaa.files import read_toml
from probvaa.frozen import Frozen
from probvaa.prompting.templates import MAX_TEMPLATES, Template, TemplateSet, Text
from probvaa.tables import SUFFIXES, is_spreadsheet_error, name_parts, read_table


class _Texts(Frozen):
    instruction: Text | None = None
    user: Text | None = None
    completion: Text | None = None


class _Entry(Template):
    """A template with its unforced form, which has the same id, kind and labels."""

    unforced: _Texts | None = None

    def form(self, unforced: bool) -> Template:
        fields = self.model_dump(exclude={"unforced"})
        if unforced and self.unforced:
            # A form that the file does not unforce is dropped, or it would pass for unforced.
            fields["completion"] = None
            if self.unforced.user is None:
                fields["instruction"] = None
            fields |= self.unforced.model_dump(exclude_none=True)
        return Template(**fields)

    @model_validator(mode="after")
    def _check_unforced(self) -> Self:
        try:
            self.form(unforced=True)
        except ValidationError as error:
            raise ValueError(f"unforced: {explain(error)}") from None
        return self


_COLUMNS = (*Template.model_fields, *(f"unforced.{name}" for name in _Texts.model_fields))


class _File(Frozen):
    name: str
    templates: tuple[_Entry, ...]


def read_templates(path: Path, name: str, unforced: bool) -> TemplateSet:
    stem, suffix = name_parts(path)
    is_table = suffix in SUFFIXES and not stem.lower().endswith(".toml")  # Notepad adds .txt
    try:
        content = {"templates": list(_rows(path))} if is_table else read_toml(path)
        file = _File.model_validate({"name": name} | content)
        if not file.templates:
            raise InputError(f"{path} has no templates. Add at least one.")
        templates = TemplateSet(
            name=file.name, templates=tuple(entry.form(unforced) for entry in file.templates)
        )
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}.") from error
    if unforced and (lacking := [entry.id for entry in file.templates if not entry.unforced]):
        raise InputError(
            f"{path}: template {lacking[0]!r} has no unforced form. "
            "Give it an `unforced.instruction`, an `unforced.completion` or both."
        )
    return templates


def _rows(path: Path) -> Iterator[_Entry]:
    rows = read_table(path, ["id", "kind", "positive", "negative"])
    for row in itertools.islice(rows, MAX_TEMPLATES + 1):
        # A line break in a cell is the same one, whatever system saved it.
        cells = {name: re.sub("\r\n?", "\n", row.text(name)) for name in _COLUMNS}
        for name in ("positive", "negative", *_Texts.model_fields):
            if is_spreadsheet_error(cells[name]):
                raise row.error(name, "text in place of this spreadsheet error")
        given = {name: text for name in Template.model_fields if (text := cells[name])}
        unforced = {n: text for n in _Texts.model_fields if (text := cells[f"unforced.{n}"])}
        try:
            yield _Entry.model_validate(given | {"unforced": unforced or None})
        except ValidationError as error:
            raise InputError(f"{row.place}: {explain(error)}.") from error
