"""Which weights to load, and where."""

from pathlib import Path
from typing import Annotated, Literal, TypedDict

from pydantic import Field

from probvaa.frozen import Frozen


class ModelKeywords(TypedDict, total=False):
    """`ModelOptions` as the keywords of a public function."""

    revision: str | None
    adapter: str | Path | None
    device: str
    dtype: Literal["auto", "float32", "bfloat16", "float16"]


class ModelOptions(Frozen):
    revision: str | None = None
    adapter: str | None = None
    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
