"""What Goku-Edit starts from, tiny, and the settings that train it in seconds."""

from tiny_experts import save_qwen_vl
from tiny_generators import save_wan22_ti2v

SHAPE = {"width": 96, "height": 64, "frames": 9, "mask_scale": 2}
RECIPE = {"steps": 4, "batch_size": 2, "learning_rate": 1e-3, "lora_rank": 4, "precision": "float32"}
RECIPE |= {"save_every": 2, "samples": 1, "sample_steps": 1}
SAMPLING = ("Sample Goku-Edit.steps=2",)


def save_parts(folder):
    return {"wan": save_wan22_ti2v(folder / "wan"), "qwen": save_qwen_vl(folder / "qwen")}


def training_settings(parts):
    nodes = {"New Goku-Edit": SHAPE | parts, "Train Goku-Edit": RECIPE}
    return tuple(f"{title}.{name}={value}" for title, own in nodes.items() for name, value in own.items())
