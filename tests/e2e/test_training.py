"""The training loop: resuming and sharing the work change nothing. Run as a script, this is one process of two."""

import runpy
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from helpers import ROOT, launch_two
from shotwright.errors import Stopped
from shotwright.goku_edit.batches import Schedule
from shotwright.goku_edit.learner import Learner
from shotwright.goku_edit.model import GokuEdit
from shotwright.goku_edit.options import Recipe
from shotwright.goku_edit.training import train
from shotwright.goku_edit.workspace import STATES_FOLDER
from shotwright.progress import listening
from shotwright.records import Bucket, Example, Inputs
from shotwright.team import join_team

SHAPES = runpy.run_path(ROOT / "benchmarks/shapes.py")
FULL = Recipe(steps=6, batch_size=4, learning_rate=1e-3, save_every=2)
RECIPES = {
    "fsdp": replace(FULL, checkpoints_gradients=True),
    "copies": replace(FULL, shards=False),
    "lora": replace(FULL, lora_rank=2, checkpoints_gradients=True),
    "bfloat16 lora": replace(FULL, lora_rank=2, in_bfloat16=True),
}


def batches(size):
    def batch(step, number):
        places = range(number * size, (number + 1) * size)
        return SHAPES["draw_pairs"]([(step, place) for place in places], 2, 8).as_batch(2)

    return batch


def new_model():
    torch.manual_seed(0)
    return GokuEdit(SHAPES["CHANNELS"], 2, 12, 16, 2, 8, 16, SHAPES["TEXT_WIDTH"], mask_scale=2)


def run(folder, recipe):
    model = new_model().type(torch.bfloat16 if recipe.in_bfloat16 else torch.float32)
    learner = Learner(model, recipe, join_team())
    return train(learner, batches(recipe.pass_size), folder), learner.weights()


def stop_at(step):
    def stop(headway):
        if headway.done == step:
            raise KeyboardInterrupt

    return listening(stop)


@pytest.fixture(scope="module")
def straight(tmp_path_factory):
    return {name: run(tmp_path_factory.mktemp("straight"), recipe) for name, recipe in RECIPES.items()}


@pytest.mark.parametrize("name", RECIPES)
def test_a_run_that_is_stopped_and_resumed_ends_with_the_very_same_weights(straight, tmp_path, name):
    with pytest.raises(KeyboardInterrupt), stop_at(3):
        run(tmp_path, RECIPES[name])
    (tmp_path / STATES_FOLDER / "000000004").mkdir()  # as a kill while saving leaves it
    steps = []
    with listening(lambda headway: steps.append(headway.done)):
        assert_close(run(tmp_path, RECIPES[name]), straight[name], atol=0, rtol=0)
    assert steps == [3, 4, 5, 6] and len(list((tmp_path / STATES_FOLDER).iterdir())) == 1


def test_a_batch_in_one_pass_is_the_batch_in_several(straight, tmp_path):
    assert_close(run(tmp_path, replace(FULL, pass_size=4)), straight["copies"], atol=1e-4, rtol=0)


def test_lora_trains_the_couplings_and_the_projection_and_merges_into_the_plain_model(tmp_path):
    learner, plain = Learner(new_model(), RECIPES["lora"], join_team()), new_model()
    train(learner, batches(1), tmp_path)
    changed = {name for name, now in learner.weights().items() if not torch.equal(now, plain.state_dict()[name])}
    assert {"text_projection.weight", "layers.0.couplings.mask.to_out.0.weight"} < changed
    assert not any("bias" in name or "norm" in name or "time" in name for name in changed)
    plain.load_state_dict(learner.weights())
    batch = batches(1)(0, 0)
    inputs = batch.targets, torch.tensor([500.0]), batch.conditions, batch.text, torch.ones(1)
    assert_close(plain(*inputs), learner.model.cpu()(*inputs))


def test_gradients_that_are_not_numbers_stop_the_run_and_spoil_no_state(tmp_path):
    def spoilt(step, number):
        batch = batches(1)(step, number)
        return replace(batch, text=batch.text * float("nan")) if step == 3 else batch

    with pytest.raises(Stopped, match="step 4 are not numbers"):
        train(Learner(new_model(), FULL, join_team()), spoilt, tmp_path)
    assert [state.name for state in (tmp_path / STATES_FOLDER).iterdir()] == ["000000002"]


def test_two_processes_train_the_model_that_one_does_and_each_goes_on_from_the_others_state(straight, tmp_path):
    for name, recipe in RECIPES.items():
        with pytest.raises(KeyboardInterrupt), stop_at(2):
            run(tmp_path / name, recipe)
    launch_two(__file__, tmp_path)
    for name, recipe in RECIPES.items():
        tolerance = 0.02 if recipe.in_bfloat16 else 1e-4
        assert len(list((tmp_path / name).glob(f"{STATES_FOLDER}/*/*.distcp"))) == 2
        assert_close(torch.load(tmp_path / f"{name}.pt"), straight[name], atol=tolerance, rtol=0)
        assert_close(run(tmp_path / name, recipe), straight[name], atol=tolerance, rtol=0)


@given(st.lists(st.integers(1, 12), min_size=1, max_size=5), st.integers(1, 3), st.integers(1, 4), st.randoms())
def test_an_epoch_shows_every_example_in_passes_of_one_bucket_whatever_their_order(counts, pass_size, passes, chance):
    def example(size, number):
        file = Path(f"{size}-{number}/file")
        own = {"inputs": Inputs(file, file, file, None), "target": file, "mask": file, "made_for": ""}
        return Example(id=file.parent.name, source="", instruction="", bucket=Bucket(size, 32, 5, False), **own)

    examples = [example(size, number) for size, count in enumerate(counts) for number in range(count)]
    recipe = Recipe(1, pass_size * passes, 1, pass_size)
    steps = -(-sum(-(-count // pass_size) for count in counts) // passes)
    first, second = (
        [schedule.examples_at(step, number) for step in range(steps, 2 * steps) for number in range(passes)]
        for schedule in (Schedule(examples, recipe), Schedule(chance.sample(examples, len(examples)), recipe))
    )
    assert first == second and all(len(own) == pass_size and len({e.bucket for e in own}) == 1 for own in first)
    shown = Counter(example.id for own in first for example in own)
    assert len(shown) == len(examples) and (pass_size > 1 or shown.total() < len(examples) + passes)


@pytest.mark.slow
def test_a_small_model_learns_to_edit_unseen_clips_as_it_is_told(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    benchmark = runpy.run_path(ROOT / "benchmarks/goku_edit.py")
    found = benchmark["evaluate"](benchmark["trained"]("paper", 1000, tmp_path), benchmark["GUIDANCE"], 0)
    assert found["edit_error_ratio"] < 0.5 < found["told_otherwise"] and found["mask_iou"] >= 0.6


if __name__ == "__main__":
    for name, recipe in RECIPES.items():
        result = run(Path(sys.argv[1], name), recipe)
        if join_team().is_main_process:
            torch.save(result, Path(sys.argv[1], f"{name}.pt"))
