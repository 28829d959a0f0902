"""One build: check it, run it, and fill its output folder. Every host comes through here."""

import logging
import platform
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from importlib.metadata import distributions
from itertools import chain
from pathlib import Path
from typing import Any, Self

from shotwright import __version__
from shotwright.cache.digests import persist_digests
from shotwright.cache.directory import SHARES
from shotwright.engine.executor import ALONE, Executor, Loaded, Staffing, load
from shotwright.engine.failures import is_disk_full
from shotwright.engine.ledger import Account, Progress
from shotwright.engine.shares import Shares
from shotwright.engine.store import Store
from shotwright.engine.teamwork import do_share, is_helper
from shotwright.errors import Refused, Stopped
from shotwright.export.card import render_card
from shotwright.export.earlier_edits import EarlierEdits
from shotwright.export.folder import DROPPED_FILE, MANIFEST_FILE, WORK_FOLDER, OutputFolder
from shotwright.export.layouts.choosing import check_layout, layout_files
from shotwright.export.layouts.writing import write_layout
from shotwright.export.pins import benchmark_documents
from shotwright.export.report import write_report
from shotwright.export.retired import RetiredFiles
from shotwright.export.rows import Listing, Row, dropped_row, get_row_order
from shotwright.export.space import name_in_store, note_finish, note_start
from shotwright.export.status import RunStatus, forget_shards, reporting
from shotwright.export.yields import task_rows
from shotwright.graph.plan import Plan
from shotwright.graph.settings import Host
from shotwright.graph.workflow import Workflow
from shotwright.logs import LOG_FILE, LogConfig, open_log
from shotwright.media.footage import release_frames
from shotwright.records import Case, Drop, Edit, Record
from shotwright.records.review import REJECTED, Review
from shotwright.source_registry import SourceRegistry

LIBRARIES = ("av", "diffusers", "numpy", "opencv-python-headless", "torch", "transformers")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    folder: Path
    manifest: list[Row]
    dropped: list[Row]
    run: dict[str, Any]
    summary: dict[str, Any] | None = None  # of a benchmark
    shard: RunStatus | None = None  # if it was only that, and so wrote no manifest
    items: list[Record] = field(default_factory=list)  # the records of the manifest's rows
    retired_directory: Path | None = None  # where the files in `run["retired"]` are

    def __repr__(self) -> str:
        """A notebook would print every row."""
        return f"<{len(self.manifest)} kept, {len(self.dropped)} dropped, {len(self.failed)} failed: {self.folder}>"

    @property
    def failed(self) -> list[Row]:
        return [row for row in self.dropped if row["status"] == "failed"]


