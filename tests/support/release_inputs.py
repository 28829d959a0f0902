"""The inputs behind `fixtures/release_0_4_0`, byte for byte the same on every machine and release."""

import json

import numpy as np
import torch

from shotwright.goku_edit.model import Conditions

ROOT_PLACEHOLDER = "ROOT_DIRECTORY"
CLIP_SETTINGS = {"Export.validation_share": 0.5}


def write_raw_video(path, seed, frame_count=24, width=96, height=64):
    """Write an uncompressed pan over a pattern, whose bytes depend on no encoder."""
    y, x = np.mgrid[:height, : width + frame_count]
    pattern = (40 + (x // 8 * (seed + 3) + y // 8 * 5) % 11 * 16).astype(np.uint8)
    chroma = bytes([112 + seed % 32]) * (width * height // 2)
    frames = (b"FRAME\n" + pattern[:, index : index + width].tobytes() + chroma for index in range(frame_count))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"YUV4MPEG2 W%d H%d F24:1 Ip A1:1 C420jpeg\n" % (width, height) + b"".join(frames))
    return path


def write_inputs(root):
    for seed, name in enumerate(["card1/a", "card1/b", "card1/c", "card2/a", "card2/d"]):
        # The first is over 1 MB, where 0.4.0 hashed samples.
        write_raw_video(root / f"{name}.y4m", seed, *((24, 256, 128) if seed == 0 else ()))
    rows = [
        {"id": f"case{index}", "method": "copy", "task": "style", "instruction": "Make it a pencil drawing."}
        | {"source_video": "card1/b.y4m", "edited_video": name}
        for index, name in enumerate(["card1/c.y4m", "card2/a.y4m", "card2/d.y4m"])
    ]
    (root / "cases.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (root / "weights").mkdir()
    (root / "weights/config.json").write_text("{}")
    (root / "weights/model.safetensors").write_bytes(bytes(range(251)) * 8000)


def generate_tensor(name, shape):
    return 0.3 * torch.sin(torch.arange(np.prod(shape)) * 1.7 + sum(name.encode())).view(shape)


def predict_velocities(model):
    shapes = {"video": (1, 1, 1, 4, 4), "mask": (1, 1, 1, 2, 2)}
    shapes = {branch: shape for branch, shape in shapes.items() if branch == "video" or model.config.has_mask_branch}
    noisy, source = ({branch: generate_tensor(name, shape) for branch, shape in shapes.items()} for name in "ab")
    conditions = Conditions(source, generate_tensor("c", shapes["video"]))
    coupling = torch.ones(1) if "mask" in shapes else None
    velocities = model(noisy, torch.tensor([600.0]), conditions, generate_tensor("d", (1, 2, 3)), coupling)
    return torch.cat([velocity.flatten() for velocity in velocities.values()]).tolist()
