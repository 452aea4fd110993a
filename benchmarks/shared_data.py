"""The public tasks that the benchmarks run on. EVENTMILL_SHARED names their folder."""

import json
import os
import subprocess
import sys
from pathlib import Path

if "EVENTMILL_SHARED" not in os.environ:
    raise SystemExit("Set EVENTMILL_SHARED to the folder of public data.")
SHARED = Path(os.environ["EVENTMILL_SHARED"])
TASKS = SHARED / "data" / "tasks"


def about(task):
    return json.loads((TASKS / task / "task.json").read_text(encoding="utf-8"))


def inputs(task):
    return TASKS / task / "tables", next((TASKS / task).glob("documents*"))


def run_script(script, *arguments):
    """The JSON that one of the shared scripts prints last."""
    done = subprocess.run([sys.executable, SHARED / script, *arguments], capture_output=True, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])
