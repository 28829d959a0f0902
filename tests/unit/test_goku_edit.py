"""The dual-branch network, its guidance and its sampler, against diffusers' Wan and the formulas written out."""

import runpy
from functools import partial
from itertools import product

import numpy as np
import pytest
import torch
from diffusers import WanTransformer3DModel
from diffusers.models import attention_dispatch
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode

from helpers import ROOT
from shotwright.goku_edit.from_wan import from_wan
from shotwright.goku_edit.guidance import Guide, guided
from shotwright.goku_edit.loss import Batch, losses_of
from shotwright.goku_edit.masks import enlarge_mask, shrink_for_mask
from shotwright.goku_edit.memories import Memories
from shotwright.goku_edit.model import Conditions, GokuEdit
from shotwright.goku_edit.options import MASK, VIDEO, Guidance, Objective, Sampling
from shotwright.goku_edit.positions import Turns
from shotwright.goku_edit.sampling import sample
from shotwright.progress import listening

TINY = {"num_attention_heads": 2, "attention_head_dim": 12, "ffn_dim": 32, "num_layers": 3, "text_dim": 10}
TI2V_5B = {"num_attention_heads": 24, "attention_head_dim": 128, "ffn_dim": 14336, "num_layers": 30}
SHAPES = {VIDEO: (2, 4, 3, 8, 12), MASK: (2, 4, 3, 4, 6)}
TIME, ON = torch.tensor([700.0, 20.0]), torch.ones(2)
SAMPLE_PLAINLY = runpy.run_path(ROOT / "benchmarks/four_passes.py")["sample_plainly"]
CPU = torch.device("cpu")


def random(*shape, seed):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def chances(count):
    return [torch.Generator().manual_seed(seed) for seed in range(count)]


NOISY, SOURCE = ({b: random(*shape, seed=seed + len(b)) for b, shape in SHAPES.items()} for seed in (10, 20))
REFERENCE, TEXT, NO_TEXT = random(2, 4, 1, 8, 12, seed=1), random(2, 5, 10, seed=2), random(2, 5, 10, seed=3)
GIVEN = Conditions(SOURCE, REFERENCE)


@pytest.fixture(scope="module")
def wan():
    torch.manual_seed(0)
    return WanTransformer3DModel(in_channels=4, out_channels=4, **TINY).eval()


def trained(wan, **options):
    """With couplings that do something."""
    model = from_wan(wan, mask_scale=2, **options).eval()
    for number, (name, weights) in enumerate(model.named_parameters()):
        if "couplings" in name and "to_out" in name:
            weights.data = 0.2 * random(*weights.shape, seed=number)
    return model


