"""Which weights to load, and where."""

from typing import Annotated, Literal

from pydantic import Field

from probvaa.frozen import Frozen


class ModelOptions(Frozen):
    revision: str | None = None
    adapter: str | None = None
    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
