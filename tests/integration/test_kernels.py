"""The Triton kernels against their torch references: on a GPU if there is one, and otherwise in the interpreter."""

import subprocess
import sys

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from shotwright.kernels import kernels, using_kernels
from shotwright.models.device import best_device

pytest.importorskip("triton", reason="torch brings Triton only on Linux")


def both(name, *inputs):
    with using_kernels("fused"):
        fused = getattr(kernels(), name)(*inputs)
    return fused, getattr(kernels(), name)(*inputs)


@settings(max_examples=12)
@given(
    batch=st.integers(1, 3),
    count=st.integers(1, 4),
    heads=st.sampled_from([(1, 2), (2, 12), (3, 48), (24, 128)]),
    dtype=st.sampled_from([torch.float32, torch.bfloat16]),
)
def test_each_kernel_is_its_reference(batch, count, heads, dtype):
    chance, width = torch.Generator().manual_seed(count), heads[0] * heads[1]

    def random(*shape):
        return torch.randn(shape, generator=chance).to(best_device())

    tokens, change = (random(count, batch, width).transpose(0, 1).to(dtype) * 3 + 1 for _ in range(2))
    shift, scale, gate = random(batch, 3, width).chunk(3, dim=1)
    weight, angles = random(width).to(dtype), random(count, heads[1] // 2) * 3
    tolerance = 1e-4 if dtype == torch.float32 else 0.03
    for name, *inputs in [
        ("modulate", tokens, shift, scale),
        ("modulate", tokens, shift[0, 0], scale.new_zeros(())),
        ("add_gated", tokens, change, gate),
        ("add_gated", tokens, change, gate[..., :1]),
        ("norm_and_rotate", tokens, weight, angles),
        ("norm_and_rotate", tokens, weight, None),
    ]:
        assert_close(*both(name, *inputs), atol=tolerance, rtol=tolerance)


def test_the_kernels_refuse_to_be_trained_through():
    tokens = torch.ones(1, 1, 4, requires_grad=True)
    with pytest.raises(RuntimeError, match="no backward"):
        both("add_gated", tokens, tokens, tokens)


@pytest.mark.parametrize("capability", [80, 90])
def test_they_compile_for_a_gpu_at_the_5b_size(capability, monkeypatch, tmp_path):
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    code = f"""
import triton
from triton.backends.compiler import GPUTarget
from shotwright.kernels import fused
fixed = dict(width=3072, block=4096, epsilon=1e-6, turns=64)
for kernel in fused._modulate, fused._add_gated, fused._norm_and_rotate:
    types = {{n: "constexpr" if n in fixed else "*fp32" for n in kernel.arg_names}}
    types |= dict(result="*bf16", tokens="*bf16")
    source = triton.compiler.ASTSource(kernel, types, {{n: v for n, v in fixed.items() if n in types}})
    assert triton.compile(source, GPUTarget("cuda", {capability}, 32), dict(num_warps=8)).asm["cubin"]
"""
    subprocess.run([sys.executable, "-c", code], check=True)