def by_diffusers(wan, branch, reference):
    """The inputs joined along time, with a timestep for each token."""
    given = torch.cat([reference, SOURCE[branch]], dim=2) if reference is not None else SOURCE[branch]
    joined = torch.cat([given, NOISY[branch]], dim=2)
    is_noisy = (torch.arange(joined.shape[2]) >= given.shape[2]).repeat_interleave(joined[0, 0, 0].numel() // 4)
    return wan(joined, TIME[:, None] * is_noisy, TEXT).sample[:, :, given.shape[2] :]


@pytest.mark.parametrize("reference", [None, REFERENCE])
def test_with_coupling_off_each_branch_is_diffusers_wan(wan, reference):
    alone = trained(wan)(NOISY, TIME, Conditions(SOURCE, reference), TEXT)
    assert_close(alone[VIDEO], by_diffusers(wan, VIDEO, reference), atol=1e-4, rtol=0)
    assert_close(alone[MASK], by_diffusers(wan, MASK, None), atol=1e-4, rtol=0)


def test_coupling_starts_at_zero_and_then_runs_both_ways_for_the_examples_that_have_it(wan):
    fresh, model = from_wan(wan, mask_scale=2), trained(wan)
    alone = model(NOISY, TIME, GIVEN, TEXT)
    assert_close(fresh(NOISY, TIME, GIVEN, TEXT, ON), alone)
    coupled = model(NOISY, TIME, GIVEN, TEXT, torch.tensor([1.0, 0.0]))
    for branch, other in ((VIDEO, MASK), (MASK, VIDEO)):
        assert_close(coupled[branch][1], alone[branch][1])
        moved = model(NOISY | {other: -NOISY[other]}, TIME, GIVEN, TEXT, ON)
        assert (moved[branch][0] - coupled[branch][0]).abs().max() > 1e-3


def test_the_real_5b_config_maps_every_tensor():
    with torch.device("meta"):
        wan = WanTransformer3DModel(in_channels=48, out_channels=48, **TI2V_5B)
        model, default = from_wan(wan), GokuEdit()
    shared = sum(weights.numel() for name, weights in model.named_parameters() if "couplings" not in name)
    assert shared == 2 * wan.num_parameters() == pytest.approx(2 * 5e9, rel=0.01)
    assert model.num_parameters() == default.num_parameters()


def test_a_wan_that_takes_pictures_another_way_is_refused():
    with pytest.raises(ValueError, match="out_channels=4"):
        from_wan(WanTransformer3DModel(in_channels=9, out_channels=4, **TINY))


@pytest.mark.parametrize(("scale", "reference"), list(product([1, 2, 3, 4], [None, (1, 5, 7)])))
def test_a_mask_token_turns_as_the_video_token_at_its_place(scale, reference):
    video, mask = Turns.of(reference, (3, 22, 40), 128, 1, CPU), Turns.of(None, (3, 6, 10), 128, scale, CPU)
    for ours, theirs in ((mask.conditions, video.conditions[-3 * 22 * 40 :]), (mask.target, video.target)):
        assert torch.equal(ours.view(3, 6, 10, -1), theirs.view(3, 22, 40, -1)[:, ::scale, ::scale][:, :6, :10])


def test_alignment_changes_only_the_coupling(wan):
    aligned, unaligned = trained(wan), trained(wan, aligns_rope=False)
    unaligned.load_state_dict(aligned.state_dict())
    assert_close(aligned(NOISY, TIME, GIVEN, TEXT), unaligned(NOISY, TIME, GIVEN, TEXT))
    first, second = (model(NOISY, TIME, GIVEN, TEXT, ON)[VIDEO] for model in (aligned, unaligned))
    assert (first - second).abs().max() > 1e-3


def test_1280_by_704_is_padded_and_not_stretched_for_the_mask_branch():
    rows = np.tile(np.arange(704, dtype=np.float32)[None, :, None, None], (1, 1, 1280, 3))
    small = shrink_for_mask(rows, 4, 32)
    assert small.shape == (1, 192, 320, 3)
    assert small[0, [0, 32, 175, 191], 0, 0].tolist() == [1.5, 129.5, 701.5, 703]
    assert np.abs(enlarge_mask(small, 4, (1280, 704)) - rows[..., 0])[:, 2:-2].max() < 1e-3


class Passes(list):
    """Each gives a number of its own."""

    def __call__(self, has_text, alone):
        self.append((has_text, alone))
        value = torch.tensor((3.0 if alone else 7.0) * (11 if has_text else 1))
        return {alone: value} if alone else {VIDEO: value, MASK: value}


@pytest.mark.parametrize(
    ("guidance", "progress", "video", "mask", "count"),
    [
        (Guidance(1, 1, 1), 0, 77, 77, 1),
        (Guidance(2, 3, 1), 0, 33 + 2 * 44, 33 + 3 * 44, 3),
        (Guidance(2, 1, 1), 0, 33 + 2 * 44, 77, 2),
        (Guidance(2, 3, 5), 0, 11 + 5 * (121 - 11), 15 + 5 * (165 - 15), 6),
        (Guidance(2, 3, 5, end=0.3), 0.3, 7 + 5 * 70, 7 + 5 * 70, 2),
        (Guidance(0, 0, 0), 0, 3, 3, 2),
    ],
)
def test_guidance_is_the_papers_formula_with_no_pass_to_spare(guidance, progress, video, mask, count):
    passes = Passes()
    assert guided(passes, (VIDEO, MASK), guidance, progress) == {VIDEO: video, MASK: mask}
    assert len(passes) == len(set(passes)) == count


def counted(work):
    with FlopCounterMode(display=False) as counter:
        return work(), counter.get_total_flops()


@pytest.mark.parametrize("given", [GIVEN, Conditions(SOURCE)])
def test_the_sampler_gives_what_four_passes_of_diffusers_blocks_do_for_less_work(wan, given):
    model, sampling, done = trained(wan).requires_grad_(False), Sampling(Guidance(1.5, 2, 3), 4), []
    plain, plain_work = counted(lambda: SAMPLE_PLAINLY(model, given, TEXT, NO_TEXT, sampling))
    with listening(lambda headway: done.append(headway.done)):
        ours, work = counted(lambda: sample(model, given, TEXT, NO_TEXT, sampling))
    assert_close(ours, plain, atol=1e-4, rtol=1e-4)
    assert done == [1, 2, 3, 4] and work < 0.75 * plain_work


def forgetful(model):
    return lambda noisy, times, given, text, coupling, memories: model(noisy, times, given, text, coupling)


@pytest.mark.parametrize("depth", [1, 3])
@pytest.mark.parametrize("is_isolated", [False, True])
def test_what_is_remembered_between_passes_and_steps_changes_nothing(is_isolated, depth):
    torch.manual_seed(0)
    wan = WanTransformer3DModel(in_channels=4, out_channels=4, **TINY | {"num_layers": depth})
    model = trained(wan, isolates_conditions=is_isolated).requires_grad_(False)
    ours, plain = (Guide(each, GIVEN, TEXT, NO_TEXT, Guidance(), 2) for each in (model, forgetful(model)))
    for step in range(2):
        now = {branch: latents + step for branch, latents in NOISY.items()}, TIME[step], step
        (made, work), (expected, plain_work) = (counted(partial(each.velocities, *now)) for each in (ours, plain))
        assert_close(made, expected)
    assert work < (0.55 if is_isolated else 0.85) * plain_work


def test_between_guided_steps_one_pass_runs_and_gets_what_guidance_last_added():
    calls = []

    def model(noisy, times, given, text, coupling, memories):
        calls.append(int(times[0]))
        return {branch: times[0] + text.mean() * (1 + (coupling is not None)) for branch in noisy}

    guide = Guide(model, GIVEN, torch.ones(1), torch.zeros(1), Guidance(2, 2, 3).fast(), 6)
    found = [guide.velocities(NOISY, torch.tensor(float(step)), step)[VIDEO].item() - step for step in range(6)]
    assert found == [9, 9, 6, 6, 6, 6] and [calls.count(step) for step in range(6)] == [6, 1, 2, 1, 2, 1]


def test_a_window_opens_with_the_frames_that_it_is_given(wan):
    opening = SOURCE[VIDEO][:, :, :2]
    made = sample(trained(wan), GIVEN, TEXT, NO_TEXT, Sampling(steps=4), opening=opening)[VIDEO]
    assert_close(made[:, :, :2], opening, atol=0.01, rtol=0)


def test_the_chosen_attention_backend_runs_and_only_while_sampling(wan, monkeypatch):
    model, calls, backends = trained(wan), [], attention_dispatch._AttentionBackendRegistry._backends
    math = backends["_native_math"]
    monkeypatch.setitem(backends, "_native_math", lambda **inputs: calls.append(1) or math(**inputs))
    made = sample(model, GIVEN, TEXT, NO_TEXT, Sampling(steps=1, attention="_native_math"))
    count = len(calls)
    assert_close(made, sample(model, GIVEN, TEXT, NO_TEXT, Sampling(steps=1)), atol=1e-4, rtol=0)
    assert len(calls) == count > 0


def test_isolated_conditions_depend_on_neither_the_target_nor_the_time_nor_the_text(wan):
    model, memory = trained(wan, isolates_conditions=True), Memories(video={})
    model({b: -latents for b, latents in NOISY.items()}, TIME / 2, GIVEN, NO_TEXT, None, memory)
    assert_close(model(NOISY, TIME, GIVEN, TEXT, ON, memory), model(NOISY, TIME, GIVEN, TEXT, ON))


@pytest.mark.parametrize("options", [{}, {"isolates_conditions": True}, {"has_mask_branch": False}])
def test_every_weight_gets_a_gradient_and_checkpointing_changes_none(wan, options):
    model = trained(wan, encoder_width=10, **options).train()
    targets, gradients = {branch: NOISY[branch] for branch in model.ends}, []
    for _ in range(2):
        model.zero_grad()
        losses = losses_of(model, Batch(targets, GIVEN, TEXT, NO_TEXT), Objective(), chances(2))
        sum(losses.values()).backward()
        gradients.append({name: weights.grad.clone() for name, weights in model.named_parameters()})
        model.enable_gradient_checkpointing()
    assert_close(*gradients)
    assert all(gradient.any() for name, gradient in gradients[0].items() if "to_k.bias" not in name)


def test_dropout_trains_all_four_passes_and_the_true_velocity_has_no_loss():
    seen, clean = set(), torch.ones(200, 1, 1, 2, 2)

    def oracle(noisy, timestep, conditions, words, coupling):
        seen.update(zip(words.flatten().tolist(), coupling.tolist(), strict=True))
        return {branch: (latents - clean) / (timestep / 1000).view(-1, 1, 1, 1, 1) for branch, latents in noisy.items()}

    text = torch.ones(200, 1, 1)
    losses = losses_of(oracle, Batch({VIDEO: clean, MASK: clean}, None, text, 0 * text), Objective(), chances(200))
    assert seen == set(product([0, 1], [0, 1])) and sum(losses.values()) < 1e-6


def test_a_checkpoint_is_safetensors_and_a_config_and_samples_in_bfloat16(wan, tmp_path):
    model = trained(wan, isolates_conditions=True)
    model.save_pretrained(tmp_path)
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".json", ".safetensors"]
    expected = sample(model, GIVEN, TEXT, NO_TEXT, Sampling(steps=2))
    assert_close(sample(GokuEdit.from_pretrained(tmp_path), GIVEN, TEXT, NO_TEXT, Sampling(steps=2)), expected)
    rough = sample(GokuEdit.from_pretrained(tmp_path, dtype=torch.bfloat16), GIVEN, TEXT, NO_TEXT, Sampling(steps=2))
    assert_close(rough, expected, atol=0.2, rtol=0)
