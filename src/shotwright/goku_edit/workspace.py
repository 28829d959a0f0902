"""The folder of one training: its checkpoints, samples and losses."""

import json
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from shotwright.files import write_text
from shotwright.goku_edit.card import CARD_FILE, Card
from shotwright.media.sampling import spread
from shotwright.records import Example, Sample, Trained

STATES_FOLDER, LOSSES_FILE = "states", "losses.json"

History = list[dict[str, float]]  # each step's loss, by branch


@dataclass(frozen=True)
class Workspace:
    folder: Path
    examples: Sequence[Example]
    steps: int
    sample_count: int = 0
    keeps: int = 1  # checkpoints

    @cached_property
    def shown(self) -> list[Example]:
        """Those that are sampled."""
        count = min(self.sample_count, len(self.examples))
        return [self.examples[number] for number in spread(len(self.examples), count)] if count else []

    @property
    def history(self) -> History:
        file = self.folder / LOSSES_FILE
        return json.loads(file.read_bytes()) if file.is_file() else []

    def has_saved(self, step: int) -> bool:
        return len(self.history) == step and (self.checkpoint(step) / CARD_FILE).is_file()

    def checkpoint(self, step: int) -> Path:
        return self.folder / "checkpoints" / f"{step:09}"

    def sample(self, step: int, example: Example) -> Path:
        return self.folder / "samples" / f"{step:09}" / f"{example.id}.mp4"

    def close_checkpoint(self, step: int, card: Card) -> None:
        """A checkpoint counts once it has its card, and only then do earlier ones go."""
        write_text(self.checkpoint(step) / CARD_FILE, card.model_dump_json(indent=1) + "\n")
        earlier = sorted(path for path in self.checkpoint(step).parent.glob("[0-9]*/") if path <= self.checkpoint(step))
        for path in earlier[: -self.keeps]:
            shutil.rmtree(path)

    def note(self, history: History) -> None:
        write_text(self.folder / LOSSES_FILE, json.dumps(history))

    def as_record(self) -> Trained:
        history, instructions = self.history, {example.id: example.instruction for example in self.shown}
        videos = (video for video in sorted(self.folder.glob("samples/[0-9]*/*.mp4")) if video.stem in instructions)
        return Trained(
            id="checkpoint",
            source="training",
            checkpoint=self.checkpoint(len(history)),
            steps=self.steps,
            losses=history,
            samples=[Sample(int(video.parent.name), instructions[video.stem], video) for video in videos],
            buckets=dict(sorted(Counter(example.bucket for example in self.examples).items())),
        )

    def others_unfinished(self) -> list[Path]:
        return sorted({states.parent for states in self.folder.parent.glob(f"*/{STATES_FOLDER}")} - {self.folder})
