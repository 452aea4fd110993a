"""The training loop's own settings, and how `--set KEY=VALUE` reaches them and a model's."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from eventmill.schemas.errors import EventmillError

Config = TypeVar("Config", bound=Struct)
Positive = Annotated[float, Meta(gt=0)]


class LoopConfig(Struct, frozen=True, kw_only=True):
    epochs: Positive = 60
    steps: Annotated[int, Meta(ge=1)] | None = None  # replaces `epochs`
    batch_tokens: Annotated[int, Meta(ge=1)] = 6000  # per process, before accumulation
    accumulation: Annotated[int, Meta(ge=1)] = 1
    learning_rate: Positive = 6e-3
    encoder_learning_rate: Positive = 3e-5
    schedule: Literal["linear", "constant"] = "linear"
    weight_decay: Annotated[float, Meta(ge=0)] = 0.05
    clip: Positive | None = 5.0
    evaluations: Annotated[int, Meta(ge=1)] = 12
    dev_documents: Annotated[int, Meta(ge=1)] = 4000
    device: str | None = None


def apply_settings(kind: type[Config], values: Mapping[str, Any]) -> Config:
    """Build a config from those of the values that are its own. Strings are read as the type that the setting has."""
    own = {
        key: None if str(value).lower() in ("none", "null") else value
        for key, value in values.items()
        if key in kind.__struct_fields__
    }
    try:
        return msgspec.convert(own, kind, strict=False)
    except msgspec.ValidationError as error:
        key = str(error).rpartition("$.")[2].rstrip("`")
        raise EventmillError(
            f"Bad setting {key}={values.get(key)}: {str(error).partition(' - at')[0]}. See docs/models.md."
        ) from None
