"""The settings of the document-level models. docs/models.md explains each."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from eventmill.trainers.inventory import TagSet
from eventmill.trainers.tokens import TokenUnit

Count = Annotated[int, Meta(ge=1)]
Rate = Annotated[float, Meta(ge=0, lt=1)]


class DocumentConfig(Struct, frozen=True, kw_only=True):
    width: Annotated[int, Meta(ge=8, multiple_of=8)] = 128
    layers: Count = 2
    document_layers: Count = 1
    context: Literal["lstm", "transformer"] = "lstm"
    encoder: str | None = None  # a Hugging Face model in place of the embeddings
    freeze_encoder: bool = False
    dropout: Rate = 0.25
    token_dropout: Rate = 0.05
    tokens: TokenUnit = "words"
    tags: TagSet = "kinds"
    other_entities: bool = True  # tag the dates and amounts that fill no role, too
    sentence_tokens: Annotated[int, Meta(ge=8)] = 128
    window_sentences: Annotated[int, Meta(ge=4)] = 96
    entity_weight: Rate = 0.2
    recall_bias: float = 2.0  # taken from the O tag's score, so that the head has more entities to choose from
    least_teaching: Annotated[float, Meta(ge=0, le=1)] = 0.5  # the chance of gold entities when sampling has set in

    edges: Literal["labelled", "plain"] = "labelled"
    pseudo_triggers: Annotated[int, Meta(ge=0)] = 1
    annotated_triggers: bool = False
    keep_duplicates: bool = False
