"""Lets a result be shown in a notebook, although the code that shows it is imported later."""

import pkgutil
from typing import ClassVar


class ShownInNotebook:
    _shown_by: ClassVar[str]
    """The function that returns its HTML, as `module:name`."""

    def _repr_html_(self) -> str:
        html: str = pkgutil.resolve_name(self._shown_by)(self)
        return html
