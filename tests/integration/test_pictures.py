"""Pictures that other tools get wrong, each through `cut_shots`."""

import subprocess
import sys
from fractions import Fraction
from itertools import starmap

import av
import cv2
import numpy as np
import pytest

from helpers import build, cut_shots, pan, write_frames, write_source
from shotwright.media.decode import read_video
from shotwright.media.footage import Footage

COLOURS = np.array([[200, 40, 40], [40, 180, 60], [50, 60, 200], [225, 170, 140], [128, 128, 128], [20, 20, 20]])
BT601, BT709, BT2020 = (0.299, 0.114), (0.2126, 0.0722), (0.2627, 0.0593)
TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])


def alike(frames, expected):
    return (
        frames.shape == expected.shape
        and min(starmap(cv2.PSNR, zip(frames, np.ascontiguousarray(expected), strict=True))) > 28
    )


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_phone_video_comes_out_upright(tmp_path, degrees, mirrored):
    frames = pan(0, 4)
    path = write_source(
        tmp_path / "v.mov", frames, prepare=lambda _, stream: stream.set_display_rotation(degrees, hflip=mirrored)
    )
    outcome, (clip,) = cut_shots(path)
    upright = np.rot90(frames, degrees // 90, axes=(1, 2))
    assert alike(clip, upright[:, :, ::-1] if mirrored else upright)
    with av.open(outcome.folder / outcome.manifest[0]["video"]) as container:
        assert next(container.decode(video=0)).rotation == 0


def test_squeezed_pixels_come_out_square(tmp_path):
    wide = pan(0, 4, size=(240, 96))

    def anamorphic(_, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    path = write_source(tmp_path / "v.mp4", [cv2.resize(frame, (160, 96)) for frame in wide], prepare=anamorphic)
    outcome, (clip,) = cut_shots(path)
    assert alike(clip, wide)
    with av.open(outcome.folder / outcome.manifest[0]["video"]) as container:
        assert container.streams.video[0].sample_aspect_ratio in (None, 0, 1)


def test_interlaced_video_comes_out_without_combing(tmp_path):
    fields = pan(0, 40, speed=4)
    woven = fields[::2].copy()
    woven[:, 1::2] = fields[1::2, 1::2]
    path = write_source(tmp_path / "v.ts", woven, rate=25, options={"x264-params": "interlaced=1", "crf": "12"})
    outcome, (clip,) = cut_shots(path)

    def combing(frames):
        return np.abs(np.diff(frames.astype(int), 2, axis=1)).mean()

    assert (len(clip), outcome.manifest[0]["fps"]) == (20, 25)
    assert combing(clip) < 1.2 * combing(fields) < combing(woven) / 2
    part = Footage.open(path).cut(5, 17)
    assert np.array_equal(part.pick([0, 6, 11]), part.frames()[[0, 6, 11]])


def write_patches(path, signal, weights, tags, bits=8, full_range=False, size=(192, 64)):
    """Stripes of these R'G'B' values from 0 to 1, turned to Y'CbCr by the standards' own formulas."""
    red, blue = weights
    luma = signal @ [red, 1 - red - blue, blue]
    planes = [luma, (signal[:, 2] - luma) / (2 - 2 * blue), (signal[:, 0] - luma) / (2 - 2 * red)]
    scales = [(255, 0), (255, 128), (255, 128)] if full_range else [(219, 16), (224, 128), (224, 128)]
    pix_fmt = "yuv420p" if bits == 8 else "yuv420p10le"
    frame = av.VideoFrame(*size, pix_fmt)
    for plane, values, (scale, offset) in zip(frame.planes, planes, scales, strict=True):
        row = np.round((values * scale + offset) * 2 ** (bits - 8))[np.arange(plane.width) * len(signal) // plane.width]
        np.frombuffer(plane, np.uint8 if bits == 8 else np.uint16).reshape(plane.height, -1)[:, : plane.width] = row

    def tag(_, stream):
        for name, value in (tags | {"color_range": 2 if full_range else 1}).items():
            setattr(stream.codec_context, name, value)
            setattr(frame, name, value)

    return write_source(path, [frame], options={"crf": "4"}, pix_fmt=pix_fmt, prepare=tag)


def patches(frames, count=6):
    return frames[0, 32, (np.arange(count) * 2 + 1) * frames.shape[2] // (2 * count)].astype(int)


@pytest.mark.parametrize(
    ("weights", "tags", "how"),
    [
        (BT601, {"colorspace": 6}, {}),
        (BT601, {}, {}),
        (BT709, {}, {"size": (1296, 64)}),
        (BT601, {"colorspace": 5}, {"full_range": True}),
        (BT709, {"colorspace": 1}, {"full_range": True}),
        (BT709, {"colorspace": 1}, {"bits": 10}),
        (BT2020, {"colorspace": 9}, {"bits": 10}),
    ],
)
def test_colour_is_right_and_stays_so_through_five_saves(tmp_path, weights, tags, how):
    path = write_patches(tmp_path / "v.mp4", COLOURS / 255, weights, tags, **how)
    means = [read_video(path).mean((0, 1, 2))]
    for _ in range(5):
        outcome, (clip,) = cut_shots(path)
        assert np.abs(patches(clip) - COLOURS).max() <= 3
        path = (outcome.folder / outcome.manifest[0]["video"]).rename(tmp_path / f"{path.stem}+.mp4")
        means.append(clip.mean((0, 1, 2)))
    assert abs(np.mean(means[5] - means[0])) < 1
    assert np.abs(means[5] - means[1]).max() < 0.2  # only the first save converts, and rounds
    with av.open(path) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.color_range) == ("h264", "yuv420p", 1)
        assert (codec.colorspace, codec.color_primaries, codec.color_trc) == (1, 1, 1)


@pytest.mark.parametrize("seed", range(3))
def test_five_trips_through_rgb_keep_the_colour(tmp_path, seed):
    first = frames = pan(seed, 6)
    for trip in range(5):
        frames = read_video(write_frames(tmp_path / f"{trip}.mp4", frames))
    assert np.abs(frames.mean((0, 1, 2)) - first.mean((0, 1, 2))).max() < 1
    assert cv2.PSNR(frames, first) > 38  # colours that creep sideways give 28


def pq(nits):
    power = (nits / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(nits):
    shown = nits / 1000
    scene = shown * (shown @ [0.2627, 0.678, 0.0593])[:, None] ** (-0.2 / 1.2)
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), 0.17883277 * np.log(abs(12 * scene - 0.28466892)) + 0.55991073)


@pytest.mark.parametrize(("curve", "transfer"), [(pq, 16), (hlg, 18)])
def test_hdr_keeps_its_mid_tones_and_its_highlights(tmp_path, curve, transfer):
    middling = np.array([[150, 50, 50], [50, 140, 60], [60, 70, 150], [110, 110, 110]])
    nits = np.vstack([(middling / 255) ** 2.4 @ TO_BT2020.T * 203, np.outer([203, 400, 700, 1000], [1, 1, 1])])
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": transfer}
    _, (clip,) = cut_shots(write_patches(tmp_path / "v.mp4", curve(nits), BT2020, tags, bits=10))
    shown = patches(clip, 8)
    assert np.abs(shown[:4] - middling).max() <= 4
    assert 205 < shown[4, 1] < shown[5, 1] < shown[6, 1] < shown[7, 1] > 251
    assert np.ptp(shown[3:], axis=1).max() <= 1


@pytest.mark.parametrize("size", [(161, 97), (160, 97), (3, 5)])
def test_odd_sides_give_a_playable_clip(tmp_path, size):
    frames = pan(0, 4, size=(162, 98))[:, : size[1], : size[0]].copy()
    _, (clip,) = cut_shots(write_source(tmp_path / "v.mkv", frames, "ffv1", pix_fmt="yuv444p"))
    assert alike(clip, frames[:, : size[1] // 2 * 2, : size[0] // 2 * 2])


@pytest.mark.parametrize(
    ("name", "codec", "disposition"),
    [("v.mp4", "mjpeg", av.stream.Disposition.attached_pic), ("v.mkv", "mjpeg", None), ("v.mp4", "libx264", None)],
)
def test_a_large_poster_is_not_taken_for_the_film(tmp_path, name, codec, disposition):
    def add_poster(container, _):
        poster = container.add_stream(codec, 24)
        poster.codec_context.width, poster.codec_context.height, poster.codec_context.pix_fmt = 320, 320, "yuvj420p"
        if disposition:
            poster.disposition = disposition
        return [*poster.encode(av.VideoFrame.from_ndarray(pan(1, 1, size=(320, 320))[0])), *poster.encode()]

    frames = pan(0, 8)
    _, (clip,) = cut_shots(write_source(tmp_path / name, frames, prepare=add_poster))
    assert alike(clip, frames)


def test_a_stream_that_changes_size_keeps_its_first(tmp_path):
    frames = pan(0, 24)
    large = [cv2.resize(frame, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC) for frame in frames[12:]]
    parts = write_source(tmp_path / "a.h264", frames[:12]), write_source(tmp_path / "b.h264", large)
    (tmp_path / "v.h264").write_bytes(b"".join(part.read_bytes() for part in parts))
    _, (clip,) = cut_shots(tmp_path / "v.h264")
    assert alike(clip, frames)


@pytest.mark.parametrize("name", ["Été à Noël, 50%.MP4", "東京 #1 [最終].mov", "a:b 'c' $d.mkv"])
def test_any_name_works(tmp_path, name):
    outcome, (clip,) = cut_shots(write_source(tmp_path / name, pan(0, 4)))
    assert (outcome.manifest[0]["source"], len(clip)) == (name, 4)
    assert name in (outcome.folder / "manifest.jsonl").read_text(encoding="utf-8")


@pytest.mark.parametrize("size", [(16_400, 16), (11_000, 11_000)])
def test_a_picture_past_the_limit_is_refused_by_its_header(tmp_path, size):
    (tmp_path / "v.y4m").write_bytes(b"YUV4MPEG2 W%d H%d F24:1 C420jpeg\nFRAME\n" % size + bytes(4096))
    outcome, _ = cut_shots(tmp_path / "v.y4m")
    assert [row["reason"].partition(";")[0] for row in outcome.failed] == [
        "the picture is too large: {}x{}".format(*size)
    ]


def test_ordinary_files_of_every_kind_come_out_whole_and_open_in_decord(footage_folder, tmp_path):
    decord = pytest.importorskip("decord", reason="decord has no build for this machine")
    outcome = build("cut_shots", footage_folder / "oddities", tmp_path / "out")
    assert outcome.dropped == []
    for path in (footage_folder / "oddities").iterdir():
        source, seconds, count = Footage.open(path), 0, 0
        for row in (row for row in outcome.manifest if row["source"] == path.name):
            clip = Footage.open(outcome.folder / row["video"])
            assert len(decord.VideoReader(str(clip.path))) == clip.frame_count == row["end_frame"] - row["start_frame"]
            assert clip.size == source.size
            shown, written = source.cut(row["start_frame"], row["end_frame"]).pick([0])[0], clip.pick([0])[0]
            assert np.abs(shown.mean((0, 1)) - written.mean((0, 1))).max() < 1.5, path.name
            seconds, count = seconds + clip.seconds, count + clip.frame_count
        assert (count, seconds) == (source.frame_count, pytest.approx(source.seconds, abs=0.005)), path.name


# A child process would report its parent's peak through getrusage.
PEAK = """
import sys
from shotwright.api import prepare
(outcome,) = prepare("cut_shots", inputs=[sys.argv[1]], output=sys.argv[1] + " out").run()
print(outcome.manifest[0]["frame_count"], open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_long_4k_shot_is_never_held_in_memory(tmp_path):
    frame, peaks = av.VideoFrame.from_ndarray(np.full((3240, 3840), 120, np.uint8), format="yuv420p"), []
    for count in (40, 160):
        path = write_source(tmp_path / f"{count}.mp4", [frame] * count, options={"preset": "ultrafast"})
        written, kilobytes = map(int, subprocess.check_output([sys.executable, "-c", PEAK, path]).split())
        assert written == count
        peaks.append(kilobytes * 1024)
    assert peaks[1] - peaks[0] < 15 * 3240 * 3840