class Build:
    """Making one checks everything that can be checked, raises `Refused` if need be, and writes nothing."""

    def __init__(
        self, workflow: Workflow, plan: Plan, host: Host, staffing: Staffing = ALONE, prune: bool = False
    ) -> None:
        path = host.output_folder(plan.last.values["folder"])
        self.plan, self._host, self.staffing = plan, host, staffing
        self.folder = OutputFolder(path, workflow, host.cache)
        self._prunes = prune or plan.last.values["prune"]
        self._accumulates = plan.last.upstream[0].node.output == Edit.socket and any(
            step.node.accumulates for step in plan.steps
        )
        check_layout(plan.last)
        self.folder.check()
        self._load_sources()
        plan.review = Review.of_folder(path)

    def _load_sources(self) -> None:
        self._registry = self.folder.read_source_registry()
        self._loaded: Loaded = load(
            self.plan, replace(self._host, output=self.folder.path, source_registry=self._registry)
        )
        if problem := self._describe_missing_sources():
            raise Refused(problem)

    def _describe_missing_sources(self) -> str | None:
        if self._prunes or self._accumulates:
            return None
        return self.folder.describe_missing_sources(self._registry, self._list_source_paths())

    def _list_source_paths(self) -> list[tuple[str, Path]]:
        return [(item.source, item.path) for item in self.sources if item.path]

    @property
    def sources(self) -> list[Any]:
        return [item for items in self._loaded.values() for item in items if not isinstance(item, Drop)]

    def narrowed(self, sources: set[str], path: Path) -> Self:
        """The same for some of its sources, into another folder with a store of its own."""
        other = copy(self)
        other.folder, other._registry = OutputFolder(path, self.folder.workflow), SourceRegistry()
        other._loaded = {
            step: [item for item in items if not isinstance(item, Drop) and item.source in sources]
            for step, items in self._loaded.items()
        }
        return other

    def run(self, progress: Progress = lambda account: None) -> Outcome:
        """In a team, the outcome is the first process's; the others' is empty."""
        try:
            return self._run(progress)
        except OSError as error:
            if is_disk_full(error):
                raise Stopped("the disk is full") from error
            raise

    def _run(self, progress: Progress) -> Outcome:
        folder, shard = self.folder, self.staffing.shard
        with ExitStack() as stack:
            if not (helps := is_helper(self.plan)):
                stack.enter_context(folder.claim(shard))
                if folder.read_source_registry().entries != self._registry.entries:  # another run has come between
                    self._load_sources()
                note_start(folder.path, folder.store_root)
            log_path = None if helps else folder.path / LOG_FILE
            stack.enter_context(self._log_run(log_path))
            stack.callback(release_frames)
            do_share(self.plan, self._loaded, folder.store_root, self._host, progress)
            store = stack.enter_context(Store(folder.store_root))
            stack.enter_context(persist_digests(store))
            earlier_edits = self._read_earlier_edits()
            self.plan.edit_ids = earlier_edits.ids if earlier_edits else None
            executor = Executor(self.plan, store, progress, folder.path / WORK_FOLDER, self.staffing, log_path)
            if helps:
                executor.run({})
                return Outcome(folder.path, [], [], self._details(executor))

            shares = Shares(
                store.root / SHARES / name_in_store(folder.path, store.root), self.plan, self._loaded, shard
            )
            status = RunStatus(
                shard=shard, started=time.time(), profile=self.plan.profile, key=(shard and shares.key) or ""
            )
            stack.enter_context(reporting(folder.path, status, executor))
            listings = executor.run(self._loaded, shares=shares)
            dropped = [dropped_row(drop, account.step.title) for account in executor.accounts for drop in account.drops]
            dropped.sort(key=get_row_order)
            if shard:
                return Outcome(folder.path, [], dropped, self._details(executor), shard=status)
            outcome = self._export(executor, listings, dropped, None if self._prunes else earlier_edits)
            note_finish(folder.path, executor.ledger.folders)
            shares.discard()
            forget_shards(folder.path)
        return outcome

    @contextmanager
    def _log_run(self, path: Path | None) -> Iterator[None]:
        with open_log(LogConfig(path, self.staffing.log_level)):
            log.info("Shotwright %s runs %s on %d sources", __version__, self.folder.workflow.name, len(self.sources))
            try:
                yield
            except BaseException:
                log.info("The run stopped", exc_info=True)
                raise

    def _read_earlier_edits(self) -> EarlierEdits | None:
        if not self._accumulates:
            return None
        return EarlierEdits(self.folder.path, *map(self.folder.read_rows, (MANIFEST_FILE, DROPPED_FILE)))

    def _export(
        self, executor: Executor, listings: list[Listing], dropped: list[Row], earlier_edits: EarlierEdits | None
    ) -> Outcome:
        folder, accounts, review = self.folder, executor.accounts, self.plan.review
        if any(row["status"] == "failed" for row in dropped) and (problem := self._describe_missing_sources()):
            raise Stopped(problem)  # a drive went away during the run
        details = self._details(executor) | {"tasks": task_rows(accounts, listings)}
        earlier_models = (folder.read_run() or {}).get("models", [])
        all_listings, all_dropped = listings, dropped
        if earlier_edits:
            all_listings, all_dropped = earlier_edits.merge(listings, dropped, review, self.plan.last.title)
            rejected_ids = {row["id"] for row in all_dropped if row["reason"] == REJECTED}  # some have no record now
            review = Review(decision for decision in review.decisions if decision.id not in rejected_ids)
        if earlier_count := len(all_listings) - len(listings):
            used = {model["name"] for model in details["models"]}  # the licences of the others still apply
            details["models"] += [model | {"loads": 0} for model in earlier_models if model["name"] not in used]
            details["earlier_edits"] = earlier_count
        records = chain((listing.item for listing in all_listings), (d.item for a in accounts for d in a.drops))
        if unmatched := review.unmatched(records):
            details["unmatched_decisions"] = unmatched
        summary, documents = self._findings(listings, details)
        documents |= render_card(folder.path, all_listings, details, earlier_models)
        details["documents"] = sorted(documents)

        retired = RetiredFiles(folder.path, folder.store_root)
        registry = self._registry.with_sources(self._list_source_paths())
        folder.publish(all_listings, all_dropped, documents, retired, registry)
        write_layout(folder.path, layout_files(self.plan.last, all_listings, documents, folder.path), retired)
        details["retired"] = sorted(retired.names)
        write_report(folder.path, details, all_listings, accounts, summary)
        folder.write_run(details)
        rows, items = [listing.row for listing in listings], [listing.item for listing in listings]
        return Outcome(folder.path, rows, dropped, details, summary, items=items, retired_directory=retired.directory)

    def _findings(self, listings: list[Listing], details: Row) -> tuple[Row | None, dict[str, str]]:
        cases = [listing.item for listing in listings if isinstance(listing.item, Case)]
        if not (findings := next((case.findings for case in cases if case.findings), None)):
            return None, {}
        if not findings.summary:
            return None, findings.documents
        summary, own = benchmark_documents(
            cases, findings.summary, details, self.folder.workflow, self.plan, self._host
        )
        return summary, findings.documents | own

    def _details(self, executor: Executor) -> dict[str, Any]:
        libraries = {name: found.version for name in LIBRARIES for found in distributions(name=name)}
        return {
            "versions": {"shotwright": __version__, "python": platform.python_version(), **libraries},
            "profile": self.plan.profile,
            "seed": self.plan.settings.seed,
            "models": [
                {"name": backend.name, "revision": use.revision, "licence": backend.licence, "loads": use.loads}
                for number, backend in enumerate(self.plan.backends)
                if (use := executor.ledger.models.get(number))
            ],
            "nodes": [_node_row(account) for account in executor.accounts],
            "sources": [{"source": item.source, "path": _get_relative_path(item)} for item in self.sources],
        }


def _get_relative_path(item: Any) -> str:
    """Return where a loaded item is within its input. The absolute path is only in the source registry."""
    return getattr(item, "relative_path", None) or (
        item.path.name if isinstance(item, Case) and item.path else item.source
    )


def _node_row(account: Account) -> Row:
    return {
        "id": account.step.id,
        "title": account.step.title,
        "in": account.received,
        "out": account.out,
        "dropped": account.dropped,
        "cached": account.cached,
        "seconds": round(account.seconds, 3),
        "load_seconds": account.work["loading_ms"] / 1000,
        **({"shard_seconds": round(account.shard_seconds, 3)} if account.shard_seconds else {}),
        "frames_decoded": account.work["frames_decoded"],
        "bytes_hashed": account.work["bytes_hashed"],
        **{name: count for name, count in account.work.items() if name.endswith(("_tokens", "_embedded"))},
    }
