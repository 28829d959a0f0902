"""Choosing the edits of a clip."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from random import Random
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints

from shotwright.cache.decorator import cached
from shotwright.edits.plans import THEN, Abilities, find_conflict, in_order
from shotwright.media.footage import Footage
from shotwright.models.roles import Judge
from shotwright.perception.vocabulary import CLASS_NAMES, EDITABLE, without_article
from shotwright.records import Action, Change, EditPlan, Target, Task

ACTION_OF: dict[Task, Action] = {
    "remove": "remove",
    "add": "remove",
    "reference_add": "remove",
    "swap": "swap",
    "reference_swap": "swap",
    "alter": "alter",
    "camera": "camera",
    "style": "style",
}
COMPOUND_MOVES = 0.3  # the share of camera edits that make two moves
PROMPT = f"""These are three frames of one video, in order. List up to four objects that would be good to edit, best \
first: whole, in focus, seen in every frame, and neither tiny nor filling the picture. For each give
- label: its class, from this list if one fits: {", ".join(EDITABLE)};
- words: a noun phrase that tells it from every other object there, such as "man in a red coat on the left";
- replacement: another kind of thing of about its size and shape that would make sense in its place;
- attribute: a plainly different colour or material, completing "make it ...", such as "blue" or "wooden";
- actions: for a person or an animal, two very different things it could do from its pose in the first frame, each \
completing "make it ...", such as "sit down"; otherwise an empty list."""

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=120)]


class Idea(BaseModel):
    label: Words
    words: Words
    replacement: Words
    attribute: Words
    actions: list[Words] = Field(max_length=2)


class Ideas(BaseModel):
    objects: list[Idea] = Field(max_length=4)


@cached(id="propose-edits", version=1)
def propose_edits(footage: Footage, judge: Judge) -> Ideas:
    return judge.answer(footage.shrunk(512).pick(footage.spread(3)), PROMPT, Ideas)


@dataclass(frozen=True)
class Planner:
    """Without ideas from a model, a plan leaves its target open, for Find Objects to choose."""

    abilities: Abilities
    ideas: list[Idea] | None
    seed: str

    def plans(self, mix: Mapping[Task, float]) -> Iterator[EditPlan]:
        """Each task has chance of its own, so that changing one's share leaves the others' plans as they were."""
        for task, share in mix.items():
            count = int(share + Random(f"{self.seed} {task}").random())
            plans = [self._plan(task, variant) for variant in range(count)]
            for number, plan in enumerate(plans):
                is_open = any(change.target and not change.target.label for change in plan.changes)
                if is_open or plan.changes not in [earlier.changes for earlier in plans[:number]]:
                    yield plan

    def _plan(self, task: Task, variant: int) -> EditPlan:
        chance = Random(f"{self.seed} {task} {variant}")
        if task == "multi_task":
            return EditPlan(task, self._chain(chance), variant)
        if task != "subject_movement":
            return EditPlan(task, (self._change(ACTION_OF[task], variant, chance),), variant)
        acts = self.abilities.animates and (idea := self._idea(variant)) and len(set(idea.actions)) == 2
        # In turn, so that two plans for a clip give one of each.
        turn = (Random(f"{self.seed} act").getrandbits(1) + variant) % 2
        return EditPlan(task, (self._change("act" if acts and turn else "move", variant, chance),), variant)

    def _chain(self, chance: Random) -> tuple[Change, ...]:
        on_objects: list[Action] = ["remove", "move", "alter"]
        if self.abilities.paints and self.ideas:
            on_objects.append("swap")
        objects = 1 if self.ideas is None else len(self.ideas)
        while True:
            actions = [*chance.sample(on_objects, min(objects, 2)), "camera", "style"]
            chosen = sorted(chance.sample(range(len(actions)), min(len(actions), chance.choice((2, 2, 3)))))
            changes = [self._change(actions[n], turn, chance, shuffled=True) for turn, n in enumerate(chosen)]
            if not find_conflict(changes):  # a camera move and a style never conflict, so this ends
                return in_order(changes)

    def _idea(self, turn: int) -> Idea | None:
        return self.ideas[turn % len(self.ideas)] if self.ideas else None

    def _change(self, action: Action, turn: int, chance: Random, shuffled: bool = False) -> Change:
        # One order for all of a clip's plans, so that they don't choose the same.
        order = chance if shuffled else Random(f"{self.seed} {action}")
        if action == "style":
            styles = order.sample(self.abilities.styles, len(self.abilities.styles))
            return Change(action, styles[turn % len(styles)].name)
        if action == "camera":
            moves = order.sample(self.abilities.moves, len(self.abilities.moves))
            first = moves[turn % len(moves)]
            others = [move.name for move in moves if not move.shares_axis(first)]
            second = [chance.choice(others)] if chance.random() < COMPOUND_MOVES else []
            return Change(action, THEN.join([first.name, *second]))
        if not (idea := self._idea(turn)):
            return Change(action, target=Target())
        label = idea.label.lower()
        target = Target(CLASS_NAMES.get(label, label), without_article(idea.words))
        if action == "act":
            return Change(action, idea.actions[1], before=idea.actions[0], target=target)
        values = {"swap": without_article(idea.replacement), "alter": idea.attribute if self.abilities.paints else ""}
        return Change(action, values.get(action, ""), target=target)
