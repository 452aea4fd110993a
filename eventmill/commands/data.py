"""Making and converting runs."""

import os
from collections.abc import Sequence
from importlib import import_module

import msgspec

from eventmill.commands.paths import Path, Paths, as_list
from eventmill.labelers.plan import STRATEGIES, Filter, Matcher, Settings, StrategyName
from eventmill.schemas import files
from eventmill.schemas.annotated import EXPORTERS
from eventmill.schemas.documents import Language, Level
from eventmill.schemas.errors import EventmillError, check_choice
from eventmill.schemas.event_schema import Schema, dump_schema, load_schema
from eventmill.schemas.progress import QUIET, Progress
from eventmill.schemas.runs import Run, open_run

EXAMPLES = ("announcements", "sentences")
_DEFAULTS = Settings()


def _given(schema: Path | None) -> Schema:
    return load_schema(os.fspath(schema)) if schema else Schema()


def label(
    tables: Paths,
    documents: Paths,
    out: Path,
    *,
    schema: Path | None = None,
    language: Language | None = None,
    level: Level | None = None,
    strategy: StrategyName = _DEFAULTS.strategy,
    min_confidence: float = _DEFAULTS.min_confidence,
    negative_ratio: float = _DEFAULTS.negative_ratio,
    parser: str | None = None,
    verify: str | None = None,
    matcher: Matcher | None = None,
    filter: Filter | None = None,
    workers: int | None = None,
    beam_options: Sequence[str] = (),
    progress: Progress = QUIET,
) -> Run | None:
    """Align the records of `tables` to `documents`, and write a run to `out`. A Dataflow dry run returns None."""
    check_choice("strategy", strategy, STRATEGIES)
    choices = {"language": language, "level": level, "strategy": strategy, "parser": parser, "verify": verify}
    try:
        settings = msgspec.convert(
            choices | {"min_confidence": min_confidence, "negative_ratio": negative_ratio}, Settings
        )
    except msgspec.ValidationError as error:
        raise EventmillError(f"Bad setting: {error}.") from None
    if workers is not None and workers < 1:
        raise EventmillError(f"There must be at least one worker, not {workers}.")
    given = _given(schema)

    from eventmill.pipelines import labelling
    from eventmill.pipelines.runners import Runner

    request = labelling.Request(as_list(tables), as_list(documents), os.fspath(out), given, settings, matcher, filter)
    with Runner(beam_options, workers, progress) as runner:
        if runner.is_dry_run:
            progress.say(f"Dry run: built the graphs of {', '.join(labelling.build_graphs(request, runner))}.")
            return None
        labelling.Labelling(request, runner, progress).run()
    return open_run(out)


def draft_schema(tables: Paths, *, schema: Path | None = None, progress: Progress = QUIET) -> str:
    """The schema that `label` would use for these tables, as YAML to edit."""
    from eventmill.labelers import drafting
    from eventmill.schemas.tables import TABLE_FORMATS, group_sources, read_source

    inputs, skipped = files.find_files(as_list(tables), TABLE_FORMATS)
    profiles, notes = [], files.describe_skipped(skipped)
    for source in group_sources([file.path for file in inputs]):
        table = read_source(source)
        profiles.append(drafting.profile_table(table))
        notes += table.notes
    if not any(profiles):
        raise EventmillError(" ".join(notes))
    for note in notes:
        progress.say(note)
    return dump_schema(drafting.draft_schema(drafting.merge_profiles(profiles), _given(schema)))


def import_corpus(
    paths: Paths, format: str, out: Path, *, schema: Path | None = None, progress: Progress = QUIET
) -> Run:
    """Turn an annotated corpus into a run."""
    from eventmill.labelers import importing

    importing.import_corpus(as_list(paths), format, os.fspath(out), _given(schema), progress)
    return open_run(out)


def export_run(run: Path, format: str, out: Path) -> int:
    """Write all of a run's documents in another format. Returns how many there were."""
    check_choice("export format", format, EXPORTERS)
    return EXPORTERS[format](open_run(run).documents(), os.fspath(out))


def write_example(folder: Path, name: str = EXAMPLES[0]) -> None:
    """Write a bundled example: `tables/`, `documents/` to label and `new/` to predict on."""
    check_choice("example", name, EXAMPLES)
    contents = import_module(f"eventmill.examples.{name}").example_files()
    copies = {f"{os.fspath(folder)}/{path}": text.encode() for path, text in contents.items()}
    for target, content in copies.items():
        if files.exists(target) and files.read_bytes(target) != content:
            raise EventmillError(f"{target} is there already, and differs from the example. Choose another folder.")
    for target, content in copies.items():
        files.write_bytes(target, content)
