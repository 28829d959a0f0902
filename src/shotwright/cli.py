"""The command line. Commands import what they need, so that --help is instant."""

import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from enum import StrEnum
from pathlib import Path
from tempfile import gettempdir
from typing import TYPE_CHECKING, Annotated, Any
from uuid import uuid4

import typer
from typer import Argument, Option
from typer.core import TyperCommand

from shotwright import __version__
from shotwright.bundled import bundled_graphs
from shotwright.engine.launching import one_launched_early
from shotwright.errors import Refused, Stopped, Terminated
from shotwright.process import tune_for_models

if TYPE_CHECKING:
    from shotwright.api import Job

Graph = Annotated[str, Argument(help=f"A saved ComfyUI workflow, or one of: {', '.join(bundled_graphs())}.")]
Inputs = Annotated[
    list[str] | None, Option("--input", help="A video, folder, glob or list (.txt, .csv, .jsonl). Repeatable.")
]
Assignments = Annotated[list[str] | None, Option("--set", help='Set a widget: "Trim Clips.min_seconds=2". Repeatable.')]
Profile = Annotated[str | None, Option(help="The models to use: auto, small, large or paper.")]
ComfyUI = Annotated[Path | None, Option(help="A ComfyUI checkout, for a graph that holds nodes of other packs.")]
AllowDownloads = Annotated[
    bool, Option("--allow-downloads", help="Let the graph download over 10 GB of models without asking.")
]

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


class Spare(StrEnum):
    unused = "unused"
    retired = "retired"


class LogLevel(StrEnum):
    debug = "debug"
    info = "info"
    warning = "warning"
    error = "error"


def _print_version(is_requested: bool) -> None:
    if is_requested:
        typer.echo(f"shotwright {__version__}")
        raise typer.Exit


