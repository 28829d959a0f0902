"""The basic camera moves, from data/camera_moves.csv."""

from __future__ import annotations

from dataclasses import astuple, dataclass, fields

from shotwright.perception.word_lists import mentions, other_names, read_rows


@dataclass(frozen=True)
class Amounts:
    """What the camera does, where 1 is a full move. The picture goes the other way."""

    pan: float  # to the right
    tilt: float  # upwards
    roll: float  # clockwise, seen from behind the camera
    zoom: float  # in
    right: float
    up: float
    forward: float
    arc_right: float  # round what it looks at
    arc_up: float


@dataclass(frozen=True)
class CameraMove:
    name: str
    order: str  # completes "Make the camera ..."
    also_called: tuple[str, ...]
    amounts: Amounts

    @property
    def stays_in_place(self) -> bool:
        """Such a move shows nothing from a new side, so it can be made from the picture alone."""
        return not any(astuple(self.amounts)[4:])

    def shares_axis(self, other: CameraMove) -> bool:
        """Whether one would undo or repeat the other."""
        return any(a and b for a, b in zip(astuple(self.amounts), astuple(other.amounts), strict=True))


MOVES = {
    row["name"]: CameraMove(
        row["name"], row["order"], other_names(row), Amounts(*(float(row[f.name] or 0) for f in fields(Amounts)))
    )
    for row in read_rows("camera_moves")
}
MOVE_NAMES = {name: move for move in MOVES.values() for name in (move.name, move.order, *move.also_called)}


def find_moves(text: str) -> list[CameraMove]:
    """The moves that a sentence about the camera names, in order."""
    return [move for _, move in mentions(text, MOVE_NAMES)]
