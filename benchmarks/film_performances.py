"""From Freebase's CVTs to films that it lacks: python benchmarks/film_performances.py FOLDER [KEY=VALUE]...

Labels Wikipedia with `film.performance`, trains `keyarg`, and shows what it finds in sentences of our own.
"""

import gzip
import json
import sys
import time
from pathlib import Path

from shared_data import inputs

import eventmill

# By film. The last two sentences state no performance.
SENTENCES = {
    "Anora": "Mikey Madison starred in Anora in 2024.",
    "Past Lives": "In 2023, Greta Lee played Nora Moon in Past Lives.",
    "The Holdovers": "Paul Giamatti appeared as Paul Hunham in the comedy The Holdovers (2023).",
    "Nomadland": "Nomadland is a 2020 drama film starring Frances McDormand and David Strathairn.",
    "Aftersun": "Paul Mescal is best known for his role in the film Aftersun.",
    "Minari": "Steven Yeun had the lead role in Minari, which was released in 2020.",
    "The Banshees of Inisherin": "The Banshees of Inisherin was shot on two islands off the Irish coast.",
    "Oppenheimer": "Critics in London and Paris praised the sound of Oppenheimer.",
}


def main(folder, *pairs):
    tables, documents = inputs("wikipedia")
    dump, run, model = tables / "freebase-films.nq.gz", Path(folder, "films"), Path(folder, "films-keyarg")
    facts = gzip.decompress(dump.read_bytes()).decode()
    assert not [film for film in SENTENCES if f'"{film}"' in facts], "a film is in the table"
    if not (run / "manifest.json").exists():
        eventmill.label(dump, documents, run, types=["film.performance"], workers=1)
    began = time.process_time()
    eventmill.train("keyarg", run, model, settings=dict(pair.split("=") for pair in pairs))
    print(f"{(time.process_time() - began) / 60:.1f} CPU minutes on", eventmill.open_run(run).manifest.counts.events)
    print({name: score.f1 for name, score in eventmill.evaluate(model, run).tasks.items()})
    (model / "new.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in SENTENCES.values()))
    for document in eventmill.predict(model, model / "new.jsonl"):
        found = (", ".join(f"{each.role}: {each.text}" for each in event.arguments) for event in document.events)
        print(f"| {document.text} | {'; '.join(found) or 'nothing'} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
