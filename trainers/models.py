"""The models by name, each with its defaults and the settings of its paper."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from torch import nn

from eventmill.schemas.errors import EventmillError, check_choice
from eventmill.trainers.document.by_tags import GreedyHead, KeySentenceHead
from eventmill.trainers.document.config import DocumentConfig
from eventmill.trainers.document.doc2edag import PathHead
from eventmill.trainers.document.git import TrackedPathHead
from eventmill.trainers.document.labelled_edges import LabelledEdgeHead
from eventmill.trainers.document.ptpcg import PlainGraphHead
from eventmill.trainers.inventory import Inventory
from eventmill.trainers.settings import LoopConfig, apply_settings

Values = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Recipe:
    head: Callable[[DocumentConfig, Inventory], nn.Module]
    default: Values
    paper: Values


def _graph_head(config: DocumentConfig, inventory: Inventory) -> nn.Module:
    return (LabelledEdgeHead if config.edges == "labelled" else PlainGraphHead)(config, inventory)


_PAPERS = {
    "width": 768,
    "dropout": 0.1,
    "convolution": 0,
    "token_dropout": 0,
    "tokens": "characters",
    "tags": "roles",
    "window_sentences": 64,
    "entity_weight": 0.05,
    "recall_bias": 0,
    "least_teaching": 0.1,
    "epochs": 100,
    "accumulation": 8,
    "batch_tokens": 7300,  # eight ChFinAnn announcements
    "schedule": "constant",
    "weight_decay": 0,
    "clip": None,
    "evaluations": 100,
}
_PTPCG = _PAPERS | {"edges": "plain", "document_layers": 2, "learning_rate": 5e-4}
_TRANSFORMERS = {"context": "transformer", "layers": 4, "document_layers": 4, "learning_rate": 1e-4}
_BASELINE = _PAPERS | _TRANSFORMERS | {"other_entities": False, "forks": "any", "reject_weight": 3, "absent_types": 1}
_ON_GPU = {"width": 384, "batch_tokens": 16_000, "learning_rate": 1.5e-3}
_TINY = {"width": 32, "layers": 1, "document_layers": 1, "batch_tokens": 1500, "learning_rate": 0.015, "dropout": 0.1}
# Heads that read a role from its tag need the tagger's own best guess, and have nothing to learn from sampling.
_BY_TAGS = {"tags": "roles", "recall_bias": 0.5, "least_teaching": 1, "entity_weight": 0.5}
_BY_PATHS = {
    "tags": "roles",
    "recall_bias": 1,
    "document_layers": 2,
    "learning_rate": 3e-3,
    "dropout": 0.15,
    "entity_weight": 0.4,
}

MODELS = {
    "ptpcg": Recipe(_graph_head, {}, _PTPCG),
    "trans-ptpcg": Recipe(
        _graph_head,
        {"context": "transformer", "dropout": 0.1, "learning_rate": 3e-3, "convolution": 5},
        _PTPCG | _TRANSFORMERS,
    ),
    "doc2edag": Recipe(PathHead, _BY_PATHS, _BASELINE),
    "git": Recipe(TrackedPathHead, _BY_PATHS, _BASELINE | {"layers": 8}),
    "greedy-dec": Recipe(GreedyHead, _BY_PATHS | _BY_TAGS, _BASELINE),
    "dcfee-o": Recipe(partial(KeySentenceHead, several=False), _BY_TAGS, _BASELINE | {"least_teaching": 1}),
    "dcfee-m": Recipe(partial(KeySentenceHead, several=True), _BY_TAGS, _BASELINE | {"least_teaching": 1}),
}


def resolve_settings(name: str, given: Values, on_gpu: bool, inherited: Values) -> tuple[DocumentConfig, LoopConfig]:
    """The user's settings, over those `inherited` from an earlier model, over a preset."""
    check_choice("model", name, MODELS)
    for key in given:
        check_choice("setting", key, ["preset", *DocumentConfig.__struct_fields__, *LoopConfig.__struct_fields__])
    recipe = MODELS[name]
    default = {**recipe.default, **(_ON_GPU if on_gpu else {})}
    presets = {"default": default, "paper": {**recipe.default, **recipe.paper}, "tiny": {**recipe.default, **_TINY}}
    check_choice("preset", preset := given.get("preset", "default"), presets)
    values = {**presets[preset], **inherited, **given}
    if apply_settings(DocumentConfig, values).pseudo_triggers > 1:
        if given.get("edges") == "labelled":
            raise EventmillError("Labelled edges start from one trigger. For more pseudo_triggers, use edges=plain.")
        values["edges"] = "plain"
    config = apply_settings(DocumentConfig, values)
    if config.tags != "roles" and recipe.default.get("least_teaching") == 1:
        raise EventmillError(f"{name} reads each role from an entity's tag, so it needs tags=roles.")
    if not config.pseudo_triggers and not config.annotated_triggers:
        raise EventmillError("With pseudo_triggers=0 there is no trigger. Set annotated_triggers=true as well.")
    return config, apply_settings(LoopConfig, values)