Version = Annotated[bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")]
Verbosity = Annotated[
    LogLevel | None,
    Option(case_sensitive=False, help="The console's log level; info shows tracebacks. Default: warning."),
]


class _RunCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Typer has no option whose value may be left out."""
        for number, following in enumerate([*args, ""][1:]):
            if args[number] == "--ray" and not re.fullmatch(r"auto|local|[^-].*:\d+", following):
                args[number] = "--ray="
        return super().parse_args(ctx, args)


@app.callback()
def shotwright(log_level: Verbosity = None, version: Version = False) -> None:
    """Turn raw video into training data for video models."""


@app.command(cls=_RunCommand)
def run(
    context: typer.Context,
    graph: Graph,
    inputs: Inputs = None,
    output: Annotated[Path | None, Option(help="The output folder. By default the graph's, under output/.")] = None,
    demo: Annotated[bool, Option("--demo", help="Use sample footage and the small models.")] = False,
    settings: Assignments = None,
    profile: Profile = None,
    limit: Annotated[int | None, Option(min=1, help="Take only the first so many sources.")] = None,
    workers: Annotated[
        int | None, Option(min=0, max=1024, help="Worker processes, which share out the GPUs. By default one.")
    ] = None,
    ray: Annotated[
        str | None, Option(metavar="[ADDRESS]", help="Run on Ray: auto, HOST:PORT, or with neither a new one here.")
    ] = None,
    shard: Annotated[
        str | None, Option(metavar="I/N", help="Do one share of the sources, up to the next whole-set node.")
    ] = None,
    comfyui: ComfyUI = None,
    cache: Annotated[Path | None, Option(help="The result store. By default inside the output folder.")] = None,
    timeout: Annotated[
        int, Option(min=1, max=10**6, help="Seconds without progress after which a worker counts as hung.")
    ] = 1800,
    keep_going: Annotated[bool, Option("--keep-going", help="Go on though many sources in a row fail.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Check the graph; list its stages and models.")] = False,
    prune: Annotated[
        bool, Option("--prune", help="Take absent sources, and earlier one-off edits, out of a finished build.")
    ] = False,
    allow_downloads: AllowDownloads = False,
    log_level: Verbosity = None,
    version: Version = False,  # here too, since runner/execute.py is this command
) -> None:
    """Run a graph. Exits with 0 if all went well, 1 if something failed, 2 if refused before any work."""
    failed, has_one_worker = False, workers in (None, 1) and ray is None and not dry_run
    with _command(), one_launched_early() if has_one_worker else nullcontext():
        from shotwright import terminal
        from shotwright.engine.teamwork import is_helper

        job = _prepare_with_consent(
            graph,
            allow_downloads or dry_run,
            inputs=inputs or (),
            output=output,
            settings=settings or (),
            demo=demo,
            profile=profile,
            limit=limit,
            cache=cache,
            workers=workers,
            ray=ray,
            shard=shard,
            comfyui=comfyui,
            timeout_seconds=timeout,
            keep_going=keep_going,
            prune=prune,
            log_level=log_level or _get_log_level(context),
        )
        for change in job.demo_changes:
            terminal.console.print(f"Demo setting: {change}")
        for build in job.builds:
            terminal.console.quiet = is_helper(build.plan)
            terminal.show_start(build)
            if dry_run:
                terminal.show_plan(build.plan)
                continue
            with terminal.progress_bars(build.plan) as progress:
                outcome = build.run(progress)
            terminal.show_outcome(outcome)
            failed |= bool(outcome.failed)
    raise typer.Exit(int(failed))


@app.command()
def estimate(
    context: typer.Context,
    graph: Graph,
    inputs: Inputs = None,
    sample: Annotated[int, Option(min=1, help="How many sources to try.")] = 20,
    settings: Assignments = None,
    profile: Profile = None,
    comfyui: ComfyUI = None,
    allow_downloads: AllowDownloads = False,
) -> None:
    """Run a few sources, and work out the time, yield and disk of them all. Keeps nothing."""
    with _command():
        from shotwright import overviews, terminal
        from shotwright.export.estimate import estimate

        unused = Path(gettempdir(), uuid4().hex)  # the graph's own folder may belong to another
        job = _prepare_with_consent(
            graph,
            allow_downloads,
            log_level=_get_log_level(context),
            inputs=inputs or (),
            output=unused,
            settings=settings or (),
            profile=profile,
            comfyui=comfyui,
            workers=1,
        )
        for build in job.builds:
            with terminal.progress_bars(build.plan) as progress:
                found = estimate(build, sample, progress)
            overviews.show_estimate(found)


@app.command()
def status(
    folder: Annotated[Path, Argument(help="An output folder.")],
    as_json: Annotated[bool, Option("--json", help="For scripts.")] = False,
) -> None:
    """Say how a running or finished build stands, from any machine that sees its folder."""
    with _command():
        from shotwright.export.status import read_status
        from shotwright.overviews import show_status

        found = read_status(folder)
        typer.echo(found.model_dump_json()) if as_json else show_status(found)


@app.command()
def store(
    folder: Annotated[Path, Argument(help="An output folder, or a store.")],
    reclaim: Annotated[list[Spare] | None, Option(help="Delete this part for good. Repeatable.")] = None,
) -> None:
    """Show what takes up room in a store, or delete what no build needs."""
    with _command():
        from rich.filesize import decimal

        from shotwright.export.space import Space
        from shotwright.overviews import show_space

        space = Space.of(folder)
        if reclaim:
            typer.echo(f"Freed {decimal(space.reclaim(part.value for part in reclaim))}.")
        show_space(space)


@app.command()
def download(graph: Graph, profile: Profile = None, settings: Assignments = None, comfyui: ComfyUI = None) -> None:
    """Fetch a graph's models without loading them, for machines that have no network."""
    with _command():
        from shotwright import terminal
        from shotwright.api import models_of
        from shotwright.models import fetching

        models = list(models_of(graph, settings=settings or (), profile=profile, comfyui=comfyui))
        terminal.show_models(models)
        for backend in models:
            fetching.download(backend)
        terminal.console.print("Every model of the graph is on this machine.")


@app.command()
def check(
    graph: Graph = "build_goku",
    profile: Profile = None,
    settings: Assignments = None,
    comfyui: ComfyUI = None,
    frames: Annotated[
        int, Option(min=2, max=1000, help="Of the sample. Fewer are quicker, but test less memory.")
    ] = 81,
) -> None:
    """Run a sample through each model of a graph, downloading what is missing. Exits with 1 if any fails."""
    with _command():
        from shotwright import terminal
        from shotwright.api import models_of
        from shotwright.models.trials import Sample, try_models

        models = models_of(graph, settings=settings or (), profile=profile, comfyui=comfyui)
        terminal.show_models(list(models))
        failed = False
        for trial in try_models(models, Sample(frames)):
            terminal.show_trial(trial)
            failed |= bool(trial.problem)
    raise typer.Exit(int(failed))


def _get_log_level(context: typer.Context) -> str:
    """Return the --log-level that came before the command's name."""
    return context.find_root().params["log_level"] or LogLevel.warning


def _prepare_with_consent(graph: str, allow_downloads: bool, **options: Any) -> "Job":
    """Call `prepare`, and ask about a large download if a terminal is there to answer."""
    from shotwright.api import prepare
    from shotwright.models.download_limit import DownloadNotAllowed

    try:
        return prepare(graph, allow_downloads=allow_downloads, **options)
    except DownloadNotAllowed as error:
        if not (sys.stdin.isatty() and sys.stdout.isatty() and typer.confirm(f"{error.summary} Download them?")):
            raise
    return prepare(graph, allow_downloads=True, **options)


@contextmanager
def _command() -> Iterator[None]:
    tune_for_models()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    before = signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    except Refused as error:
        typer.secho(f"Refused: {error}", fg="red", err=True)
        raise typer.Exit(2) from None
    except (Stopped, Terminated, OSError) as error:
        typer.secho(f"Stopped: {error}\nFinished work is kept; run the same command to go on.", fg="red", err=True)
        raise typer.Exit(1) from None
    finally:
        signal.signal(signal.SIGTERM, before)


def _terminate(number: int, frame: object) -> None:
    signal.signal(number, signal.SIG_IGN)  # a scheduler may send several, and tidying up must not be cut short
    raise Terminated("it was told to end (SIGTERM).")
