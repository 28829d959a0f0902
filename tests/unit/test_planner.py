from collections import Counter
from typing import get_args

from hypothesis import given
from hypothesis import strategies as st

from shotwright.edits.planner import Idea, Planner
from shotwright.edits.plans import Abilities, find_conflict, in_order
from shotwright.models.profiles import PROFILES
from shotwright.perception.camera_moves import MOVES
from shotwright.perception.styles import STYLES
from shotwright.perception.vocabulary import FAMILY
from shotwright.records import Task

SMALL, LARGE = (Abilities.of(PROFILES[name]) for name in ("small", "large"))
EVERY_TASK = dict.fromkeys(get_args(Task), 1.0)
IDEAS = [
    Idea(label="Puppy", words="the brown dog", replacement="a fox", attribute="black", actions=["sit", "jump"]),
    Idea(label="car", words="red car", replacement="van", attribute="rusty", actions=[]),
]


def plans(seed, mix, abilities=SMALL, ideas=None):
    return list(Planner(abilities, ideas, str(seed)).plans(mix))


def test_the_word_lists_are_as_long_as_promised():
    assert (len(FAMILY) >= 200, len(STYLES) >= 100, len(MOVES) >= 20) == (True, True, True)


def test_the_mix_sets_each_task_s_share():
    mix = {"remove": 1, "style": 0.25, "camera": 2.5, "alter": 0}
    counts = Counter(plan.task for seed in range(400) for plan in plans(seed, mix))
    assert (counts["remove"], counts["alter"]) == (400, 0)
    assert 75 < counts["style"] < 125 and 970 < counts["camera"] < 1030


@given(st.integers())
def test_one_task_s_share_leaves_the_other_plans_as_they_were(seed):
    more = plans(seed, EVERY_TASK | {"style": 3})
    assert [plan for plan in more if not plan.variant] == plans(seed, EVERY_TASK)
    assert len({plan.changes for plan in more if plan.task == "style"}) == 3


@given(st.integers(), st.sampled_from([(SMALL, None), (SMALL, IDEAS), (LARGE, IDEAS), (LARGE, IDEAS[:1]), (LARGE, [])]))
def test_a_chain_is_ordered_free_of_conflict_and_within_the_models(seed, setting):
    chains = plans(seed, {"multi_task": 2}, *setting)
    assert len(chains) == 2
    for plan in chains:
        assert 2 <= len(plan.changes) <= 3
        assert plan.changes == in_order(plan.changes)
        assert not find_conflict(plan.changes)
        assert not any(map(setting[0].why_not, plan.changes))


def test_a_model_s_ideas_become_the_plans():
    planned = plans(0, {"swap": 3, "alter": 1}, LARGE, IDEAS)
    assert [(c.action, c.target.label, c.target.words, c.value) for plan in planned for c in plan.changes] == [
        ("swap", "dog", "brown dog", "fox"),
        ("swap", "car", "red car", "van"),
        ("alter", "dog", "brown dog", "black"),
    ]
