"""Nothing of the user's is overwritten."""

import json

import pytest
from filelock import FileLock

from helpers import ROOT, assert_did_no_work, build, rows, run_record, save
from shotwright.errors import Refused


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def refused(message, graph, videos, output, **options):
    before = contents(output)
    with pytest.raises(Refused, match=message):
        build(graph, videos, output, **options)
    assert contents(output) == before


@pytest.mark.parametrize("name", ["thesis.txt", "manifest.jsonl", "run.json"])
def test_a_folder_of_other_files_is_refused(videos, tmp_path, name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text('{"mine": 1}')
    refused(f'holds other files, such as "{name}"', "cut_shots", videos, tmp_path / "out")


def test_a_template_that_is_opened_again_keeps_its_folder(videos, tmp_path):
    out = build("cut_shots", videos, tmp_path / "out").folder
    reopened = json.loads((ROOT / "graphs/cut_shots.json").read_bytes()) | {"id": "1234"}
    refused("another workflow", save(tmp_path / "mine.json", reopened), videos, out)
    assert build(save(tmp_path / "cut_shots.json", reopened), videos, out).manifest


def test_a_finished_build_is_guarded(videos, tmp_path):
    out = build("cut_shots", videos, tmp_path / "out").folder
    refused('belongs to another workflow, "cut_shots"', "detect_shots", videos, out)
    refused("would shrink", "cut_shots", videos, out, limit=1)
    refused("inside the output folder", "cut_shots", out / "videos", out)
    with FileLock(out / ".shotwright.lock"):
        refused("Another run", "cut_shots", videos, out)


def test_a_limit_may_grow(videos, tmp_path):
    assert len(build("cut_shots", videos, tmp_path / "out", limit=1).manifest) == 3
    assert len(build("cut_shots", videos, tmp_path / "out", limit=2).manifest) == 4


def test_an_output_or_a_cache_within_the_input_is_not_taken_for_footage(videos):
    for _ in range(2):
        assert len(build("cut_shots", videos, videos / "out", cache=videos / "cache").manifest) == 4


def test_media_that_leave_go_to_the_store_and_the_users_files_stay(videos, tmp_path):
    out = tmp_path / "out"
    first, *_, last = (out / row["video"] for row in build("cut_shots", videos, out).manifest)
    leaving, original = last.read_bytes(), first.read_bytes()
    last.with_suffix(".txt").write_text("my caption")
    first.write_bytes(b"my own cut")
    (videos / "b.mp4").unlink()

    build("cut_shots", videos, out, prune=True)
    assert not last.exists()
    assert last.with_suffix(".txt").read_text() == "my caption"
    assert first.read_bytes() == original
    assert set(contents(out / ".store/retired").values()) == {leaving, b"my own cut"}


def test_deleted_media_come_back_and_run_json_runs_again(videos, tmp_path):
    out = tmp_path / "out"
    manifest = build("cut_shots", videos, out, "Encode Clips.crf=30").manifest
    (out / manifest[0]["video"]).unlink()
    build(out / "run.json", videos, out)
    assert rows(out) == manifest
    assert (out / manifest[0]["video"]).is_file()
    assert_did_no_work(run_record(out))
