"""transformers downloads kernel code from the hub for a model that it loads onto a GPU, unless that is disabled."""

import pytest

import tiny_experts
from shotwright.models.qwen_vl import QwenVl
from shotwright.models.supplied import VideoNetwork


@pytest.mark.parametrize(
    ("model_class", "save_checkpoint"),
    [(QwenVl, tiny_experts.save_qwen_vl), (VideoNetwork, tiny_experts.save_videomae)],
)
def test_model_loads_with_hub_kernels_disabled(tmp_path, monkeypatch, model_class, save_checkpoint):
    monkeypatch.delenv("USE_HUB_KERNELS", raising=False)
    assert model_class(str(save_checkpoint(tmp_path))).model.use_kernels is False
