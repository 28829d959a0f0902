import json
import shutil

from helpers import build

NASTY = '<img src=x onerror="document.title=1"> & {{ 7 * 7 }}'


def test_the_report_plays_offline_and_text_stays_text(browser, videos, tmp_path):
    (videos / "b.mp4").rename(videos / "b #1 50% é.mp4")
    entries = [{"path": name, "caption": NASTY} for name in ("a.mp4", "b #1 50% é.mp4")]
    (videos / "list.jsonl").write_text("\n".join(map(json.dumps, entries)))
    settings = "Trim Clips.min_seconds=1.6", "Filter Size.min_short_side=0", "Filter Alignment.min_alignment=-1"
    settings += ("Filter Aesthetics.min_aesthetics=0",)
    outcome = build("curate_clips", videos / "list.jsonl", tmp_path / "out", *settings)

    page, addresses = browser.new_page(viewport={"width": 1200, "height": 4000}), []
    page.on("request", lambda request: addresses.append(request.url))
    page.goto((outcome.folder / "report.html").as_uri())
    page.wait_for_function("[...document.querySelectorAll('video')].every(video => video.videoWidth === 160)")
    assert (page.locator("#kept video").count(), page.locator("video").count()) == (1, 4)
    assert page.get_by_text(NASTY).count() == 4
    assert page.locator("img").count() == 0
    assert page.locator("svg").count() == len(outcome.manifest[0]["scores"])
    assert all(address.startswith(("file:", "data:")) for address in addresses)

    shutil.rmtree(outcome.folder / ".runs")  # as in a shared copy
    page.reload()
    assert (page.locator("video").count(), page.get_by_text("not part of the dataset").count()) == (1, 3)
    page.close()
