import csv
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import build, touch
from shotwright.curate.lists import read_list
from shotwright.curate.sources import find_sources
from shotwright.curate.tables import read_seconds
from shotwright.errors import Refused
from shotwright.records import source_id


def names(*inputs, **options):
    return [source.source for source in find_sources(inputs, **options)]


def test_folders_as_people_keep_them(tmp_path):
    touch(
        tmp_path,
        "B.MOV",
        "trip [2019]/東京.mp4",
        "._B.MOV",
        "B.srt",
        ".trash/x.mp4",
        "@eaDir/p.mp4",
        "out/videos/y.mp4",
    )
    (tmp_path / "loop").symlink_to(tmp_path)
    assert names(tmp_path, skip=[tmp_path / "out"]) == ["B.MOV", "trip [2019]/東京.mp4"]
    assert names(tmp_path / "trip [2019]") == ["東京.mp4"]
    assert names(tmp_path / "t*/*") == ["trip [2019]/東京.mp4"]


def test_a_file_named_twice_counts_once_and_namesakes_stay_apart(tmp_path):
    touch(tmp_path, "a/v.mp4", "b/v.mp4")
    assert names(tmp_path / "a", tmp_path / "b", tmp_path / "a/v.mp4") == ["a/v.mp4", "b/v.mp4"]


@given(st.text(), st.text())
def test_ids_are_safe_and_distinct(a, b):
    assert re.fullmatch(r"[a-z0-9-]+", source_id(a))
    assert (source_id(a) == source_id(b)) == (a == b)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("l.csv", '\ufeffPath,Start Seconds,end_seconds,caption\r\nb.mp4,0.5,1,"Sun, sea"\r\n,,,\r\n'),
        ("l.csv", "path;start_seconds;end_seconds;caption\nb.mp4;0.5;1;Sun, sea\n"),
        ("l.csv", "sep=;\nMy clips;;;\n\nPath;Start (seconds);endSeconds;Caption\nb.mp4;0,500;1,000;Sun, sea\n"),
        ("l.TSV", "caption\tpath\tstart_seconds\tend_seconds\tnotes\nSun, sea\t.\\b.mp4\t0:00.5\t0:00:01\tok\n"),
        ("l.txt", "path\tstart_seconds\tend_seconds\tcaption\nb.mp4\t0,5\t1\tSun, sea\n"),
        ("l.jsonl", '{"path": "b.mp4", "start_seconds": 0.5, "end_seconds": 1, "caption": "Sun, sea"}\n\n'),
    ],
)
def test_a_list_brings_its_ranges_and_captions(videos, tmp_path, name, text):
    (videos / name).write_text(text, encoding="utf-8", newline="")
    (row,) = build("detect_shots", videos / name, tmp_path / "out").manifest
    assert (row["source"], row["start_frame"], row["end_frame"], row["caption"]) == ("b.mp4", 12, 24, "Sun, sea")


@given(st.text(st.characters(exclude_categories=("Cs", "Cc"), include_characters="\n\t"), min_size=1).map(str.strip))
def test_any_caption_survives_a_spreadsheet(tmp_path_factory, caption):
    path = tmp_path_factory.mktemp("list") / "l.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["path", "caption"], ["v.mp4", caption]])
    assert read_list(path)[0].caption == (caption or None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file\nv.mp4\n", 'line 1: expected a header with a column called "path"'),
        ("path,start_seconds\nv.mp4,1\nv.mp4,soon\n", "line 3: start_seconds"),
        ("path,start_seconds,end_seconds\nv.mp4,2,1\n", "line 2: end_seconds must be after"),
        ('path,end_seconds\nv.mp4,"1,500"\n', 'line 2: end_seconds: "1,500" could be 1.500 or 1500'),
        ("Title\npath,Start,End\nv.mp4,1,2\n", 'line 3: the column "Start" is not read'),
        ("path,caption,Caption\nv.mp4,one,two\n", "line 2: two columns"),
        ('path,caption\nv.mp4,"never closed\nw.mp4,x\n', "unexpected end"),
        ("path,caption\nv.mp4,Sun, sea\n", "line 2: it has more cells"),
    ],
)
def test_a_bad_list_names_the_line(tmp_path, text, message):
    (tmp_path / "l.csv").write_text(text)
    with pytest.raises(Refused, match=message):
        read_list(tmp_path / "l.csv")


def test_a_listed_file_that_is_missing_fails_alone(videos, tmp_path):
    (videos / "l.txt").write_text("gone.mp4\nb.mp4\n")
    outcome = build("detect_shots", videos / "l.txt", tmp_path / "out")
    assert [row["source"] for row in outcome.manifest] == ["b.mp4"]
    assert [(row["source"], "No such file" in row["reason"]) for row in outcome.failed] == [("gone.mp4", True)]


@given(st.integers(0, 36_000_000))
def test_a_time_is_read_however_it_is_spelled(hundredths):
    seconds = hundredths / 100
    minutes, rest = divmod(hundredths, 6000)
    grouped = f"{seconds:,.2f}"
    spellings = [str(seconds), grouped, grouped.translate(str.maketrans(",.", ".,")), f"{minutes}:{rest / 100:05.2f}"]
    spellings.append(f"{minutes // 60}:{minutes % 60:02}:{rest / 100:05.2f}".replace(".", ","))
    assert list(map(read_seconds, spellings)) == pytest.approx([seconds] * 5)


def test_a_list_from_another_system_finds_its_files(tmp_path):
    touch(tmp_path, "trip/e\u0301te\u0301.mp4")
    (tmp_path / "l.txt").write_text("trip\\\u00e9t\u00e9.mp4", encoding="utf-8")
    assert read_list(tmp_path / "l.txt")[0].path.exists()


def test_no_caption_is_lost_when_a_video_is_named_twice(tmp_path):
    touch(tmp_path, "v.mp4")
    (tmp_path / "l.csv").write_text("path,caption\nv.mp4,one\nv.mp4,two\nv.mp4,one\n")
    sources = find_sources([tmp_path, tmp_path / "l.csv"])
    assert sorted(source.caption for source in sources) == ["one", "two"]
    assert len({source.id for source in sources}) == 2


def test_a_workbook_is_refused_with_what_to_do(tmp_path):
    touch(tmp_path, "l.xlsx")
    with pytest.raises(Refused, match="Save it as CSV"):
        find_sources([tmp_path / "l.xlsx"])
