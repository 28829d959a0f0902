"""A dataset's card: what it holds, and the models that made it, with their licences."""

import re
import zlib
from collections import Counter
from pathlib import Path

from shotwright.bench.documents import escaped, markdown_table
from shotwright.errors import Refused
from shotwright.export.rows import Listing, Row
from shotwright.records import Clip, Edit, Sequence

CARD_FILE = "DATASET.md"
KINDS = {Clip: "clips", Edit: "edit pairs", Sequence: "sequences"}
PROMPT = "The footage keeps its own licence, which Shotwright does not know. Add it before you share this."
_FOOTER = re.compile("<!-- Shotwright rewrites only the lines with these checksums:([ 0-9a-f]*)-->")
_GENERATED_BY_0_4 = re.compile(
    r"[\d,]+ [a-z ]+ from [\d,]+ sources, made by Shotwright .* were not checked by a person\."
    r"|\| Split \| Kind \| Items \||\| (train|validation) \| [^|]+ \| \d+ \||(\|---){3}\|"
    r"|## Models and licences|\*\*Non-commercial terms apply to .* See what they say of outputs\."
)


def render_card(directory: Path, listings: list[Listing], details: Row, earlier_models: list[Row]) -> dict[str, str]:
    """Return the card by its file name, with the user's text kept. A benchmark or a training has none.

    earlier_models: Those of the last run, which tell the table rows of a card by 0.4.0 from the user's.
    """
    kind, existing = KINDS.get(type(listings[0].item)) if listings else "items", read_card(directory)
    if not kind or not (listings or existing):
        return {}
    lines = _generate_lines(kind, listings, details)
    before, after = _split_user_text(existing, earlier_models) if existing else (f"# {escaped(directory.name)}", PROMPT)
    checksums = " ".join(map(_compute_checksum, filter(None, lines)))
    footer = f"<!-- Shotwright rewrites only the lines with these checksums: {checksums} -->"
    parts = before, "\n".join(lines), footer, after
    return {CARD_FILE: "\n\n".join(filter(None, parts)) + "\n"}


def read_card(directory: Path) -> str:
    path = directory / CARD_FILE
    try:
        return path.read_text("utf-8-sig") if path.is_file() else ""
    except UnicodeDecodeError as error:
        raise Refused(f'"{path}" is not UTF-8 text; save it as UTF-8.') from error


def _split_user_text(card: str, earlier_models: list[Row]) -> tuple[str, str]:
    """Return the text before the first generated line, and all later text that was not generated."""
    footer = _FOOTER.search(card)
    lines = _FOOTER.sub("", card).split("\n")
    if footer:
        generated = [_compute_checksum(line) in footer[1].split() for line in lines]
    else:
        model_rows = _format_models(earlier_models)
        generated = [bool(line in model_rows or _GENERATED_BY_0_4.fullmatch(line)) for line in lines]
    for index, line in enumerate(lines[1:], 1):
        if line.startswith("|---"):  # the user's own table has the same separator row, so its header decides
            generated[index] &= generated[index - 1]
    start = generated.index(True) if any(generated) else len(lines)
    later_lines = (
        line for line, is_generated in zip(lines[start:], generated[start:], strict=True) if not is_generated
    )
    return "\n".join(lines[:start]).strip("\n"), re.sub("\n{3,}", "\n\n", "\n".join(later_lines)).strip("\n")


def _compute_checksum(line: str) -> str:
    return f"{zlib.crc32(line.strip().encode(errors='backslashreplace')):08x}"


def _format_models(models: list[Row]) -> list[str]:
    rows = [[model["name"], model["revision"], model["licence"]] for model in models]
    return markdown_table(["Model", "Revision", "Licence"], *rows) if rows else ["No model was used."]


def _generate_lines(kind: str, listings: list[Listing], details: Row) -> list[str]:
    rows, models = [listing.row for listing in listings], details["models"]
    counts = Counter((row.get("split", "train"), row.get("task") or row.get("track") or kind) for row in rows)
    lines = [
        f"{len(rows):,} {kind} from {len({row['source'] for row in rows}):,} sources, made by Shotwright "
        f"{details['versions']['shotwright']} with the profile {details['profile']} and the seed {details['seed']}. "
        "Its `run.json` holds the graph. Captions, instructions and scores that it made were not checked by a person.",
        "\n".join(markdown_table(["Split", "Kind", "Items"], *([*key, n] for key, n in sorted(counts.items())))),
        "## Models and licences",
        "\n".join(_format_models(models)),
    ]
    if limited := [model["name"] for model in models if re.search("NC|non-commercial", model["licence"])]:
        lines.append(f"**Non-commercial terms apply to {escaped(', '.join(limited))}.** See what they say of outputs.")
    return "\n\n".join(lines).split("\n")
