"""Scores of the sentence-level models: python benchmarks/sentence_models.py FOLDER MODEL DATA [KEY=VALUE]...

Makes the run if FOLDER lacks it, trains, and prints test scores. DATA is one of the keys of RUNS.
"""

import csv
import json
import random
import re
import sys
import tarfile
import time
from functools import partial
from pathlib import Path

from shared_data import SHARED, TASKS, inputs, run_script

import eventmill

CORPORA = SHARED / "data" / "corpora"


def generated(task, out, **options):
    return eventmill.label(*inputs(task), out, workers=1, **options)


def half_the_rows(out):
    tables, randomness = out.with_suffix(".tables"), random.Random(0)
    tables.mkdir(exist_ok=True)
    for table in sorted(inputs("fewfc")[0].iterdir()):
        header, *rows = csv.reader(table.open(encoding="utf-8", newline=""))
        with (tables / table.name).open("w", encoding="utf-8", newline="") as half:
            csv.writer(half).writerows([header, *randomness.sample(rows, len(rows) // 2)])
    return eventmill.label(tables, inputs("fewfc")[1], out, workers=1)


def with_relations(out):
    """Each table's first two roles are related."""
    types = {}
    for table in sorted(inputs("hyperred")[0].iterdir()):
        first, second = next(csv.reader(table.open(encoding="utf-8")))[1:3]
        types[table.stem] = {"relations": {f"{first}_{second}": [first, second]}}
    out.with_suffix(".yaml").write_text(json.dumps({"types": types}))
    return generated("hyperred", out, schema=out.with_suffix(".yaml"))


def joined_genia(out):
    """The abstracts that have both events and relations. Test is the task's devel; dev is an eighth of its train."""
    with tarfile.open(CORPORA / "genia" / "genia2011.tar.gz") as archive:
        members = {
            m: found for m in archive if (found := re.search(r"(ge|rel)/original-data/(\w+)/(PMID-(\d+)\.\w+)", m.name))
        }
        related = {found[4] for found in members.values() if found[1] == "rel"}
        for member, found in members.items():
            if found[4] in related:
                split = "test" if found[2] == "devel" else "train" if int(found[4]) % 8 else "dev"
                target = out.with_suffix(".brat") / found[1] / split / found[3]
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(archive.extractfile(member).read())
    return eventmill.import_corpus(out.with_suffix(".brat"), "brat", out)


RUNS = {
    "fewfc": partial(generated, "fewfc"),
    "fewfc-gold": partial(eventmill.import_corpus, TASKS / "fewfc" / "gold.jsonl.gz", "jsonl"),
    "fewfc-half": half_the_rows,
    "hyperred": with_relations,
    "phee": partial(eventmill.import_corpus, CORPORA / "phee" / "phee.jsonl.gz", "jsonl"),
    "genia": joined_genia,
}


def main(folder, model, data, *pairs):
    run, out = Path(folder) / data, Path(folder) / re.sub(r"[^\w=.]", "-", " ".join([model, data, *pairs]))
    if not (run / "manifest.json").exists():
        run.parent.mkdir(parents=True, exist_ok=True)
        RUNS[data](run)
    began = time.process_time()
    history = eventmill.train(model, run, out, settings=dict(pair.split("=") for pair in pairs))
    minutes = (time.process_time() - began) / 60
    print(f"{model} {data} {' '.join(pairs)}: dev F1 {history.dev_f1}, {minutes:.1f} CPU minutes")
    if (task := data.partition("-")[0]) in ("fewfc", "hyperred"):
        shown = out / "test.jsonl"
        gold = eventmill.import_corpus(TASKS / task / "gold.jsonl.gz", "jsonl", out / "gold").documents("test")
        shown.write_text("".join(json.dumps({"id": each.id, "text": each.text}) + "\n" for each in gold))
        eventmill.write_predictions(out, eventmill.predict(out, shown), out / "events.jsonl")
        print("  against the gold:", run_script("score.py", TASKS / task, out / "events.jsonl", "--split", "test"))
    for protocol in () if task == "fewfc" else ("strict", "paper") if model == "jrnn" else ("strict",):
        report = eventmill.evaluate(out, run, protocol=protocol)
        print(f"  {protocol}:", {name: score.f1 for name, score in report.tasks.items()})


if __name__ == "__main__":
    main(*sys.argv[1:])
