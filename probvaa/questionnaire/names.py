"""Find the file or folder that a questionnaire's name stands for."""

from pathlib import Path

from probvaa._util.errors import InputError
from probvaa._util.files import packaged
from probvaa.questionnaire import paper
from probvaa.questionnaire.model import require_language


def locate(name: str | Path, language: str) -> Path:
    """Return the file or folder that a dataset's name or path stands for."""
    if name == "builtin":
        remedy = "Use --dataset probvaa, or your own statements."
        require_language("The questionnaire builtin", language, ["en"], remedy)
        return packaged("datasets", "builtin.csv")
    if name == "probvaa":
        paper.require_translation(language)
        return paper.fetch_probvaa()
    path = Path(name).expanduser()
    if not (str(name) and (path.is_file() or path.is_dir())):
        raise InputError(f"No dataset {str(name)!r}. Give builtin, probvaa or a file's path.")
    return path
