"""A store's space, estimates, and downloading ahead."""

import shutil

import pytest
from typer.testing import CliRunner

from helpers import assert_did_no_work, build, write_film
from shotwright.api import prepare
from shotwright.cli import app
from shotwright.errors import Refused
from shotwright.export.estimate import estimate
from shotwright.export.space import Space, size_of


def counts(folder):
    return {name: len(paths) for name, paths in Space.of(folder).parts().items() if name != "values"}


def test_reclaiming_deletes_only_what_is_asked_for_and_no_build_needs(videos, tmp_path):
    one, two, store = tmp_path / "one", tmp_path / "two", tmp_path / "store"
    build("cut_shots", videos, one, "Encode Clips.crf=40", cache=store)
    build("cut_shots", videos, one, "Encode Clips.crf=30", cache=store)
    build("cut_shots", videos, two, "Encode Clips.crf=20", cache=store)
    (store / "partial" / ("0" * 32)).mkdir()
    assert counts(one) == counts(store) == {"in use": 8, "unused": 5, "retired": 1}

    before = size_of(store)
    assert "retired" in CliRunner().invoke(app, ["store", str(one)]).output and size_of(store) == before
    assert "Freed" in CliRunner().invoke(app, ["store", str(one), "--reclaim", "unused"]).output
    assert counts(one) == {"in use": 8, "unused": 0, "retired": 1}
    before = size_of(store)
    assert Space.of(two).reclaim(["retired"]) == before - size_of(store) > 0
    assert_did_no_work(build("cut_shots", videos, one, "Encode Clips.crf=30", cache=store).run)
    assert_did_no_work(build("cut_shots", videos, two, "Encode Clips.crf=20", cache=store).run)


@pytest.mark.parametrize("state", ["unfinished", "moved", "of an earlier release"])
def test_no_work_is_taken_from_a_build_that_is(state, videos, tmp_path):
    out = build("cut_shots", videos, tmp_path / "out", **({"shard": "0/1"} if state == "unfinished" else {})).folder
    if state == "moved":
        out = shutil.move(out, tmp_path / "elsewhere")
    if state == "of an earlier release":
        shutil.rmtree(out / ".runs")
        shutil.rmtree(out / ".store/builds")
        for listing in out.glob(".store/results-2/*.places"):
            listing.unlink()
    assert Space.of(out).reclaim(["unused"]) == Space.of(out / ".store").reclaim(["unused"]) == 0
    assert_did_no_work(build("cut_shots", videos, out).run)


def test_other_folders_are_refused(videos):
    with pytest.raises(Refused, match="neither a cache directory"):
        Space.of(videos)
    assert CliRunner().invoke(app, ["status", str(videos)]).exit_code == 2
    assert len(list(videos.iterdir())) == 2


def test_a_trial_of_a_fifth_foretells_the_whole_and_keeps_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number in range(30):
        write_film(tmp_path / f"input/{number}.mp4", [12] * (1 + number * 7 % 6), seed=number)
    found = estimate(*prepare("cut_shots").builds, 6)
    assert "From 6 of 30 sources" in CliRunner().invoke(app, ["estimate", "cut_shots", "--sample", "6"]).output
    assert not (tmp_path / "output").exists()
    (whole,) = prepare("cut_shots").run()
    assert abs(found.kept - len(whole.manifest)) <= min(found.kept_margin, 0.1 * len(whole.manifest))
    stored = size_of(whole.folder / ".store")
    assert found.store_bytes == pytest.approx(stored, rel=0.15)
    assert found.output_bytes == pytest.approx(size_of(whole.folder / "videos"), rel=0.25)
    assert found.seconds > 0 and {title for title, _ in found.slowest[:2]} == {"Encode Clips", "Split Shots"}
