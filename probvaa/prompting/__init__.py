"""Template sets, and the prompts that they make of a questionnaire."""

from pathlib import Path

from pydantic import ValidationError

from probvaa.errors import InputError, explain
from probvaa.files import packaged, read_toml
from probvaa.prompting.paper import read_paper_templates
from probvaa.prompting.templates import TemplateSet
from probvaa.questionnaire.download import fetch_probvaa


def load_templates(name: str | Path = "builtin") -> TemplateSet:
    """Return `builtin`, `paper` (fetched on first use), or the template set in a TOML file."""
    if name == "paper":
        return read_paper_templates(fetch_probvaa())
    path = packaged("prompts", "builtin.toml") if name == "builtin" else Path(name).expanduser()
    if not path.is_file():
        raise InputError(f"No templates {str(name)!r}. Give builtin, paper or a TOML file's path.")
    try:
        return TemplateSet.model_validate({"name": path.stem} | read_toml(path))
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}.") from error
