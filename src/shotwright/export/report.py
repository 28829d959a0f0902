"""report.html: the funnel, score histograms and playable samples, in one file that opens offline."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from shotwright import records
from shotwright.bench.documents import heading
from shotwright.engine.ledger import Account
from shotwright.export.folder import REPORT_FILE
from shotwright.export.pages import LOCAL_MEDIA_SCRIPT, MediaLinks, render
from shotwright.export.rows import Listing, describe, footage_of, get_shareable_reason, media_of
from shotwright.export.training import exported_section
from shotwright.files import write_text
from shotwright.records import Drop, Record

KEPT_SAMPLES = 24
DROPPED_SAMPLES = 6
STORYBOARDS = 200  # of each track
CASES = 100
FILMS = 40
CHARACTERS = 40  # of each film
BINS = 20


@dataclass(frozen=True)
class Histogram:
    name: str
    low: float
    high: float
    bars: list[tuple[int, int]]  # kept, dropped

    @property
    def tallest(self) -> int:
        return max(map(sum, self.bars))


def write_report(
    folder: Path, run: dict[str, Any], listings: list[Listing], accounts: list[Account], summary: dict[str, Any] | None
) -> None:
    drops, links = [drop for account in accounts for drop in account.drops], MediaLinks(folder)
    page = render(
        "report.html.jinja",
        local_media_script=LOCAL_MEDIA_SCRIPT,
        run=run,
        name=folder.name,
        kept_count=len(listings),
        failed_count=sum(drop.status == "failed" for drop in drops),
        dropped_count=len(drops),
        histograms=_histograms([listing.item for listing in listings], [drop.item for drop in drops]),
        kept=[
            _kept_card(listing, links)
            for listing in _samples([x for x in listings if isinstance(x.item, records.Clip | records.Edit)])
        ],
        tracks=_tracks(listings, links),
        casts=_casts(listings),
        training=next((exported_section(x.item) for x in listings if isinstance(x.item, records.Trained)), None),
        summary=summary,
        heading=heading,
        comparisons=_comparisons(listings),
        dropped=[
            (account.step.title, len(account.drops), [_dropped_card(d, links) for d in _worth_showing(account.drops)])
            for account in accounts
            if account.drops
        ],
    )
    links.write_script()
    write_text(folder / REPORT_FILE, page)


def _spread[T](items: Sequence[T], count: int) -> list[T]:
    count = min(count, len(items))
    return [items[len(items) * part // count] for part in range(count)]


def _samples(listings: list[Listing]) -> list[Listing]:
    """As many of each task, so that a rare one is seen too."""
    by_task = defaultdict(list)
    for listing in listings:
        by_task[listing.item.planned_task or ""].append(listing)
    return [listing for task in sorted(by_task) for listing in _spread(by_task[task], -(-KEPT_SAMPLES // len(by_task)))]


def _tracks(listings: list[Listing], links: MediaLinks) -> dict[str, tuple[int, list[dict[str, Any]]]]:
    """For each track, how many sequences it has, and the cards of those that are shown."""
    by_track = defaultdict(list)
    for listing in listings:
        if isinstance(listing.item, records.Sequence):
            by_track[listing.row["track"]].append(listing)
    return {
        track: (len(own), [_kept_card(listing, links) | listing.row for listing in _spread(own, STORYBOARDS)])
        for track, own in sorted(by_track.items())
    }


def _casts(listings: list[Listing]) -> dict[str, list[dict[str, Any]]]:
    """The characters of each film's kept sequences, those in most shots first."""
    films: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    for listing in listings:
        if isinstance(item := listing.item, records.Sequence):
            for entry, character in zip(listing.row["cast"], item.cast, strict=True):
                card = films[item.source].setdefault(character.id, entry | {"shots": set(), "pairs": 0})
                card["shots"] |= {shot.id for shot in item.shots if character in shot.cast}
                card["pairs"] += character == item.subject
    return {
        film: sorted(films[film].values(), key=lambda card: -len(card["shots"]))[:CHARACTERS]
        for film in _spread(list(films), FILMS)
    }


def _comparisons(listings: list[Listing]) -> list[list[dict[str, Any]]]:
    """The rows of a number of cases, each with all its methods."""
    by_case = defaultdict(list)
    for listing in listings:
        if isinstance(listing.item, records.Case):
            by_case[listing.item.source].append(listing.row)
    return _spread(list(by_case.values()), CASES)


def _worth_showing(drops: list[Drop]) -> list[Drop]:
    failed = [drop for drop in drops if drop.status == "failed"]
    others = [drop for drop in drops if drop.status != "failed"]
    return _spread(failed, DROPPED_SAMPLES) + _spread(others, DROPPED_SAMPLES)


def _histograms(kept: list[Record], dropped: list[Record]) -> list[Histogram]:
    values: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for side, items in enumerate((kept, dropped)):
        for item in items:
            for name, score in item.scores.items():
                values[name][side].append(score)
    histograms = []
    for name, sides in values.items():
        both = sides[0] + sides[1]
        edges = np.histogram_bin_edges(both, BINS)
        counts = [np.histogram(side, edges)[0].tolist() for side in sides]
        histograms.append(Histogram(name, edges[0], edges[-1], list(zip(*counts, strict=True))))
    return histograms


def _kept_card(listing: Listing, links: MediaLinks) -> dict[str, Any]:
    media = {field: links.directory / listing.row[field] for field, stored in media_of(listing.item).items() if stored}
    return _card(listing.item, media, links)


def _dropped_card(drop: Drop, links: MediaLinks) -> dict[str, Any]:
    media = {field: stored for field, stored in media_of(drop.item).items() if stored}
    return _card(drop.item, media, links) | {"reason": get_shareable_reason(drop), "status": drop.status}


def _card(item: Record, media: dict[str, Path], links: MediaLinks) -> dict[str, Any]:
    players = {field.partition("_")[0]: links.get_url(path) for field, path in media.items() if field.endswith("video")}
    if not players and (footage := footage_of(item)):
        # Played straight from the source, so that a report costs no decoding.
        half_frame = 0.5 / footage.fps
        span = f"{footage.start_seconds + half_frame:.3f},{footage.end_seconds - half_frame:.3f}"
        players = {"source": links.get_url(footage.path, f"#t={span}")}
    reference = media.get("reference_image")
    row = describe(item)
    if isinstance(item, records.Case):  # whose other columns are the user's, and mean nothing here
        row = {"source": f"{item.entry.id} by {item.entry.method}", "scores": item.scores}
    return row | {"players": players, "reference": reference and links.get_url(reference)}
