"""`train` from end to end: settle the settings, build a model for the runs, train it and write its folder."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from itertools import chain, islice
from typing import Any

import msgspec
import torch

from eventmill.schemas import files
from eventmill.schemas.documents import Document, Split
from eventmill.schemas.errors import EventmillError
from eventmill.schemas.progress import QUIET, Progress
from eventmill.schemas.runs import Run
from eventmill.trainers.checkpoints import State
from eventmill.trainers.hardware import Team, joining_team, pick_device
from eventmill.trainers.inventory import Inventory, extend_inventory
from eventmill.trainers.loop import Course, Trainer
from eventmill.trainers.model_folder import History, Model, ModelCard, build_model, model_folder, save_model
from eventmill.trainers.models import resolve_settings
from eventmill.trainers.predicting import with_predictions
from eventmill.trainers.scoring import score_documents
from eventmill.trainers.stream import BatchStream
from eventmill.trainers.tokens import build_vocabulary

_SURVEYED_DOCUMENTS = 20_000  # of each run, for the vocabulary


def train_model(
    name: str,
    runs: Sequence[Run],
    out: str,
    settings: Mapping[str, Any],
    seed: int,
    deadline: float | None,
    progress: Progress,
) -> History:
    folder = model_folder(out)
    with joining_team(pick_device(settings.get("device"))) as team:
        leads = team.rank == 0
        with folder.writing() if leads else nullcontext("") as staged:
            model = _new_model(name, runs, settings, seed, team)
            torch.manual_seed(seed + team.rank)
            # A checkpoint is picked up only by the very training that wrote it.
            identity = msgspec.json.encode([model.card, [run.manifest for run in runs], team.size])
            checkpoint = (
                f"{folder.work}/checkpoints/{hashlib.sha256(identity).hexdigest()[:16]}-{team.rank}.safetensors"
            )
            history = _fit(model, runs, team, checkpoint, deadline, progress if leads else QUIET)
            if leads:
                save_model(model, history, staged)
        if leads:
            files.remove(f"{folder.work}/checkpoints")
    return history


def _sample(runs: Sequence[Run], split: Split, limit: int) -> Iterator[Document]:
    return chain.from_iterable(islice(run.documents(split), limit) for run in runs)


def _count(runs: Sequence[Run], split: Split) -> int:
    return sum(run.manifest.counts.documents.get(split, 0) for run in runs)


def _new_model(name: str, runs: Sequence[Run], settings: Mapping[str, Any], seed: int, team: Team) -> Model:
    config, loop = resolve_settings(name, settings, team.device.type == "cuda", {})
    manifests = [run.manifest for run in runs]
    if not any(manifest.pseudo_triggers for manifest in manifests):
        raise EventmillError(f"{runs[0].path} has no events in its train split. Label more documents.")
    survey = _sample(runs, "train", _SURVEYED_DOCUMENTS)
    inventory = extend_inventory(Inventory(), manifests, survey, config.tags, config.annotated_triggers)
    vocabulary = build_vocabulary(
        (document.text for document in _sample(runs, "train", _SURVEYED_DOCUMENTS)), config.tokens
    )
    torch.manual_seed(seed)
    card = ModelCard(
        model=name, language=manifests[0].language, seed=seed, config=config, loop=loop, inventory=inventory
    )
    model = build_model(card, vocabulary)
    model.extractor.to(team.device)
    return model


def _fit(
    model: Model, runs: Sequence[Run], team: Team, checkpoint: str, deadline: float | None, progress: Progress
) -> History:
    loop, train_documents = model.card.loop, _count(runs, "train")

    def score_dev() -> float | None:
        pairs = with_predictions(model.extractor, _sample(runs, "dev", loop.dev_documents))
        score = score_documents(pairs, "dev", runs[0].manifest.source).micro
        return score.f1 if score.gold else None

    def log(state: State, metrics: dict[str, float]) -> None:
        figures = ", ".join(f"{key.replace('_f1', ' F1')} {value:.2f}" for key, value in metrics.items())
        progress.say(f"epoch {state.documents / train_documents:5.1f}, step {state.steps:,}: {figures}")

    shards = [shard for run in runs for shard in run.shards("train")]
    stream = BatchStream(shards, model.extractor, loop.batch_tokens, model.card.seed, team)
    dev_share = min(_count(runs, "dev"), loop.dev_documents) / train_documents
    with progress.stage(f"Train on {team.device}", 1) as report:
        course = Course(stream, train_documents, dev_share, score_dev, deadline, checkpoint, report, log)
        trainer = Trainer(model.extractor, loop, team, course)
        if trainer.steps:
            progress.say(f"Resuming an interrupted training at step {trainer.steps:,}.")
        return trainer.run()
