"""Yield and compute by task and tier."""

from collections import Counter

from shotwright.engine.ledger import Account
from shotwright.export.rows import Listing, Row

TIERS = ("tier_2", "making", "tier_3")
TIER_OF = {"planning": "tier_2", "perception": "tier_2", "edits": "making"}  # by a node's category


def task_rows(accounts: list[Account], listings: list[Listing]) -> list[Row]:
    """Time spent before an item has a task is tier 1's, and is shared among the kept pairs."""
    if any(account.step.node.category == "training" for account in accounts):  # its pairs are used, and not kept
        return []
    kept = Counter(listing.item.planned_task for listing in listings)
    drops = [(account, drop) for account in accounts for drop in account.drops]
    shared = sum(account.task_seconds.get(None, 0.0) for account in accounts)
    rows = []
    for task in sorted(filter(None, {*kept, *(drop.item.planned_task for _, drop in drops)})):
        lost = Counter(
            "skipped" if drop.status == "skipped" else _tier(account)
            for account, drop in drops
            if drop.item.planned_task == task
        )
        seconds = {"tier_1": shared * kept[task] / max(1, kept.total())} | {
            tier: sum(account.task_seconds.get(task, 0.0) for account in accounts if _tier(account) == tier)
            for tier in TIERS
        }
        rows.append(
            {
                "task": task,
                "planned": kept[task] + lost.total(),
                "skipped": lost["skipped"],
                "dropped": {tier: lost[tier] for tier in TIERS},
                "kept": kept[task],
                "seconds": {tier: round(time, 3) for tier, time in seconds.items()},
            }
        )
    return rows


def _tier(account: Account) -> str:
    return TIER_OF.get(account.step.node.category, "tier_3")
