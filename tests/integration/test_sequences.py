"""Sequences: no false cut, the gap rule, and exact cuts in their videos."""

from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import api_graph, assert_did_no_work, build, by_title, pan, ranges, save, shots, write_frames, write_source
from shot_lists import PEOPLE, shot_lists, shots_with
from shotwright.errors import Refused
from shotwright.media.decode import read_video
from shotwright.metrics.semantic import embed_frames
from shotwright.narrative.pairs import pair_subjects
from shotwright.narrative.references import Matcher, Rules
from shotwright.narrative.sequences import group_shots, retime
from shotwright.narrative.windows import Limits
from shotwright.perception.cutouts import STILL_FAULTS
from shotwright.records import Drop, Sequence

LIMITS = st.builds(Limits, st.integers(1, 3), st.integers(3, 6), st.sampled_from([0, 1, 3]), st.sampled_from([3, 20]))


def sequences_in(outputs):
    return [output for output in outputs if isinstance(output, Sequence)]


def assert_is_real(sequence, true_shots, limits):
    numbers = [shot.shot_number for shot in sequence.shots]
    assert numbers == list(range(numbers[0], numbers[-1] + 1))
    for before, after in pairwise(sequence.shots):
        cut = true_shots[after.shot_number].footage.start_frame
        assert before.footage.end_frame == after.footage.start_frame == cut
    assert sequence.shots[0].transitions[0] == sequence.shots[-1].transitions[1] == 0
    assert all(shot.footage.frame_count > 0 for shot in sequence.shots)
    assert limits.min_shots <= len(numbers) <= limits.max_shots
    assert limits.min_seconds - 0.002 <= sequence.footage.seconds <= limits.max_seconds + 0.002


def assert_all_are_accounted_for(clips, outputs):
    items = [output.item if isinstance(output, Drop) else output for output in outputs]
    assert {shot.id for item in items for shot in getattr(item, "shots", [item])} == {clip.id for clip in clips}
    assert len({item.id for item in sequences_in(items)}) == len(sequences_in(items))


@given(shot_lists(), LIMITS, st.integers(0, 3))
def test_every_cut_in_a_sequence_is_the_films_own(film, limits, stride):
    true_shots, clips = film
    outputs = list(group_shots(clips, limits, stride))
    assert_all_are_accounted_for(clips, outputs)
    for sequence in sequences_in(outputs):
        assert_is_real(sequence, true_shots, limits)
    ids = [shot.id for sequence in sequences_in(outputs) for shot in sequence.shots]
    assert stride or len(ids) == len(set(ids))


@pytest.mark.parametrize(("count", "stride", "expected"), [(7, 0, [3, 4]), (6, 0, [6]), (8, 1, [6, 6, 6])])
def test_a_run_is_shared_out_evenly_so_that_no_shot_is_left_over(count, stride, expected):
    found = group_shots(shots_with([()] * count), Limits(2, 6, 0, 99), stride)
    assert sorted(len(sequence.shots) for sequence in found) == expected


def test_shots_share_the_crop_that_all_keep_and_another_shape_ends_the_sequence():
    regions = [(0, 2, 64, 48), (0, 0, 64, 46), (0, 12, 64, 36)]
    clips = [s.reshaped(s.footage.cropped(region)) for s, region in zip(shots_with([()] * 3), regions, strict=True)]
    sequence, drop = group_shots(clips, Limits(2, 6, 0, 99))
    assert [(shot.footage.crop, shot.footage.size) for shot in sequence.shots] == [((0, 2, 64, 46), (64, 44))] * 2
    assert drop.item == clips[2]


class EveryViewWillDo:
    """Stands in for the pictures, so that only the rules of place can refuse a reference."""

    def once(self, function, *args):
        return np.zeros((1, 1)) if function is embed_frames else {"reference_copy": 0, "reference_pose": 0}

    def files(self, function, footage, *args):
        return footage.path, {name: low for name, low, _ in STILL_FAULTS.values()}


