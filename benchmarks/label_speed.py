"""Time and memory of `eventmill label`, beside the usual spaCy script: python benchmarks/label_speed.py"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from shared_data import TASKS, about, inputs, run_script

import eventmill
from eventmill.examples.announcements import example_files


def timed(tables, documents, out, *options):
    """Wall seconds, and the peak of the resident memory of all its processes together, in GB."""
    command = [sys.executable, "-m", "eventmill", "label", "--tables", tables, "--documents", documents, "--out", out]
    began, peak = time.perf_counter(), 0
    process = psutil.Popen([*command, *options], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children()]))
        time.sleep(0.1)
    assert process.returncode == 0
    return time.perf_counter() - began, peak / 1e9


def report(name, seconds, memory):
    print(f"| {name} | {seconds:.1f} | {memory:.1f} |", flush=True)


def main():
    print("| input | seconds | GB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        eventmill.write_example(scratch / "example")
        report(
            "the bundled example", *timed(scratch / "example/tables", scratch / "example/documents", scratch / "run")
        )
        for count in (2000, 20_000):
            for name, text in example_files(count).items():
                (path := scratch / str(count) / name).parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")
            made = scratch / str(count)
            report(f"{count:,} made-up announcements", *timed(made / "tables", made / "documents", made / "run"))
        for task in ("chfinann", "contracts", "fewfc", "wikipedia"):
            seconds, memory = timed(*inputs(task), scratch / task, "--level", about(task)["level"])
            report(task, seconds, memory)
        report(
            "wikipedia again, new threshold",
            *timed(*inputs(task), scratch / task, "--level", "sentence", "--min-confidence", "0.8"),
        )
    peer = run_script("yardsticks/speed.py", TASKS / task, "spacy")
    ideal = peer["tables_s"] + peer["corpus_s"] / os.cpu_count()
    print(f"\nspaCy on wikipedia, given {os.cpu_count()} perfect cores: {ideal:.1f} s, {ideal / seconds:.1f}x ours")


if __name__ == "__main__":
    main()
