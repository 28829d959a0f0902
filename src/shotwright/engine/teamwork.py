"""A plan with a step that a team of processes takes together, as training is under `accelerate launch`.

Each first does its share of the work before that step, into the common store. Then the first process runs the whole
plan, finding that work done, while its helpers run it with no items, and so take only the team's step.
"""

from pathlib import Path

from shotwright.engine.executor import Executor, Loaded
from shotwright.engine.ledger import Progress
from shotwright.engine.store import Store
from shotwright.graph.declare import Kind
from shotwright.graph.plan import Plan, Step
from shotwright.graph.settings import Host
from shotwright.team import join_team, place_in_team


def is_helper(plan: Plan) -> bool:
    return bool(place_in_team()[0] and _before_teamwork(plan))


def do_share(plan: Plan, loaded: Loaded, store_root: Path, host: Host, progress: Progress) -> None:
    """Returns once every process has. It does nothing for a process that is alone."""
    (number, size), steps = place_in_team(), _before_teamwork(plan)
    if size == 1 or not steps:
        return
    team = join_team()
    team.wait_for_everyone()  # for the first to have claimed the output folder
    with Store(store_root) as store:
        for part in (Plan(step, plan.profile, host) for step in steps):
            share = {step: items[number::size] for step, items in loaded.items() if step in part.steps}
            Executor(part, store, progress).run(share)
    team.wait_for_everyone()


def _before_teamwork(plan: Plan) -> list[Step]:
    return [before for step in plan.steps if step.node.kind is Kind.TEAM for before in step.upstream]