def test_reference_is_outside_target_and_far_enough():
    checked = []

    @given(shot_lists(), LIMITS, st.integers(0, 3), st.sampled_from([0, 32, 100]))
    def check_film(film, limits, gap_shots, gap_frames):
        true_shots, clips = film
        outputs = list(
            pair_subjects(clips, limits, Matcher(Rules(gap_shots, gap_frames), EveryViewWillDo(), None, None))
        )
        assert_all_are_accounted_for(clips, outputs)
        for pair in sequences_in(outputs):
            checked.append(pair.id)
            assert_is_real(pair, true_shots, limits)
            assert pair.subject in pair.shots[0].cast and pair.subject in pair.shots[-1].cast
            frame, (start, end) = pair.reference_frame, (pair.footage.start_frame, pair.footage.end_frame)
            (home,) = [s.footage for s in true_shots if s.footage.start_frame <= frame < s.footage.end_frame]
            assert home.end_frame <= start or end <= home.start_frame
            between = range(frame + 1, start) if frame < start else range(end, frame)
            whole = [s for s in true_shots if s.footage.start_frame in between and s.footage.end_frame - 1 in between]
            assert len(whole) >= gap_shots or len(between) >= gap_frames
            assert any(pair.subject in c.cast and c.footage.start_frame <= frame < c.footage.end_frame for c in clips)

    check_film()
    assert len(checked) >= 5


@pytest.mark.parametrize(("shot", "frame", "apart"), [(0, 47, True), (1, 63, True), (1, 64, False), (3, 175, False)])
def test_by_default_a_whole_shot_or_32_frames_are_gap_enough(shot, frame, apart):
    clips = shots_with([()] * 4)
    assert Rules().is_apart(clips[shot], frame, clips[2:3]) == apart
    assert Rules().is_apart(clips[3], 176, clips[2:3])


def test_a_target_may_cut_away_from_its_subject():
    man, owl, _ = PEOPLE
    matcher = Matcher(Rules(), EveryViewWillDo(), None, None)
    pairs = sequences_in(pair_subjects(shots_with([[man], [owl], [man], [], [], [man]]), Limits(1, 3, 0, 99), matcher))
    assert [[shot.shot_number for shot in pair.shots] for pair in pairs] == [[0], [0, 1, 2], [2], [5]]


def test_retiming_leaves_each_shot_only_its_own_frames():
    checked = []

    @given(shot_lists(), st.sampled_from([5, 16, 30]), st.sampled_from([1, 4]))
    def check_film(film, rate, step):
        for before in sequences_in(group_shots(film[1], Limits(1, 6, 0, 99))):
            for after in sequences_in([retime(before, Fraction(rate), step)]):
                checked.append(after.id)
                assert (after.edges[-1] - 1) % step == 0
                for old, new in zip(before.shots, after.shots, strict=True):
                    assert new.footage.fps == rate
                    assert new.footage.numbers and set(new.footage.numbers) <= set(old.footage.numbers)
                assert abs(after.edges[-1] - before.footage.seconds * rate) < len(after.shots) + step

    check_film()
    assert len(checked) >= 20


@pytest.fixture
def graph(tmp_path):
    group = "GroupSequences", {"min_seconds": 0, "max_shots": 4, "stride": 1}
    chain = "LoadVideos", "SplitShots", ("FilterLength", {"min_seconds": 0.2}), group
    return save(tmp_path / "graph.json", api_graph(*chain, "RetimeSequences", "EncodeSequences", "Export"))


def with_tone(container, stream):
    sound = container.add_stream("aac", 48_000, layout="mono")
    frame = av.AudioFrame.from_ndarray(np.sin(np.arange(48_000 * 6, dtype=np.float32) / 20)[None] / 2, "fltp", "mono")
    frame.sample_rate, frame.pts = 48_000, 0
    return [*sound.encode(frame), *sound.encode()]


