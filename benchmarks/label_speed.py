"""Time and memory of `eventmill label`, beside a spaCy script: python benchmarks/label_speed.py FOLDER [NAME...]

FOLDER keeps the larger inputs, which take some minutes to make.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from larger_inputs import MAKERS, made
from shared_data import TASKS, inputs, run_script

import eventmill

NAMES = ["example", "chfinann", "contracts", "fewfc", "wikipedia", *MAKERS]
TIMES_WIKIPEDIA = {"wikipedia": 1, "small_files": 1, "tenfold": 10, "tenfold_new_names": 10}


def timed(tables, documents, out, *options):
    """Wall seconds, and the peak of the resident memory of all its processes together, in GB."""
    command = [sys.executable, "-m", "eventmill", "label", "--tables", tables, "--documents", documents, "--out", out]
    began, peak = time.perf_counter(), 0
    process = psutil.Popen([*command, *options], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children()]))
        with suppress(psutil.TimeoutExpired):
            process.wait(0.2)
    assert process.returncode == 0
    return time.perf_counter() - began, peak / 1e9


def inputs_of(name, folder):
    if name == "example":
        eventmill.write_example(folder / name)
        return folder / name / "tables", folder / name / "documents"
    return made(folder, name) if name in MAKERS else inputs(name)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=NAMES)
    options = parser.parse_args()
    if TIMES_WIKIPEDIA.keys() & options.names:
        print("spaCy:", peer := run_script("yardsticks/speed.py", TASKS / "wikipedia", "spacy"))
    print("| input | documents | records | events | seconds | GB | times as fast as spaCy |\n|" + "---|" * 7)
    for name in options.names:
        paths = inputs_of(name, options.folder)
        with tempfile.TemporaryDirectory() as out:
            seconds, memory = timed(*paths, out)
            counts, ratio = eventmill.open_run(out).manifest.counts, ""
            if times := TIMES_WIKIPEDIA.get(name):
                ratio = f"{(peer['tables_s'] + times * peer['corpus_s'] / os.cpu_count()) / seconds:.1f}"
            sizes = counts.documents_read, sum(counts.records.values()), sum(counts.events.values())
            print(f"| {name} |", *(f"{n:,} |" for n in sizes), f"{seconds:.1f} | {memory:.2f} | {ratio} |", flush=True)
            if name == "wikipedia":
                again = timed(*paths, out, "--min-confidence", "0.8")
                print("| wikipedia again, with another threshold | | | | {:.1f} | {:.2f} | |".format(*again))


if __name__ == "__main__":
    main()
