"""Black bars, burnt-in text and watermarks, on pictures with known answers."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import pan, scenery
from shotwright.media.boxes import area, covered
from shotwright.media.footage import Footage
from shotwright.perception.bars import find_picture
from shotwright.perception.text import measure_text
from shotwright.perception.watermarks import find_marks

WIDTH, HEIGHT = 640, 360
WHOLE = (0, 0, WIDTH, HEIGHT)
WHITE = (255, 255, 255)
MAX_TEXT_AREA, MAX_TITLE_CARD = 0.005, 0.3


def scene(seed=0):
    return scenery(seed, WIDTH, HEIGHT)


def plain(colour=0):
    return np.full((HEIGHT, WIDTH, 3), colour, np.uint8)


def moving(count=3, speed=17):
    return list(pan(0, count, speed, (WIDTH, HEIGHT)))


def barred(image, left=0, top=0, right=0, bottom=0, black=0):
    return np.pad(image, ((top, bottom), (left, right), (0, 0)), constant_values=black)


def compressed(image):
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 70])[1], cv2.IMREAD_COLOR)


def written(image, words, y=330, x=None, size=0.8, colour=WHITE):
    """Centred unless x is given."""
    (width, _), _ = cv2.getTextSize(words, cv2.FONT_HERSHEY_SIMPLEX, size, 2)
    origin = (image.shape[1] - width) // 2 if x is None else x, y
    return cv2.putText(image.copy(), words, origin, cv2.FONT_HERSHEY_SIMPLEX, size, colour, 2, cv2.LINE_AA)


def marked(image, opacity=1.0):
    logo = cv2.circle(written(image, "TV", y=48, x=566, size=0.7), (580, 40), 24, WHITE, 3)
    return cv2.addWeighted(logo, opacity, image, 1 - opacity, 0)


def grid(size, step, stagger=0):
    """Pale blocks on a dark wall."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    blocks = ((x + y // step[1] * stagger) % step[0] < size[0]) & (y % step[1] < size[1])
    return compressed(np.where(blocks[..., None], 220, scene() // 3).astype(np.uint8))


@given(st.integers(0, 99), st.integers(0, 60), st.integers(0, 30), st.integers(0, 9), st.integers(0, 24))
def test_bars_of_any_depth_and_black_are_found_exactly(seed, side, top, uneven, black):
    picture = np.maximum(scenery(seed, 160, 96), 50)
    image = barred(picture, side, top, side, top + uneven, black)
    assert find_picture([image]) == (side, top, side + 160, top + 96)


@pytest.mark.parametrize("brightness", [1.0, 0.1])
def test_bright_and_dark_clips_lose_the_same_soft_edge(brightness):
    image = barred(scene() * brightness, top=45, bottom=45)
    image[[45, 404]] *= 0.5
    assert find_picture([image.astype(np.uint8)]) == (0, 46, WIDTH, 404)


def test_noise_ringing_subtitles_and_a_logo_do_not_save_a_bar():
    chance, images = np.random.default_rng(0), []
    for image in moving():
        image = marked(written(barred(image, top=75, bottom=75, black=16), "Where were you last night?", y=470))
        images.append(compressed((image + chance.normal(0, 3, image.shape)).clip(0, 255).astype(np.uint8)))
    assert find_picture(images) == (0, 75, WIDTH, 435)


def test_darkness_is_not_a_bar():
    y, x = np.mgrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j]
    vignette = (scene() * (1.6 - 2 * np.hypot(x, y)).clip(0, 1)[..., None]).astype(np.uint8)
    night_sky = barred(scene()[120:], top=120)
    card = written(written(plain(), "A LONG TITLE ACROSS THE CARD", y=100), "AND ANOTHER LINE BELOW IT", y=280)
    for image in (plain(), scene() // 16, vignette, night_sky, card):
        assert find_picture([image]) == WHOLE


@pytest.mark.parametrize("shown", [1, 3])
@pytest.mark.parametrize("colour", [WHITE, (255, 240, 60), (0, 0, 0)])
def test_a_subtitle_is_found_even_on_one_frame(shown, colour):
    images = [image // 2 + 50 for image in moving()]
    images[:shown] = [
        compressed(written(image, "Where were you last night?", colour=colour)) for image in images[:shown]
    ]
    scores = measure_text(images)
    assert MAX_TEXT_AREA < scores["text_area"] < 0.08
    assert scores["title_card"] < MAX_TITLE_CARD


def test_rolling_credits_are_found():
    images = [written(image // 2, "Directed by Somebody", 300 - 70 * n, x=30) for n, image in enumerate(moving())]
    assert measure_text(images)["text_area"] > MAX_TEXT_AREA


def test_a_sign_that_moves_with_the_scene_is_no_overlay():
    images = [written(image // 2, "Harbour Street", 100, x=90 - 30 * n) for n, image in enumerate(moving())]
    assert measure_text(images)["text_area"] == 0


@pytest.mark.parametrize(
    ("words", "size", "ground", "ink"),
    [("Ten years later", 0.6, 0, WHITE), ("THE END", 3, (20, 60, 160), WHITE), ("Part Two", 1.2, 240, (0, 0, 0))],
)
def test_a_title_card_is_found_through_its_fades(words, size, ground, ink):
    card = written(plain(ground), words, y=200, size=size, colour=ink)
    assert measure_text([plain(ground), card, plain(ground)])["title_card"] > 0.8


@pytest.mark.parametrize(
    "image",
    [plain(), scene(), grid((4, 30), (12, 90)), grid((9, 14), (18, 36)), grid((22, 8), (25, 11), 12)],
    ids=["blank", "scenery", "railings", "windows", "bricks"],
)
def test_patterns_are_not_text(image):
    assert measure_text([image, image]) == {"text_area": 0, "title_card": 0}


@pytest.mark.parametrize("opacity", [1, 0.4])
@pytest.mark.parametrize("source", ["cuts", "pan"])
def test_a_mark_is_boxed(opacity, source):
    images = [scene(seed) for seed in range(10)] if source == "cuts" else moving(10, speed=90)
    (mark,) = find_marks([compressed(marked(image, opacity)) for image in images])
    logo = 556 / WIDTH, 16 / HEIGHT, 604 / WIDTH, 64 / HEIGHT
    assert covered(logo, mark) > 0.95
    assert area(mark) < 1.6 * area(logo)


def test_what_stays_put_in_a_scene_is_no_mark():
    still_camera = [marked(scene())] * 10
    one_set = [marked(scene()) if number % 2 else scene(number + 1) for number in range(12)]
    bars = [barred(scene(seed), 30, 30, 30, 30) for seed in range(10)]
    horizon = [np.concatenate([image[:150] // 4 + 190, image[150:] // 2]) for image in moving(10, speed=90)]
    for images in (still_camera, one_set, bars, horizon):
        assert find_marks(images) == []


@pytest.mark.parametrize("size", [(2, 2), (2, 64), (64, 2), (16, 16)])
@pytest.mark.parametrize("count", [1, 9])
def test_tiny_frames_have_nothing_on_them(size, count):
    images = list(np.random.default_rng(0).integers(40, 256, (count, *size, 3), np.uint8))
    assert find_picture(images) == (0, 0, size[1], size[0])
    assert measure_text(images) == {"text_area": 0, "title_card": 0}
    assert find_marks(images) == []


def test_real_footage(footage_folder):
    letterboxed = Footage.open(footage_folder / "films/sintel_rooftops_26s.mp4")
    shots = [letterboxed.cut(*shot) for shot in ((0, 76), (457, 545))]
    assert {find_picture(shot.pick(shot.spread(9))) for shot in shots} == {(0, 60, 848, 419)}

    trailer = Footage.open(footage_folder / "films/sintel_trailer_204p.mp4")
    credits = trailer.cut(1165, 1222)
    images = credits.pick(credits.spread(9))
    assert measure_text(images)["title_card"] > MAX_TITLE_CARD
    assert find_picture(images) == (0, 0, *trailer.size)

    railings = Footage.open(footage_folder / "objects/parkour.mp4")
    images = railings.pick(railings.spread(9))
    assert measure_text(images)["text_area"] == 0
    assert find_marks(images) == []
    assert len(find_marks([marked(image, 0.6) for image in images])) == 1
