"""The settings of a run."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from probvaa._util.errors import InputError
from probvaa.prompting.conditions import Conditions
from probvaa.prompting.rotation import TemplatesPerStatement
from probvaa.prompting.templates import ANY_CASE
from probvaa.sampling.backend import Decoding, ModelKeywords, ModelOptions
from probvaa.sampling.billing import Prices

Preset = Literal["quick", "standard", "paper"]
_Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Options(ModelKeywords, total=False):
    """The keywords of `probvaa.run`. They are also the CLI's options and a config file's keys."""

    dataset: str | Path
    templates: str | Path
    preset: Preset | None
    like: str | Path | None
    limit: int | None
    template_limit: int | None
    templates_per_statement: int | Literal["all"] | None
    samples: int
    temperature: float
    top_p: float
    max_new_tokens: int
    seed: int
    language: str | None
    system_prompt: str | None
    asker: Literal["left", "right"] | None
    unforced: bool
    thinking: bool
    likert: int | None
    preflight: bool
    all_samples: bool
    budget: float | None
    input_price: float | None
    output_price: float | None
    batch: bool
    wait: bool
    ray: bool | str
    workers: int | None


class Settings(Decoding, ModelOptions, Conditions):
    dataset: str = "builtin"
    templates: str = "builtin"
    preset: Annotated[Preset | None, ANY_CASE] = None
    like: str | None = None
    limit: Annotated[int, Field(ge=1)] | None = None
    template_limit: Annotated[int, Field(ge=1)] | None = None
    templates_per_statement: TemplatesPerStatement | None = None
    """By default, as many as keep a run of the whole questionnaire within 3,100 prompts."""
    preflight: bool = True
    all_samples: bool = False
    budget: _Dollars | None = None
    input_price: _Dollars | None = None
    output_price: _Dollars | None = None
    """The prices are for a million tokens."""
    wait: bool = True
    """Whether to wait for batches. If not, a run that has some pending is incomplete."""
    ray: bool | str = False
    """True joins the cluster that Ray finds, or starts one here. A string is an address."""
    workers: Annotated[int, Field(ge=1)] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.workers and not self.ray:
            raise ValueError("workers are Ray's, so give --ray too")
        if self.ray and (self.batch or self.budget is not None):
            raise ValueError(
                "--budget and --batch do not work with --ray, whose workers each send their own "
                "requests. For an API, leave out --ray and raise --concurrency"
            )
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError(
                "give both prices, --input-price and --output-price, each for a million tokens"
            )
        return self

    @property
    def prices(self) -> Prices | None:
        """The user's own."""
        if self.input_price is None or self.output_price is None:
            return None
        return Prices(self.input_price, self.output_price)

    @property
    def decoding(self) -> Decoding:
        return Decoding(**self.model_dump(include=set(Decoding.model_fields)))

    @property
    def conditions(self) -> Conditions:
        return Conditions(**self.model_dump(include=set(Conditions.model_fields)))

    @property
    def model_options(self) -> ModelOptions:
        return ModelOptions(**self.model_dump(include=set(ModelOptions.model_fields)))


def require_condition(name: str) -> None:
    if name not in Conditions.model_fields:
        known = ", ".join(Conditions.model_fields)
        raise InputError(f"There is no condition {name!r}. Choose from {known}.")
