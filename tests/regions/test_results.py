"""Regions give what whole frames give."""

import threading

import cv2
import numpy as np
import pytest

from edge import Runner, UserError, Zone
from edge.act.settings import Mask
from edge.config import Source
from edge.detection.decoding import Selection
from edge.detection.detector import Detector
from edge.detection.shapes import Size
from edge.stream.regions.packing import Packer
from edge.stream.regions.pool import CanvasPool
from edge.stream.regions.rectangles import lies_in, touches
from edge.watch.metrics import scrape
from tests.act.rigs import ALL_THREE, EMPTY, box, events_of, play, running
from tests.regions.scenes import ROOM, boxes_of, room_with, walkers
from tests.stream.conftest import mjpeg  # noqa: F401
from tests.stream.rigs import wait_for, write_video
from tests.toy import scene


@pytest.mark.parametrize("seed", range(12))
def test_no_object_is_cut_doubled_joined_or_left_behind(blobs, seed):
    frames = walkers(seed)
    results = list(Runner(frames, **blobs))
    assert boxes_of(results) == boxes_of(Runner(frames, **blobs | {"skip_still": False}))
    assert sum(bool(result.regions) for result in results) > 10


def test_a_box_that_reaches_the_border_gets_a_wider_look(blobs):
    """Most of it is red enough for the model only from frame 8, by a change too slight to be noticed."""
    before = room_with((100, 100, 330, 140), colour=(20, 20, 196))
    after = room_with((100, 100, 110, 140), image=room_with((100, 100, 330, 140), colour=(20, 20, 203)))
    assert boxes_of(Runner([before] * 8 + [after], **blobs))[7:] == [[], [[100, 100, 330, 140]]]


def test_objects_at_opposite_edges_do_not_join_on_the_canvas(blobs):
    frames = [room_with((0, 4 * n, 30, 4 * n + 60), (610, 4 * n, 640, 4 * n + 60)) for n in range(30)]
    assert boxes_of(Runner(frames, **blobs)) == boxes_of(Runner(frames, **blobs | {"skip_still": False}))


def test_a_recording_gives_the_same_with_one_to_four_workers(blobs):
    one, *others = (
        [(r.regions, r.to_dict()["detections"]) for r in Runner(walkers(1), workers=n, **blobs)] for n in (1, 2, 4)
    )
    assert others == [one, one]


@pytest.mark.parametrize("seed", range(50))
def test_every_region_is_packed_once_and_no_tiles_overlap(seed):
    random, frame = np.random.default_rng(seed), Size(640, 480)
    corners = random.uniform(0, (600, 440), (random.integers(1, 9), 2))
    wanted = np.hstack([corners, np.minimum(corners + random.uniform(4, 60, corners.shape), frame)]).tolist()
    packer = Packer([Size(128, 128), Size(320, 224)])
    canvases = packer.pack(packer.cover(wanted, frame), budget=1e6)
    if len(canvases) == 1:
        canvases = [packer.with_context(canvases[0], frame)]
    regions = [tile.region for canvas in canvases for tile in canvas.tiles]
    assert all(lies_in(each, regions, 0.999) for each in wanted)
    assert not any(touches(region, regions[:n]) for n, region in enumerate(regions))
    for size, tiles in canvases:
        places = [(x, y, x + x2 - x1, y + y2 - y1) for (x1, y1, x2, y2), x, y in tiles]
        assert all(lies_in(each, [(0, 0, *size)], 1) and not touches(each, places[:n]) for n, each in enumerate(places))


def test_a_large_input_looks_at_a_distant_object_on_a_small_canvas(blobs):
    wide = cv2.resize(ROOM, (1920, 1080))
    frames = [room_with((900 + 8 * n, 500, 930 + 8 * n, 560), image=wide) for n in range(6)]
    *_, last = Runner(frames, **blobs | {"input_size": 1920})
    assert boxes_of([last]) == [[[940, 500, 970, 560]]]
    assert last.frame.pixel_share < 0.15