@pytest.mark.parametrize(("fps", "step"), [(0, 1), (16, 4), (30, 1)])
def test_the_video_cuts_exactly_where_its_row_says(graph, tmp_path, fps, step):
    lengths = [31, 7, 25, 14, 20]
    film = shots(lengths)
    source = write_source(tmp_path / "v.mp4", film, rate=Fraction(24000, 1001), prepare=with_tone)
    settings = f"Retime Sequences.fps={fps}", f"Retime Sequences.frame_step={step}"
    outcome = build(graph, source, tmp_path / "out", *settings)
    assert [row["start_frame"] for row in outcome.manifest] == [0, 31]
    for row in outcome.manifest:
        video = read_video(outcome.folder / row["video"])
        assert len(video) == row["frame_count"] == row["shots"][-1]["video_end"]
        assert (len(video) - 1) % step == 0
        assert row["cuts"] == [shot["video_start"] for shot in row["shots"][1:]]
        for shot in row["shots"]:
            shown = [np.argmax([cv2.PSNR(a, b) for b in film]) for a in video[shot["video_start"] : shot["video_end"]]]
            assert shown == sorted(shown) and shot["start_frame"] == shown[0] and shown[-1] < shot["end_frame"]
        with av.open(outcome.folder / row["video"]) as file:
            picture, sound = file.streams.video[0], file.streams.audio[0]
            assert (picture.start_time, float(picture.average_rate)) == (0, pytest.approx(fps or 23.976, abs=1e-3))
            assert float(sound.duration * sound.time_base) == pytest.approx(len(video) / row["fps"], abs=0.03)
            assert set(row["cuts"]) <= {n for n, frame in enumerate(file.decode(picture)) if frame.key_frame}
    assert by_title(outcome.run)["Encode Sequences"]["frames_decoded"] < 2 * sum(lengths)
    assert_did_no_work(build(graph, source, tmp_path / "out", *settings).run)


def test_trainers_read_a_joined_video_at_any_frame(graph, tmp_path):
    decord = pytest.importorskip("decord")
    outcome = build(graph, write_frames(tmp_path / "v.mp4", shots([20, 6, 30])), tmp_path / "out")
    path = outcome.folder / outcome.manifest[0]["video"]
    reader, frames = decord.VideoReader(str(path)), read_video(path)
    assert len(reader) == 56
    assert all(cv2.PSNR(reader[n].asnumpy(), frames[n]) > 30 for n in (55, 19, 26, 20, 25, 0))


def test_a_dissolve_stays_whole_inside_and_is_cut_off_at_an_end(graph, tmp_path):
    first, second = pan(1, 50), pan(2, 60)
    share = np.linspace(0, 1, 18)[1:-1, None, None, None]
    blend = (first[-16:] * (1 - share) + second[:16] * share).astype(np.uint8)
    source = write_frames(tmp_path / "v.mp4", np.concatenate([first[:-16], blend, second[16:], pan(3, 30)]))
    (row,) = build(graph, source, tmp_path / "out").manifest
    assert (ranges([row]), row["frame_count"]) == ([(0, 124)], 124)
    assert row["shots"][0]["transition_out"] + row["shots"][1]["transition_in"] >= 12

    before = sorted((tmp_path / "out/videos").rglob("*.*"))
    (row,) = build(graph, source, tmp_path / "out", "Group Sequences.max_seconds=3.3").manifest[-1:]
    assert (row["start_frame"], row["end_frame"]) == (pytest.approx(50, abs=2), 124)
    assert len(before) == 4 and not any(path.exists() for path in before)


def test_two_ranges_that_a_list_takes_from_one_shot_are_not_joined(graph, tmp_path):
    write_frames(tmp_path / "v.mp4", shots([24, 48, 24]))
    (tmp_path / "list.csv").write_text("path,start_seconds,end_seconds\nv.mp4,0,2\nv.mp4,2,4\n")
    rows = build(graph, tmp_path / "list.csv", tmp_path / "out").manifest
    assert sorted(ranges(row["shots"]) for row in rows) == [[(0, 24), (24, 48)], [(48, 72), (72, 96)]]


def test_limits_that_nothing_could_meet_are_refused(graph, videos, tmp_path):
    with pytest.raises(Refused, match="min_shots is above max_shots"):
        build(graph, videos, tmp_path / "out", "Group Sequences.min_shots=5")


def test_a_film_whose_rate_varies_gives_a_sequence_at_one_rate():
    clips = shots_with([()] * 2)
    index = replace(clips[0].footage.index, timestamps=[*range(48), *range(48, 146, 2)])
    (sequence,) = group_shots([replace(c, footage=replace(c.footage, index=index)) for c in clips], Limits(2, 2, 0, 99))
    assert ([shot.footage.fps for shot in sequence.shots], sequence.edges) == ([24, 24], [0, 48, 144])
