import socket
from pathlib import Path

import pytest
from apache_beam.runners.dataflow.dataflow_runner import DataflowRunner

import eventmill
from eventmill import EventmillError
from eventmill.cli import main

JOBS = ["Deal facts", "Join names", "Read tables", "Count names", "Index records"]
JOBS += ["Cut large files", "Scan documents", "Write labels"]
OFFLINE = [
    *[
        "--runner=DataflowRunner",
        "--project=demo-project",
        "--region=us-central1",
        "--no_auth",
        "--sdk_location=container",
    ],
    *["--temp_location=gs://demo-bucket/tmp", "--staging_location=gs://demo-bucket/stage"],
    f"--setup_file={Path(__file__).parents[2] / 'setup.py'}",
]


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    """Google's libraries look for credentials and call Cloud Storage on their own."""

    def refuse(*arguments, **_):
        raise OSError("this test has no network")

    for name, value in {
        "NO_GCE_CHECK": "true",
        "GCE_METADATA_HOST": "127.0.0.1",
        "GCE_METADATA_IP": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("apache_beam.internal.gcp.auth.get_service_credentials", lambda *_: None)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)


def test_every_jobs_graph_builds_for_dataflow(monkeypatch):
    graphs, run_pipeline = [], DataflowRunner.run_pipeline

    def recording(runner, *arguments, **options):
        result = run_pipeline(runner, *arguments, **options)
        graphs.append({transform.unique_name for transform in runner.proto_pipeline.components.transforms.values()})
        return result

    monkeypatch.setattr(DataflowRunner, "run_pipeline", recording)
    paths = ["--tables=gs://demo-bucket/tables", "--documents=gs://demo-bucket/documents", "--out=gs://demo-bucket/run"]
    assert main(["label", *paths, *OFFLINE, "--dry_run=true"]) == 0
    for graph, job in zip(graphs, JOBS, strict=True):
        assert {f"{job}/Step", f"{job}/Merge", f"{job}/Save"} <= graph


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (OFFLINE, "workers cannot reach tables"),
        (["--max_wrokers=3"], "--max_wrokers=3 is not an option"),
        ([OFFLINE[0], "--dry_run=true"], "project"),
    ],
)
def test_mistakes_in_options_stop_the_run_before_it_starts(tmp_path, options, message):
    with pytest.raises(EventmillError, match=message):
        eventmill.label("tables", "documents", tmp_path, beam_options=options)