def test_a_real_model_gives_the_results_of_a_full_run(model, tmp_path):
    frames = [scene(640, 384, [("red", n // 10, 1), ("green", 19 - n // 10, 9)]) for n in range(80)]
    video = write_video(tmp_path / "v.mp4", frames)
    full, skipping = (list(Runner(video, model=model, input_size=640, skip_still=skip)) for skip in (False, True))
    assert sum(result.frame.reused for result in skipping) > 40
    assert any(result.regions for result in skipping)
    assert boxes_of(skipping) == boxes_of(full)


def test_images_of_other_sizes_and_damaged_ones(model, tmp_path):
    for number in range(10):
        cv2.imwrite(str(tmp_path / f"{number}.png"), EMPTY if number < 4 else cv2.resize(EMPTY, (512, 384)))
    (tmp_path / "8.png").write_text("damaged")
    reused = []
    with pytest.raises(UserError, match=r"8\.png is damaged"):
        reused.extend(result.frame.reused for result in Runner(tmp_path, model=model, skip_still=True))
    assert reused == [False, False, False, True] * 2 + [True]


def test_zones_work_on_a_live_source_that_is_still(model, mjpeg):  # noqa: F811
    camera = mjpeg(EMPTY).start()
    with running(camera.url, model=model, skip_still=True, still_interval=600, zones=[Zone("all")]) as (_, results):
        for image, count in ((ALL_THREE, 3), (EMPTY, 6)):
            wait_for(lambda: results[-1].frame.reused)
            camera.show(image)
            wait_for(lambda count=count: len(events_of(list(results))) == count)
    assert [event.type for event in events_of(results)] == ["enter"] * 3 + ["leave"] * 3
    assert sum(not result.frame.reused for result in results) == 9


def test_a_live_source_does_not_wait_for_a_canvas_to_load(model):
    compiled = threading.Event()
    pool = CanvasPool(lambda threads: compiled.wait() and Detector(model, threads=threads), workers=1)
    assert pool.detect(ALL_THREE, Selection(), 1, loading=None) is None
    compiled.set()
    wait_for(lambda: pool.detect(ALL_THREE, Selection(), 1, loading=None))
    assert len(pool.detect(ALL_THREE, Selection(), 1, loading=None)) == 3


def test_a_carried_box_is_not_confirmed_by_a_look_elsewhere():
    frames = [[box(100 + 5 * n, 100)] + [box(700, 500)] * (n >= 5) for n in range(30)]
    elsewhere = dict.fromkeys(range(6, 30), ([(0, 0, 400, 200)], {1}))
    assert play(frames, looks=elsewhere, track=True)[0][-1].track_ids.tolist() == [1, -1]
    assert play(frames, track=True)[0][-1].track_ids.tolist() == [1, 2]


def test_the_regions_and_their_share_are_shown(blobs):
    frames = [ROOM] * 20 + [room_with((300, 100, 330, 160))]
    for show in (False, True):
        *_, last = runner = Runner(frames, show_regions=show, **blobs)
        ((x1, y1, _, y2),) = np.int64(last.regions)
        assert (runner.painter(last)[y1:y2, x1] == 255).all() == show
    (source,) = runner.state().sources
    assert 0 < source.pixel_share < 0.25
    assert f"{source.pixel_share:.0%} of the pixels" in source.line()
    assert f'edge_yolo_pixel_ratio{{source="frames"}} {source.pixel_share}' in scrape(runner.state(), "")[1].decode()


@pytest.mark.parametrize(("width", "height"), [(1, 1), (3, 2000), (2000, 2), (37, 23), (1001, 563)])
@pytest.mark.parametrize("crop", [None, (0.5, 0.5, 0.5001, 0.5001), (0.1, 0.3, 1, 0.9)])
def test_pictures_and_crops_of_any_size(model, tmp_path, width, height, crop):
    for number in range(7):
        cv2.imwrite(
            str(tmp_path / f"{number}.png"), cv2.resize(room_with((60 * number, 150, 400, 220)), (width, height))
        )
    mask = Mask(((0, 0), (0.2, 0), (0, 0.2)))
    assert len(list(Runner(Source(source=str(tmp_path), crop=crop), model=model, skip_still=True, masks=[mask]))) == 7
