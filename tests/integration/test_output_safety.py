"""One-off edits accumulate, a stopped export leaves no orphans, and the user's text in the card stays."""

import shutil

import pytest

from helpers import build, rows, write_film
from shotwright.api import run
from shotwright.errors import Refused
from shotwright.export import folder
from shotwright.export.gallery import Gallery


def edit_video(video, output, instruction, **options):
    return run("edit_video", video, output, settings={"Instruction.text": instruction}, **options)


def list_exported_files(output):
    return {path.relative_to(output).as_posix() for path in output.glob("videos/**/*") if path.is_file()}


def test_one_off_edits_accumulate_until_pruned(tmp_path):
    dog, cat, output = (
        write_film(tmp_path / "dog.mp4", [8], 1),
        write_film(tmp_path / "cat.mp4", [8], 2),
        tmp_path / "out",
    )
    requests = [(dog, "zoom in"), (dog, "zoom out"), (cat, "zoom in")]
    results = [edit_video(video, output, instruction).manifest for video, instruction in requests]
    contents = {name: (output / name).read_bytes() for name in list_exported_files(output)}
    assert len(contents) == 12 and rows(output) == [*results[2], *results[0], *results[1]]
    assert "3 edit pairs from 2 sources" in (output / "DATASET.md").read_text()
    assert [edit_video(video, output, instruction).manifest for video, instruction in requests[::-1]] == results[::-1]

    write_film(dog, [8], 3)  # another video under the same name
    outcome = edit_video(dog, output, "zoom in")
    assert (outcome.run["earlier_edits"], outcome.run["retired"]) == (3, [])
    assert all((output / name).read_bytes() == content for name, content in contents.items())
    assert edit_video(dog, output, "zoom in", prune=True).run["retired"] == sorted(contents)
    assert rows(output) == outcome.manifest


def test_decisions_reach_earlier_edits_and_no_later_one(tmp_path):
    video, output = write_film(tmp_path / "dog.mp4", [8]), tmp_path / "out"
    for instruction, decision in ("zoom in", ("reject", None)), ("zoom out", (None, "Pull back.")):
        outcome = edit_video(video, output, instruction)
        Gallery(outcome.items, [], output).decide(0, *decision)
    for instruction in "pan left", "pan right":
        outcome = edit_video(video, output, instruction)
        assert len(outcome.manifest) == 1 and "unmatched_decisions" not in outcome.run
    assert {row["instruction"] for row in rows(output)} == {"Pull back.", "pan left", "pan right"}
    assert [(row["instruction"], row["reason"]) for row in rows(output, "dropped")] == [
        ("zoom in", "rejected in review")
    ]
    assert edit_video(video, output, "zoom in").manifest == [] and len(rows(output, "dropped")) == 1

    shutil.rmtree((output / outcome.manifest[0]["edited_video"]).parent)
    edit_video(video, output, "pan left")
    assert {row["instruction"] for row in rows(output)} == {"Pull back.", "pan left"}


@pytest.mark.parametrize("is_killed", [False, True])
def test_stopped_export_leaves_no_orphan_videos(videos, tmp_path, monkeypatch, is_killed):
    def interrupt(rows):
        raise KeyboardInterrupt

    output = tmp_path / "out"
    expected = {row["video"] for row in build("cut_shots", videos / "b.mp4", output).manifest}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(folder, "_jsonl", interrupt)
        if is_killed:  # and so has no time to clean up
            patch.setattr(folder.OutputFolder, "_retire_media", lambda *arguments: None)
        build("cut_shots", videos, output)
    assert (list_exported_files(output) > expected) == is_killed
    build("cut_shots", videos / "b.mp4", output)
    assert list_exported_files(output) == expected


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_card_keeps_user_text_and_updates_generated_lines(videos, tmp_path, newline):
    output, layout = tmp_path / "out", "Export.layout=videofolder"
    card = build("cut_shots", videos / "a.mp4", output, layout).folder / "DATASET.md"
    text = card.read_text().replace("# out", "---\nlicense: cc-by-4.0\n---\n# Träume")
    text = text.replace("## Models", "Filmed in 2026.\n\n## Models").replace("The footage keeps its own", "By me. Own")
    card.write_text(text + "\n| Film | By | Licence |\n|---|---|---|\n| a | me | CC0 |\n", "utf-8-sig", newline=newline)
    updated = []
    for _ in range(2):
        build("cut_shots", videos, output, layout)
        updated.append(card.read_text())
    assert updated[0] == updated[1] == (output / "videofolder/README.md").read_text()
    assert updated[0].startswith("---\nlicense: cc-by-4.0\n---\n# Träume\n\n4 clips from 2 sources")
    assert updated[0].endswith("share this.\n\n| Film | By | Licence |\n|---|---|---|\n| a | me | CC0 |\n")
    assert "Filmed in 2026.\n\nBy me." in updated[0] and "3 clips" not in updated[0] and "keeps its" not in updated[0]


def test_card_in_other_encoding_is_refused_unchanged(videos, tmp_path):
    card = build("detect_shots", videos, tmp_path / "out").folder / "DATASET.md"
    card.write_text("Träume", "utf-16")
    with pytest.raises(Refused, match="save it as UTF-8"):
        build("detect_shots", videos, tmp_path / "out")
    assert card.read_text("utf-16") == "Träume"
