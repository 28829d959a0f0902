"""What flows along a link. Records name frames and files; they never hold pixels."""

from shotwright.records.base import Drop, Record, clip_id, source_id
from shotwright.records.cases import Benchmark, Case, Entry, Findings, Roster, Score, Videos
from shotwright.records.characters import Appearance, Character, Glimpse
from shotwright.records.clips import Clip, Source
from shotwright.records.edits import Draft, Edit
from shotwright.records.encoded import Bucket, Encoded, Example, Inputs, Layout, Request, Sample, Trained
from shotwright.records.plans import LOST_PLAN, Action, Change, EditPlan, Subject, Target, Task
from shotwright.records.sequences import Sequence

__all__ = [
    "LOST_PLAN",
    "Action",
    "Appearance",
    "Benchmark",
    "Bucket",
    "Case",
    "Change",
    "Character",
    "Clip",
    "Draft",
    "Drop",
    "Edit",
    "EditPlan",
    "Encoded",
    "Entry",
    "Example",
    "Findings",
    "Glimpse",
    "Inputs",
    "Layout",
    "Record",
    "Request",
    "Roster",
    "Sample",
    "Score",
    "Sequence",
    "Source",
    "Subject",
    "Target",
    "Task",
    "Trained",
    "Videos",
    "clip_id",
    "source_id",
]
