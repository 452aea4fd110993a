"""Checks and timings of the trainers, on a GPU if there is one: python benchmarks/trainers.py

With no --run it makes its own data. Each line gives documents a second in training and in prediction, and the share of
the device's measured matrix-product rate that the model's own products reach.
"""

import argparse
import tempfile
import time
from itertools import islice
from pathlib import Path

import torch
from torch.utils.flop_counter import FlopCounterMode

import eventmill
from eventmill.examples.announcements import stories
from eventmill.schemas.exchange.jsonl import write_jsonl
from eventmill.trainers.hardware import mixed_precision, pick_device
from eventmill.trainers.model_folder import load_model
from eventmill.trainers.models import MODELS
from eventmill.trainers.predicting import with_predictions


def made_up_run(folder, count):
    """Three announcements make a document about as long as a real one. Only names are labelled, with no Beam."""
    told, documents = stories(3 * count, seed=3), []
    for number in range(count):
        parts = list(islice(told, 3))
        text = "\n".join(story.text for story in parts)
        events = [
            eventmill.Event(
                name,
                tuple(
                    eventmill.Argument(at, at + len(value), role, value)
                    for role, value in cells.items()
                    if isinstance(value, str) and (at := text.find(value)) >= 0
                ),
            )
            for story in parts
            for name, cells in story.events
        ]
        documents.append(eventmill.Document(str(number), text, events=tuple(events)))
    write_jsonl(documents, str(folder / "made-up.jsonl"))
    return eventmill.import_corpus(folder / "made-up.jsonl", "jsonl", folder / "run")


def product_rate(device):
    """Floating-point operations a second in a large matrix product, in the precision that training uses."""
    size = 8192 if device.type == "cuda" else 1536
    left, right = torch.randn(2, size, size, device=device)
    with mixed_precision(device):
        float((left @ right)[0, 0])
        began = time.perf_counter()
        for _ in range(10):
            product = left @ right
        float(product[0, 0])
    return 20 * size**3 / (time.perf_counter() - began)


def training_operations(extractor, documents):
    """Per document. Fused LSTMs are opaque to the counter, so theirs are counted from the weights they apply."""
    recurrent = []
    hooks = [
        module.register_forward_hook(
            lambda lstm, inputs, _: recurrent.append(
                inputs[0][..., 0].numel() * sum(map(torch.numel, lstm.parameters()))
            )
        )
        for module in extractor.modules()
        if isinstance(module, torch.nn.LSTM)
    ]
    with FlopCounterMode(display=False) as counter:
        extractor.train()(
            [example for document in documents for example in extractor.examples(document)], 0.0
        ).backward()
    for hook in hooks:
        hook.remove()
    return (counter.get_total_flops() + 6 * sum(recurrent)) / len(documents)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS))
    parser.add_argument("--run", type=Path)
    parser.add_argument("--minutes", type=float, default=1.0, help="of training, for each model")
    parser.add_argument("--predict", type=int, default=200, help="documents to time prediction on")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options, device = parser.parse_args(), pick_device()
    rate = product_rate(device)
    hardware = torch.cuda.get_device_name() if device.type == "cuda" else "CPU"
    print(f"{hardware}: {rate / 1e9:,.0f} GFLOP/s in a matrix product")
    print(
        "| model | parameters | dev F1 | training | prediction | share of the product rate |\n|---|---|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as scratch:
        run = eventmill.open_run(options.run) if options.run else made_up_run(Path(scratch), 2000)
        documents = list(islice(run.documents("test"), options.predict))
        for name in options.models:
            settings = {"evaluations": 1, "dev_documents": options.predict} | dict(
                pair.split("=") for pair in options.set
            )
            history = eventmill.train(
                name, run.path, f"{scratch}/model", max_minutes=options.minutes, settings=settings
            )
            extractor = load_model(f"{scratch}/model").extractor.to(device)
            list(with_predictions(extractor, islice(run.documents("dev"), options.predict)))  # to warm up
            began = time.perf_counter()
            predicted = [events for _, events in with_predictions(extractor, documents)]
            speed = len(documents) / (time.perf_counter() - began)
            share = training_operations(extractor, documents[:4]) * history.documents_per_second / rate
            cells = [
                name,
                f"{history.parameters / 1e6:.1f}M",
                history.dev_f1,
                history.documents_per_second,
                f"{speed:.1f}",
                f"{share:.0%}",
            ]
            print("|", " | ".join(map(str, cells)), "|")
            if device.type == "cuda":
                on_cpu = [events for _, events in with_predictions(extractor.cpu(), documents[:50])]
                agreed = sum(mine == theirs for mine, theirs in zip(predicted, on_cpu, strict=False)) / len(on_cpu)
                assert agreed >= 0.9, f"{name}: the GPU and the CPU agree on only {agreed:.0%} of documents"


if __name__ == "__main__":
    main()
