"""Goku-Edit's work and memory at the 5B size, for 121 frames of 1280x704 and 50 steps. Counted, not timed.

    python benchmarks/goku_edit_counts.py

The real code runs on tensors that have shapes and no values, in bfloat16. Memory is that of live tensors, without the
VAE, the libraries' workspaces or the allocator's waste.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from four_passes import FourPasses
from full_size import Sizes
from torch._subclasses import FakeTensorMode
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import flop_registry, sdpa_flop_count

from shotwright.goku_edit.guidance import Guide
from shotwright.goku_edit.lora import add_lora
from shotwright.goku_edit.loss import losses_of
from shotwright.goku_edit.model import GokuEdit
from shotwright.goku_edit.options import STEPS, Guidance, Objective
from shotwright.kernels import kernels

SIZES, TIME = Sizes(), 900.0
WAYS = {  # whether the conditions are isolated, and the guidance
    "exact": (False, Guidance()),
    "first 30%": (False, Guidance(end=0.3)),
    "every other": (False, Guidance(every=2)),
    "isolated": (True, Guidance()),
    "isolated, 30%": (True, Guidance(end=0.3)),
    "fast": (True, Guidance().fast()),
}


class Meter(TorchDispatchMode):
    """Operations of matrix products and attention; bytes that all other steps read and write; and live bytes."""

    def __init__(self) -> None:
        super().__init__()
        self.counts: Counter[str] = Counter()
        self.peak, self.doing = 0, "other"
        self._live: dict[StorageWeakRef, int] = {}

    def __torch_dispatch__(self, step: Any, types: Any, args: tuple = (), kwargs: dict | None = None) -> Any:
        result = step(*args, **kwargs or {})
        given, made = ([t for t in tree_leaves(side) if isinstance(t, torch.Tensor)] for side in (args, result))
        if step.overloadpacket is torch.ops.aten._scaled_dot_product_flash_attention_for_cpu:
            self.counts["flop"] += sdpa_flop_count(*(tensor.shape for tensor in given[:3]))
        elif count := flop_registry.get(step.overloadpacket):
            self.counts["flop"] += count(*args, **kwargs or {}, out_val=result)
        old = {StorageWeakRef(tensor.untyped_storage()) for tensor in given}
        new = {
            ref: t.untyped_storage().nbytes() for t in made if (ref := StorageWeakRef(t.untyped_storage())) not in old
        }
        if new and step.overloadpacket not in flop_registry and "attention" not in str(step):
            self.counts[self.doing] += sum(tensor.nbytes for tensor in (*given, *made))
        if sum(new.values()) > 1e6:
            self._live = {ref: size for ref, size in self._live.items() if not ref.expired()} | new
            self.peak = max(self.peak, sum(self._live.values()))
        return result

    def of(self, work: Callable[[], object]) -> Counter[str]:
        before = self.counts.copy()
        with self:
            work()
        return self.counts - before

    @contextmanager
    def naming_kernels(self) -> Iterator[None]:
        """Their bytes are counted under their names, beside the least that one fused step would move."""
        plain = {name: getattr(kernels(), name) for name in ("modulate", "add_gated", "norm_and_rotate")}

        def named(name: str, *inputs: Any) -> torch.Tensor:
            self.doing = name
            result = plain[name](*inputs)
            self.counts[f"{name}, fused"] += sum(tensor.nbytes for tensor in (*inputs, result) if tensor is not None)
            self.doing = "other"
            return result

        vars(kernels()).update({name: partial(named, name) for name in plain})
        yield
        vars(kernels()).update(plain)


def gigabytes(weights: Any) -> float:
    return sum(tensor.nbytes for tensor in weights) / 1e9


@torch.no_grad()
def count_sampling(model: GokuEdit, guidance: Guidance | None) -> tuple[Counter[str], float]:
    """Steps of one kind are counted once. No guidance stands for the plain loop."""
    batch, meter, kinds, total = SIZES.batch(model), Meter(), {}, Counter()
    inputs, now = (model, batch.conditions, batch.text, batch.no_text), (batch.targets, torch.tensor(TIME))
    way = Guide(*inputs, guidance, STEPS) if guidance else FourPasses(*inputs)
    with meter.naming_kernels():
        for step in range(STEPS):
            kind = guidance and (step == 0, guidance.is_spatial_at(step / STEPS), step % guidance.every)
            if kind not in kinds:
                kinds[kind] = meter.of(partial(way.velocities, *now, step if guidance else Guidance()))
            total += kinds[kind]
    return total, gigabytes(model.parameters()) + meter.peak / 1e9


def count_training(model: GokuEdit) -> dict[str, float]:
    """Of one pair, with gradient checkpointing. A trained weight takes 16 bytes, with its gradient and moments."""
    meter = Meter()
    model.train().enable_gradient_checkpointing()
    batch, trained = SIZES.batch(model), [weights for weights in model.parameters() if weights.requires_grad]
    for weights in trained:  # as after a step's first pass, so that gradients don't count as activations
        weights.grad = torch.zeros_like(weights)
    meter.of(lambda: sum(losses_of(model, batch, Objective(), [torch.Generator()]).values()).backward())
    count = sum(weights.numel() for weights in trained)
    frozen = gigabytes(weights for weights in model.parameters() if not weights.requires_grad)
    return {"trained_billions": count / 1e9, "state_gb": frozen + 16 * count / 1e9, "activation_gb": meter.peak / 1e9}


def main() -> None:
    with torch.device("meta"):  # peft can't work on the other kind of empty tensor
        add_lora(lora := SIZES.model(), 128)
    with FakeTensorMode(allow_non_fake_inputs=True):
        lora.load_state_dict({n: torch.empty_like(t, device="cpu") for n, t in lora.state_dict().items()}, assign=True)
        rows = {"LoRA 128": count_training(lora), "full": count_training(SIZES.model())}
        models = {is_isolated: SIZES.model(isolates_conditions=is_isolated) for is_isolated in (False, True)}
        counted = {"plain": count_sampling(models[False], None)}
        counted |= {name: count_sampling(models[is_isolated], own) for name, (is_isolated, own) in WAYS.items()}
    for name, (counts, peak) in counted.items():
        moved = sum(count for kind, count in counts.items() if kind != "flop" and "fused" not in kind)
        rows[name] = {"pflop": counts["flop"] / 1e15, "fewer": counted["plain"][0]["flop"] / counts["flop"]}
        rows[name] |= {"peak_gb": peak, "terabytes_moved": moved / 1e12}
    rows["exact, terabytes"] = {kind: count / 1e12 for kind, count in counted["exact"][0].items() if kind != "flop"}
    for name, row in rows.items():
        print(f"{name:<18}", *(f"{key} {value:.2f} " for key, value in row.items()))
    print(json.dumps({"billions_of_weights": models[False].num_parameters() / 1e9} | rows))


if __name__ == "__main__":
    main()
