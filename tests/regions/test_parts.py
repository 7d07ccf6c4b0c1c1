"""Parts of a picture, and a source's crop."""

import av
import numpy as np
import pytest

from edge import Runner, UserError
from edge.config import Source, read_config
from edge.config.flags import configure
from edge.detection.images import ArrayPicture
from edge.detection.letterbox import true_size
from edge.detection.shapes import Size
from edge.sources.parts import CroppedPicture, Part, cut_parts
from edge.sources.video import VideoPicture
from tests.regions.scenes import ROOM, boxes_of
from tests.stream.rigs import write_video
from tests.toy import scene


def video_picture(turns=0, aspect=1):
    picture = VideoPicture(av.VideoFrame.from_ndarray(ROOM, format="bgr24").reformat(format="yuv420p"), aspect=aspect)
    picture._turns = turns
    picture.size = picture._turned(picture.size)
    return picture


@pytest.mark.parametrize("picture", [ArrayPicture(ROOM), video_picture(), video_picture(1), video_picture(2)])
def test_a_part_has_the_pixels_of_the_scaled_whole(picture):
    width, height = size = Size(picture.size.width * 5 // 8, picture.size.height * 5 // 8)
    (part,) = cut_parts(picture, [Part((33 / width, 17 / height, 133 / width, 97 / height), Size(100, 80))])
    assert np.abs(part.astype(int) - picture.bgr(size)[17:97, 33:133]).max() <= 6


def test_a_crop_keeps_the_shape_of_its_pixels():
    cropped = CroppedPicture(video_picture(aspect=2), (0.25, 0, 0.75, 0.5))
    assert (cropped.size, true_size(cropped)) == ((320, 180), (640, 180))


@pytest.mark.parametrize("skip_still", [False, True])
def test_a_crop_is_enlarged_and_its_boxes_are_in_the_whole_picture(model, tmp_path, skip_still):
    frames = [scene(512, 384, [("red", n % 7, 1), ("green", 9 + 2 * (n > 7), 8)]) for n in range(16)]
    video = str(write_video(tmp_path / "v.mp4", frames))
    results = list(Runner(Source(source=video, crop=(0.5, 0.5, 1, 1)), model=model, skip_still=skip_still))
    assert boxes_of(results) == [[[288, 256, 320, 288]]] * 8 + [[[352, 256, 384, 288]]] * 8
    assert results[7].frame.reused == skip_still
    assert results[0].to_dict()["width"] == 512


def test_a_crop_comes_from_a_flag_or_the_file(tmp_path):
    (tmp_path / "run.toml").write_text("version = 1\n[[sources]]\ncamera = 0\ncrop = [0, 0.25, 1, 0.75]\n")
    for config in (read_config(tmp_path / "run.toml"), configure(["--camera", "0", "--crop", "0", ".25", "1", ".75"])):
        assert config.sources[0].window == (0, 0.25, 1, 0.75)


@pytest.mark.parametrize("crop", [(), (0, 0, 1), (0, 0, 640, 480), (0.5, 0, 0.5, 1), (0, 0, float("nan"), 1)])
def test_a_wrong_crop_is_refused(crop):
    with pytest.raises(UserError, match="from 0 to 1"):
        Source(camera=0, crop=crop)
