"""`train` from end to end: settle the settings, build a model for the runs, train it and write its folder."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import chain, islice
from typing import Any

import msgspec
import torch

from eventmill.schemas import files
from eventmill.schemas.documents import Document, Split
from eventmill.schemas.errors import EventmillError
from eventmill.schemas.progress import QUIET, Progress
from eventmill.schemas.runs import Run
from eventmill.trainers.hardware import Team, joining_team, pick_device
from eventmill.trainers.logs import TrainingLog
from eventmill.trainers.loop import Course, Trainer
from eventmill.trainers.model_folder import (
    History,
    Model,
    ModelCard,
    build_model,
    inherit_weights,
    load_model,
    model_folder,
    save_model,
)
from eventmill.trainers.models import recipe_of, resolve_settings
from eventmill.trainers.recipe import Material
from eventmill.trainers.scoring import Trial
from eventmill.trainers.stream import BatchStream

_SURVEYED_DOCUMENTS = 20_000  # of each run, for the vocabulary


def train_model(
    name: str,
    runs: Sequence[Run],
    out: str,
    settings: Mapping[str, Any],
    init: str | None,
    seed: int,
    deadline: float | None,
    progress: Progress,
) -> History:
    folder = model_folder(out)
    with joining_team(pick_device(settings.get("device"))) as team:
        leads = team.rank == 0
        with folder.writing() if leads else nullcontext("") as staged:
            model = _new_model(name, runs, settings, load_model(init) if init else None, seed, team)
            torch.manual_seed(seed + team.rank)
            # A checkpoint is picked up only by the very training that wrote it.
            identity = msgspec.json.encode(
                [
                    model.card,
                    [run.manifest for run in runs],
                    team.size,
                    init and files.describe(f"{init}/model.safetensors"),
                ]
            )
            key = hashlib.sha256(identity).hexdigest()[:12]
            checkpoint = f"{folder.work}/checkpoints/{key}-{team.rank}.safetensors"
            history = _fit(
                model, runs, team, checkpoint, f"{folder.path}/logs/{key}", deadline, progress if leads else QUIET
            )
            if leads:
                save_model(model, history, staged)
        if leads:
            files.remove(f"{folder.work}/checkpoints")
    return history


def _sample(runs: Sequence[Run], split: Split, limit: int) -> Iterator[Document]:
    return chain.from_iterable(islice(run.documents(split), limit) for run in runs)


def material_of(runs: Sequence[Run]) -> Material:
    return Material([run.manifest for run in runs], partial(_sample, runs, "train", _SURVEYED_DOCUMENTS))


def _count(runs: Sequence[Run], split: Split) -> int:
    return sum(run.manifest.counts.documents.get(split, 0) for run in runs)


def _new_model(
    name: str, runs: Sequence[Run], settings: Mapping[str, Any], earlier: Model | None, seed: int, team: Team
) -> Model:
    recipe, material = recipe_of(name), material_of(runs)
    if earlier and type(earlier.card.config) is not recipe.config:
        raise EventmillError(f"{name} cannot continue from a {earlier.card.model} model. Give --init a {name} model.")
    inherited = {key: getattr(earlier.card.config, key) for key in recipe.structural} if earlier else {}
    config, loop = resolve_settings(name, settings, team.device.type == "cuda", inherited)
    if changed := [key for key, value in inherited.items() if getattr(config, key) != value]:
        raise EventmillError(
            f"The model given to --init has {changed[0]}={inherited[changed[0]]}, which cannot change."
        )
    if reason := recipe.lacks(material):
        raise EventmillError(f"{name} cannot learn from {', '.join(run.path for run in runs)}: {reason}.")
    inventory = recipe.survey(config, material, earlier and earlier.card.inventory)
    torch.manual_seed(seed)
    vocabulary, weights = recipe.vocabulary(config, material, earlier.vocabulary if earlier else None)
    language = runs[0].manifest.language
    card = ModelCard(model=name, language=language, seed=seed, config=config, loop=loop, inventory=inventory)
    torch.manual_seed(seed)
    model = build_model(card, vocabulary)
    inherit_weights(model.extractor, earlier.extractor.state_dict() if earlier else weights)
    model.extractor.to(team.device)
    return model


def _fit(
    model: Model,
    runs: Sequence[Run],
    team: Team,
    checkpoint: str,
    logs: str,
    deadline: float | None,
    progress: Progress,
) -> History:
    recipe, loop, train_documents = recipe_of(model.card.model), model.card.loop, _count(runs, "train")

    def score_dev() -> float | None:
        trial = Trial("dev", runs[0].manifest.source)
        report = recipe.score(model.extractor, _sample(runs, "dev", loop.dev_documents), trial)
        return recipe.merit(report) if report.micro.gold else None

    shards = [shard for run in runs for shard in run.shards("train")]
    stream = BatchStream(shards, model.extractor, loop.batch_tokens, model.card.seed, team)
    log = TrainingLog(logs, train_documents, progress)
    dev_share = min(_count(runs, "dev"), loop.dev_documents) / train_documents
    with progress.stage(f"Train on {team.device}", 1) as report:
        course = Course(stream, train_documents, dev_share, score_dev, deadline, checkpoint, report, log)
        trainer = Trainer(model.extractor, loop, team, course)
        if trainer.steps:
            progress.say(f"Resuming an interrupted training at step {trainer.steps:,}.")
        return trainer.run()
