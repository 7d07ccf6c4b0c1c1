"""Boxes follow their pixels."""

import os
import subprocess
import sys
from contextlib import closing

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.data import Sample
from edge.detection.boxes import box_iou
from edge.detection.shapes import Size, input_sizes
from edge.training.augment import LabelledImage, copy_paste, mixup, mosaic, random_affine, warp
from edge.training.batches import Batches, Request
from edge.training.colour import jitter_hsv
from edge.training.hyperparameters import Hyperparameters
from edge.training.image_store import ImageStore

SAME_COLOURS = {"hue": 0, "saturation": 0, "value": 0}
seeds = st.integers(0, 2**31)
quick = settings(derandomize=True, deadline=None, max_examples=40)


def painted(random, class_id=0, size=(96, 64), outlined=False):
    """One rectangle on grey, with only its class's channel lit. An outlined one is cut to a triangle."""
    pixels = np.full((size[1], size[0], 3), 114, np.uint8)
    left, top = random.integers(2, np.array(size) // 2).tolist()
    right, bottom = left + int(random.integers(16, size[0] // 2)), top + int(random.integers(16, size[1] // 2))
    rows, columns = np.mgrid[: size[1], : size[0]] + 0.5
    inside = (columns > left) & (columns < right) & (rows > top) & (rows < bottom)
    outline = None
    if outlined:
        inside &= (columns - left) / (right - left) + (rows - top) / (bottom - top) <= 1
        outline = np.array([[left, top], [right, top], [left, bottom]], np.float32)
    pixels[inside] = 255 * np.eye(3)[class_id]
    return LabelledImage(pixels, np.array([[left, top, right, bottom]], np.float32), np.array([class_id]), [outline])


def lit(pixels, class_id):
    return pixels[..., class_id].astype(int) - pixels[..., class_id - 1] > 127


def bounds(mask):
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return np.array([left, top, left + width, top + height])


@quick
@given(seeds, st.booleans())
def test_affine_boxes_stay_tight(seed, outlined):
    random, canvas = np.random.default_rng(seed), Size(320, 288)
    hyper = Hyperparameters(rotation=180, shear=10, scale=0.3)
    scene = warp(painted(random, outlined=outlined), random_affine((48, 32), canvas, 1.2, hyper, random), canvas)
    # A sharp tip fades out before its end.
    assert np.abs(scene.xyxy[0] - bounds(lit(scene.pixels, 0))).max() <= (4.5 if outlined else 1.5)


def test_a_flip_is_exact():
    random = np.random.default_rng(0)
    scene, hyper = painted(random), Hyperparameters(flip=1, scale=0, translation=0)
    flipped = warp(scene, random_affine((48, 32), scene.size, 1, hyper, random), scene.size)
    assert np.array_equal(flipped.pixels, scene.pixels[:, ::-1])
    assert np.array_equal(flipped.xyxy[0], bounds(lit(flipped.pixels, 0)))


@pytest.mark.parametrize(("shift", "left_over"), [(-30, [[0, 10, 20, 30]]), (-47, []), (200, [])])
def test_boxes_are_cut_at_the_edge_and_slivers_dropped(shift, left_over):
    scene = LabelledImage(
        np.zeros((64, 64, 3), np.uint8), np.array([[10, 10, 50, 30]], np.float32), np.array([0]), [None]
    )
    moved = warp(scene, np.array([[1, 0, shift], [0, 1, 0]], np.float32), scene.size)
    assert moved.xyxy.tolist() == left_over
    assert len(moved.class_ids) == len(moved.outlines) == len(left_over)


@quick
@given(seeds)
def test_a_mosaic_keeps_every_box_on_its_pixels(seed):
    random = np.random.default_rng(seed)
    sheet = mosaic([painted(random, place % 3, random.integers(40, 100, 2).tolist()) for place in range(4)])
    expected = np.full_like(sheet.pixels, 114)
    for (left, top, right, bottom), class_id in zip(sheet.xyxy.astype(int), sheet.class_ids, strict=True):
        expected[top:bottom, left:right] = 255 * np.eye(3)[class_id]
    assert sheet.class_ids.tolist() == [0, 1, 2, 0]
    assert np.array_equal(sheet.pixels, expected)


@quick
@given(seeds)
def test_copy_paste_brings_the_outline_and_its_label_or_neither(seed):
    random = np.random.default_rng(seed)
    scene, donor = painted(random, 0), painted(random, 1, outlined=True)
    pasted = copy_paste(scene, donor, 1, random)
    own = lit(scene.pixels, 0)
    assert lit(pasted.pixels, 0).sum() > 0.7 * own.sum()
    if len(pasted.xyxy) == 1:
        assert box_iou(scene.xyxy, donor.xyxy) > 0
        assert np.array_equal(pasted.pixels, scene.pixels)
    else:
        assert pasted.class_ids.tolist() == [0, 1]
        assert np.abs(pasted.xyxy[1] - bounds(lit(pasted.pixels, 1))).max() <= 1.5
        assert lit(pasted.pixels, 1).sum() >= 0.97 * lit(donor.pixels, 1).sum()


def test_mixup_shows_and_labels_both():
    random = np.random.default_rng(0)
    first, second = painted(random, 0), painted(random, 1)
    mixed = mixup(first, second, random)
    assert np.array_equal(mixed.xyxy, [first.xyxy[0], second.xyxy[0]])
    assert np.abs(mixed.pixels - (first.pixels / 2 + second.pixels / 2)).max() < 50


@quick
@given(seeds)
def test_hsv_stays_within_its_bounds(seed):
    pixels = np.full((2, 2, 3), (60, 64, 160), np.uint8)  # hue 1 of 180, so it wraps
    hyper = Hyperparameters(hue=0.05, saturation=0.3, value=0.4)
    hue, saturation, value = cv2.cvtColor(jitter_hsv(pixels, hyper, np.random.default_rng(seed)), cv2.COLOR_BGR2HSV)[
        0, 0
    ]
    assert abs((int(hue) + 89) % 180 - 90) <= 10
    assert 0.68 <= saturation / 159 <= 1.32 and 0.59 <= value / 160 <= 1.41


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder, random, samples = tmp_path_factory.mktemp("painted"), np.random.default_rng(0), []
    for number, size in enumerate([(192, 128), (128, 192), (96, 96)] * 2):
        scene = painted(random, number % 3, size)
        cv2.imwrite(str(folder / f"{number}.png"), scene.pixels)
        corners = scene.xyxy[0][[[0, 1], [2, 1], [2, 3], [0, 3]]]
        samples.append(Sample(folder / f"{number}.png", scene.size, scene.xyxy, scene.class_ids, [corners]))
    with closing(ImageStore(samples, input_sizes("128"))) as opened:
        yield opened


@pytest.mark.parametrize("options", [{}, {"mosaic": 0}, {"multi_scale": True}, {"copy_paste": 1}])
def test_batches_have_labels_on_their_objects(store, options):
    batches = Batches(store, Hyperparameters(**SAME_COLOURS, **options), 8, 32, seed=0)
    for pixels, (images, xyxy, class_ids) in batches.stream(map(Request, range(6)), threads=1):
        unlabelled = np.stack([lit(pixels, class_id) for class_id in range(3)], axis=1)
        objects = unlabelled.sum()
        for image, (left, top, right, bottom), class_id in zip(
            images, np.rint(xyxy).astype(int), class_ids, strict=True
        ):
            assert lit(pixels[image, top:bottom, left:right], class_id).mean() > (
                0.4 if "copy_paste" in options else 0.7
            )
            unlabelled[image, class_id, top:bottom, left:right] = False
        assert unlabelled.sum() < 0.05 * objects


def test_multi_scale_spans_half_to_one_and_a_half(store):
    batches = Batches(store, Hyperparameters(multi_scale=True), 1, 32, seed=0)
    assert {batches.make(Request(number)).pixels.shape[1] for number in range(60)} == {64, 96, 128, 160, 192}


def test_a_plain_epoch_shows_each_image_once_and_alone(store):
    hyper = Hyperparameters(mixup=1, copy_paste=1, scale=0, translation=0)
    images, _, class_ids = Batches(store, hyper, 6, 32, seed=0).make(Request(0, plain=True)).targets
    assert images.tolist() == [*range(6)] and sorted(class_ids) == [0, 0, 1, 1, 2, 2]


def test_batches_depend_on_the_seed_and_not_on_threads(store):
    def pixels(seed, threads, albumentations=1, ahead=False):
        hyper = Hyperparameters(mixup=0.5, copy_paste=0.5, albumentations=albumentations)
        batches = Batches(store, hyper, 4, 32, seed).stream(map(Request, range(5)), threads, ahead=ahead)
        return [batch.pixels for batch in batches]

    assert np.array_equal(pixels(0, 1), pixels(0, 3))
    assert np.array_equal(pixels(0, 1), pixels(0, 2, ahead=True)) and len(pixels(0, 3)) == 5
    assert not np.array_equal(pixels(0, 1), pixels(1, 1))
    assert not np.array_equal(pixels(0, 1)[0][0], pixels(0, 1, albumentations=0)[0][0])


def test_albumentations_opens_no_connection():
    script = (
        "import os, sys\n"
        "sys.addaudithook(lambda event, _: event in ('socket.connect', 'socket.getaddrinfo') and os._exit(3))\n"
        "from edge.training.colour import Albumentations; Albumentations()"
    )
    environment = {name: value for name, value in os.environ.items() if name != "NO_ALBUMENTATIONS_UPDATE"}
    # Hiding torch only saves the seconds that Albumentations would spend importing it.
    subprocess.run(
        [sys.executable, "-c", f"import sys; sys.modules['torch'] = None\n{script}"], env=environment, check=True
    )


def test_images_beyond_the_store_s_room_read_the_same(store):
    with closing(ImageStore(store.samples, input_sizes("128"), max_bytes=70_000)) as small:
        assert all(np.array_equal(small.pixels(sample), store.pixels(sample)) for sample in store.samples)
