"""From a user's sentence to a plan that the models at hand can carry out."""

import re
from dataclasses import replace

from pydantic import BaseModel

from shotwright.cache.decorator import cached
from shotwright.edits.plans import TASK_OF, Abilities, find_conflict, in_order
from shotwright.edits.sentences import EXAMPLES, NotUnderstood, read_instruction
from shotwright.models.roles import Judge
from shotwright.perception.camera_moves import MOVES
from shotwright.perception.vocabulary import FAMILY
from shotwright.records import Change, Clip, Drop, EditPlan, Target

NO_INSTRUCTION = "there is no instruction: set the Instruction's text, or give a list with that column"
PART_OF = dict.fromkeys(("top", "shirt", "jacket", "coat", "sweater"), "top")
PROMPT = f"""Rewrite an order to a video editor as steps, each in the form of one of these: {EXAMPLES}. The camera \
can {", ".join(MOVES)}. Keep all that identifies each object. If any part of the order fits none of the forms, name \
that part under "impossible"; otherwise leave that empty. The order is: """


class Rewording(BaseModel):
    steps: list[str]
    impossible: str


@cached(id="rewrite-instruction", version=1)
def reword(text: str, judge: Judge) -> str:
    """In words that `read_instruction` knows."""
    reply = judge.answer([], PROMPT + text, Rewording)
    if part := reply.impossible.strip():
        raise NotUnderstood(f'"{part}" can\'t be done; examples of what can are {EXAMPLES}')
    return "; ".join(reply.steps)


def plan_request(text: str, abilities: Abilities) -> EditPlan | str:
    """The plan, or why there is none. Raises `NotUnderstood`."""
    changes = list(in_order(read_instruction(text)))
    for number, change in enumerate(changes):
        if reason := abilities.why_not(change):
            return reason
        if change.action == "alter" and change.target and not abilities.paints:
            if change.target.label in PART_OF:
                changes[number] = _on_wearer(change, change.target)
            elif FAMILY.get(change.target.label) in ("person", "clothing"):
                return 'without a video editor, only the top can be recoloured on a person: "make the man\'s top red"'
    task = TASK_OF[changes[0].action] if len(changes) == 1 else "multi_task"
    return find_conflict(changes) or EditPlan(task, tuple(changes))


def too_long(clip: Clip, max_frames: int) -> Drop | None:
    if (count := clip.footage.frame_count) > max_frames:
        return Drop(clip, f"has {count} frames, and max_frames is {max_frames}; give a range in a list", "skipped")
    return None


def _on_wearer(change: Change, garment: Target) -> Change:
    """Clothes are found through the person who wears them."""
    if owned := re.fullmatch(r"(.+)'s (.+)|(.+) of the (.+)", garment.words):
        wearer, clothes = (owned[1], owned[2]) if owned[1] else (owned[4], owned[3])
    else:
        wearer, clothes = "person", re.sub(r"^(his|her|their|my) ", "", garment.words)
    return replace(change, target=Target("person", f"{wearer} in the {clothes}"), part=PART_OF[garment.label])
