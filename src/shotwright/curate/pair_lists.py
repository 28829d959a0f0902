"""Where finished pairs are written down: a list, or a folder in GOKU-2M's layout."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, get_args

from pydantic import Field, ValidationError, field_validator

from shotwright.curate.lists import Row, locate, parse_row, read_rows
from shotwright.curate.tables import BadRow, plain_name
from shotwright.errors import Refused, first_problem, suggest
from shotwright.records import Task

# The tasks that a name may stand for. The last two are GOKU-2M's folders.
TASK_NAMES: dict[str, tuple[Task, ...]] = {
    **{plain_name(task): (task,) for task in get_args(Task)},
    "styletransfer": ("style",),
    "swapalter": ("swap", "alter"),
}
VIDEOS, NOTES, NOTE_ENDING = "videos", "jsons/combine_json", "_all.json"

Guess = Callable[[str, bool], Task | None]  # from an instruction, and whether there is a reference


class Tasked(Row):
    instruction: str
    task: str | None = None  # one of TASK_NAMES
    reference_image: Path | None = None

    @field_validator("task")
    @classmethod
    def _known_task(cls, task: str | None) -> str | None:
        if task and plain_name(task) not in TASK_NAMES:
            raise ValueError(f'"{task}" is no task. {suggest(task, get_args(Task)).rstrip(".")}')
        return task and plain_name(task)

    def settled_task(self, guess_task: Guess) -> Task | None:
        """The instruction decides where the row names no task, or a folder that stands for two."""
        tasks = TASK_NAMES[self.task] if self.task else ()
        guess = None if len(tasks) == 1 else guess_task(self.instruction, bool(self.reference_image))
        return tasks[0] if tasks and guess not in tasks else guess


class PairEntry(Tasked):
    source_video: Path
    edited_video: Path
    id: str | None = None
    mask_video: Path | None = None

    @property
    def files(self) -> dict[str, Path]:
        return {name: value for name, value in self if isinstance(value, Path)}


@dataclass(frozen=True)
class Unreadable:
    """A row, or a case's description, that is missing or broken."""

    id: str
    path: Path
    reason: str


class _Note(Row):
    instruction_en: str = Field(min_length=1)
    source_video: Any = None
    edited_video: Any = None


def read_pair_list(path: Path) -> list[PairEntry | Unreadable]:
    """If no row is good, the fault is the list's: a column is missing, or it is no list of pairs."""
    rows = list(read_rows(path, "source_video", partial(parse_row, PairEntry)))
    if rows and all(isinstance(row, BadRow) for row in rows):
        raise Refused(f"{path}, {rows[0]}.")
    return [Unreadable(f"line {row.line}", path, str(row)) if isinstance(row, BadRow) else row for row in rows]


def task_folders(root: Path) -> list[Path]:
    """The folder itself if it is one task's, and otherwise those in it that are."""

    def holds_cases(folder: Path) -> bool:
        return (folder / NOTES).is_dir() or any((folder / VIDEOS).glob("*/source.mp4"))

    return [root] if holds_cases(root) else [folder for folder in sorted(root.glob("[!.]*/")) if holds_cases(folder)]


def read_task_folder(folder: Path) -> Iterator[PairEntry | Unreadable]:
    """Every case that has videos or a description, in order of name. Each is read only when it is asked for."""
    described = {path.name.removesuffix(NOTE_ENDING) for path in (folder / NOTES).glob(f"[!.]*{NOTE_ENDING}")}
    for case in sorted(described | {path.name for path in (folder / VIDEOS).glob("[!.]*/")}):
        path = folder / NOTES / f"{case}{NOTE_ENDING}"
        try:
            text = path.read_text(encoding="utf-8-sig")
            note = _Note.model_validate_json(text)
        except (OSError, UnicodeError) as error:
            yield Unreadable(case, path, f"{path.name} can't be read: {getattr(error, 'strerror', 'it is not UTF-8')}")
        except ValidationError as error:
            yield Unreadable(case, path, f"{path.name}: {first_problem(error) if text.strip() else 'it is empty'}")
        else:
            yield _case(folder, case, note)


def _case(folder: Path, case: str, note: _Note) -> PairEntry:
    def video(name: str, written: Any) -> Path:
        """The usual place comes first: a description may hold a path on its authors' machine."""
        usual = folder / VIDEOS / case / name
        if usual.exists() or not isinstance(written, str) or Path(written).anchor:
            return usual
        return locate(written, folder)

    reference = folder / VIDEOS / case / "reference.jpg"
    return PairEntry(
        id=case,
        task=folder.name if plain_name(folder.name) in TASK_NAMES else None,
        instruction=note.instruction_en,
        source_video=video("source.mp4", note.source_video),
        edited_video=video("edited.mp4", note.edited_video),
        reference_image=reference if reference.exists() else None,
    )
