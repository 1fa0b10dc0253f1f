"""Templates and conditions, which turn a questionnaire's statements into prompts."""

from pathlib import Path

from probvaa._util.errors import InputError
from probvaa._util.files import packaged
from probvaa.prompting.templates import TemplateSet, read_paper_templates, read_templates
from probvaa.questionnaire.model import require_language
from probvaa.questionnaire.paper import fetch_probvaa

_OR_ENGLISH = "Or give --language en, to ask about your own statements with English instructions."


def builtin_files(for_options: bool = False) -> dict[str, Path]:
    """Return the files of the built-in templates by language, English first."""
    english = packaged("prompts", "with_options.toml" if for_options else "builtin.toml")
    others = sorted(english.parent.glob(f"{english.stem}.*.toml"))
    return {"en": english} | {path.name.split(".")[1]: path for path in others}


def load_templates(
    name: str | Path = "builtin",
    language: str = "en",
    unforced: bool = False,
    for_options: bool = False,
) -> TemplateSet:
    """Return `builtin`, `paper` (fetched on first use), or the template set in a file.

    A file is assumed to be in `language`. Unforced templates let a model decline or take no side.
    `for_options` says that the questions have options, which take the place of the labels.
    """
    found = _read(name, language, unforced, for_options)
    if for_options and found.templates[0].labels:
        raise InputError(
            f"These questions have options, but the templates {found.name} offer two labels. Use "
            "--templates builtin, or templates that have {options} in place of their labels."
        )
    if not (for_options or found.templates[0].labels):
        raise InputError(
            f"The templates {found.name} list options, but these statements have none. Give "
            "--likert 5, or add the column `options` to the questionnaire."
        )
    return found


def _read(name: str | Path, language: str, unforced: bool, for_options: bool) -> TemplateSet:
    if name == "paper":
        remedy = f"Use --templates builtin. {_OR_ENGLISH}"
        require_language("The template set paper", language, ["en"], remedy)
        if unforced:
            raise InputError(
                "The paper's templates have no unforced form. Use --templates builtin."
            )
        return read_paper_templates(fetch_probvaa())
    if name == "builtin":
        remedy = (
            "Write templates in the statements' language, and give that file to --templates. "
            + _OR_ENGLISH
        )
        files = builtin_files(for_options)
        require_language("The template set builtin", language, files, remedy)
        return read_templates(files[language], "builtin", unforced)
    path = Path(name).expanduser()
    if not path.is_file():
        raise InputError(f"No templates {str(name)!r}. Give builtin, paper or a file's path.")
    return read_templates(path, path.stem, unforced)
