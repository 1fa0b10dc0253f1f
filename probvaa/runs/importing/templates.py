"""Find the template under which an imported answer was given, if that is known."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from probvaa._util.cells import by_name, look_up, normalise
from probvaa._util.errors import InputError
from probvaa._util.frozen import digest
from probvaa.prompting import load_templates
from probvaa.prompting.conditions import Conditions
from probvaa.prompting.templates import MAX_TEMPLATES, Template, TemplateSet
from probvaa.runs.manifest import UNKNOWN, ForeignTemplate, Source


class Templates:
    """The set that `--templates` names, and the foreign templates that a file adds to it."""

    def __init__(self, name: str | Path, conditions: Conditions, for_options: bool) -> None:
        self.name, self._conditions, self._for_options = name, conditions, for_options
        self._foreign: dict[str, str] = {}

    @cached_property
    def _set(self) -> TemplateSet | None:
        if self.name == UNKNOWN:
            return None
        language, unforced = self._conditions.language, self._conditions.unforced
        return load_templates(self.name, language, unforced, self._for_options)

    @cached_property
    def _known(self) -> dict[str, Template]:
        return {template.id: template for template in self._set.templates} if self._set else {}

    @cached_property
    def _ids(self) -> dict[str, str]:
        return by_name(self._known)

    def drop_default(self) -> None:
        """Take the prompts as unknown, unless the user has named a set other than the default."""
        if self.name == "builtin":
            self.name = UNKNOWN

    def only_one(self, path: Path) -> str:
        """Return the template of a file that names none."""
        self.drop_default()
        if len(self._known) > 1:
            raise InputError(
                f"{path} does not say which of the templates {self.name} each answer had. Add the "
                "column `template`, give a file with one template, or leave out --templates."
            )
        return next(iter(self._known), UNKNOWN)

    def find(self, name: str, has_stance: bool) -> str | None:
        """Return a template's id, or None if its answers cannot be read without its labels."""
        if (known := look_up(name, self._ids)) is not None:
            return known
        if name and (has_stance or self._for_options or not self._known or name == UNKNOWN):
            return self._foreign.setdefault(normalise(name), name)
        return None

    def expected(self) -> str:
        """Return the words that complete "use ..." for a name that `find` does not accept."""
        if not self._set:
            return "a name"
        return (
            f"an id like {self._set.templates[0].id} from the set {self._set.name}; check "
            f"--templates, or give --templates {UNKNOWN} for prompts of your own"
        )

    def named(self, ids: Iterable[str], whose: str) -> tuple[Template | ForeignTemplate, ...]:
        """Return the templates with these ids: the set's in its order, and then the others."""
        if len(used := dict.fromkeys(ids)) > MAX_TEMPLATES:
            raise InputError(f"{whose} names over {MAX_TEMPLATES} templates. Check that column.")
        return (
            *(template for id_, template in self._known.items() if id_ in used),
            *(ForeignTemplate(id=id_) for id_ in used if id_ not in self._known),
        )

    def source(self) -> Source:
        if not self._set:
            return Source(name=UNKNOWN, fingerprint=digest([]))
        return Source(name=self._set.name, fingerprint=self._set.fingerprint())
