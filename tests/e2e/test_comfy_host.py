"""The pack in the host's ComfyUI, whichever version COMFYUI_DIR names."""

from urllib.request import urlopen

import numpy as np
import pytest

from comfy_server import node, succeeded
from helpers import pan, rows, write_source
from shotwright.media.decode import read_video


def create_crop_graph(comfy, file_name, rectangle, output_name):
    crop_type = "VideoCrop" if comfy.call("/object_info/VideoCrop") else "MockVideoCrop"
    crop = {"crop": dict(zip(("x", "y", "width", "height"), rectangle, strict=True))}
    return {
        "load": node("LoadVideo", file=file_name),
        "trim": node("Video Slice", video=["load", 0], start_time=0.25, duration=0.5, strict_duration=False),
        "crop": node(crop_type, video=["trim", 0], crop=crop),
        "from": node("ShotwrightFromVideo", video=["crop", 0]),
        "split": node("ShotwrightSplitShots", sources=["from", 0], detector="fast"),
        "encode": node("ShotwrightEncodeClips", clips=["split", 0], crf=12, audio=False, constant_rate=True),
        "export": node("ShotwrightExport", items=["encode", 0], folder=output_name),
    }


@pytest.mark.parametrize("degrees", [0, 90])
def test_from_video_applies_crop_and_trim(comfy, degrees):
    frames, file_name = pan(1, 24), f"crop-{degrees}.mov"
    write_source(
        comfy.base / "input" / file_name, frames, prepare=lambda _, stream: stream.set_display_rotation(degrees)
    )
    upright_frames = np.rot90(frames[6:18], degrees // 90, axes=(1, 2))
    ids = set()
    for x, y, width, height in [(10, 20, 64, 48), (30, 40, 64, 48)]:
        output_name = f"crop-{degrees}-{x}"
        succeeded(comfy.run(create_crop_graph(comfy, file_name, (x, y, width, height), output_name)))
        (row,) = rows(comfy.base / "output" / output_name)
        actual = read_video(comfy.base / "output" / output_name / row["video"])
        expected = upright_frames[:, y : y + height, x : x + width]
        assert actual.shape == expected.shape
        assert np.abs(actual.astype(int) - expected).mean() < 8
        ids.add(row["id"])
    assert len(ids) == 2


def test_help_page_is_served_without_deprecation_warning(comfy):
    with urlopen(f"{comfy.url}/extensions/shotwright/docs/ShotwrightFromVideo/en.md") as response:
        assert response.read().startswith(b"Start from one of ComfyUI's videos.")
    lines = (comfy.base / "log.txt").read_text().lower().splitlines()
    assert not [line for line in lines if "deprecated" in line and ("shotwright" in line or "--disable-api" in line)]
