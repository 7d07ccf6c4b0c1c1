import shutil
import subprocess
import sys

import av
import numpy as np
import pytest

from calibration import images
from calibration.images import Files, open_source
from edge import UserError
from edge.detection.shapes import input_sizes
from tests.data.exports import roboflow, write, write_image
from tests.toy import random_scenes

SIZES = input_sizes("256")
PEAK_OF_A_CONVERSION = """
import pathlib, re, sys
from converters.convert import convert
convert("jetson", *map(pathlib.Path, sys.argv[1:]))
print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""


def numbered(number):
    """Twelve stripes that spell the number in binary, and survive compression."""
    stripes = np.array([255 * (number >> bit & 1) for bit in range(12)], np.uint8)
    return np.ascontiguousarray(np.broadcast_to(stripes.repeat(8)[None, :, None], (32, 96, 3)))


def numbers(pictures):
    return [sum(int(value > 127) << bit for bit, value in enumerate(picture[16, 4::8, 0])) for picture in pictures]


def write_video(path, count, keyframe_every):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25, options={"g": str(keyframe_every), "sc_threshold": "0"})
        stream.width, stream.height = 96, 32
        for number in range(count):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(numbered(number), "bgr24")))
        container.mux(stream.encode())
    return path


def assert_spans_without_overlap(path, total):
    calibration, held_out = map(numbers, open_source(path).sample(24, SIZES, 8))
    assert (len(set(calibration)), len(set(held_out) - set(calibration))) == (24, 8)
    assert np.diff([0, *sorted(calibration + held_out), total]).max() < total / 6
    order = "".join("h" if number in held_out else "c" for number in sorted(calibration + held_out))
    assert order == "cccccchhhhcccccc" * 2
    assert numbers(open_source(path).sample(24, SIZES, 8).calibration) == calibration


def test_sampling_a_folder_is_seeded_and_spans_it(tmp_path):
    for number in range(300):
        write_image(tmp_path / f"day{number // 100}" / f"{number}.png", numbered(number))
    assert_spans_without_overlap(tmp_path, 300)


@pytest.mark.parametrize(("count", "keyframe_every"), [(90, 30), (600, 10), (600, 30), (600, 500)])
def test_sampling_a_video_is_seeded_and_spans_it(count, keyframe_every, tmp_path, monkeypatch):
    monkeypatch.setattr(images, "FRAME_BUDGET", 100)
    assert_spans_without_overlap(write_video(tmp_path / "at 12:30.mp4", count, keyframe_every), count)


def test_copies_are_not_held_out_and_damaged_images_are_skipped(tmp_path, caplog):
    for number in range(12):
        write_image(tmp_path / f"{number}.png", numbered(number % 4))
    write(tmp_path / "cut.jpg", "")
    calibration, held_out = map(numbers, open_source(tmp_path).sample(96, SIZES))
    assert (sorted(calibration + held_out), len(held_out)) == ([0, 1, 2, 3], 1)
    assert "cut.jpg is damaged" in caplog.text


def test_large_images_are_shrunk_as_they_load(tmp_path):
    write_image(tmp_path / "large.jpg", np.zeros((1500, 2000, 3), np.uint8))
    assert [image.shape for image in open_source(tmp_path).sample(9, SIZES, 0).calibration] == [(192, 256, 3)]


def test_a_dataset_gives_only_its_training_images(tmp_path):
    files = open_source(roboflow(tmp_path / "set")).files
    assert [file.parent.parent.name for file in files] == ["train"] * 3


def test_sources_that_cannot_calibrate(tmp_path):
    (tmp_path / "empty").mkdir()
    write(tmp_path / "cut.mp4", "not a video")
    write_image(tmp_path / "lone.jpg")
    messages = {"gone": "there is no", "empty": "has no images", "cut.mp4": "not a video", "lone.jpg": "too few"}
    for name, message in messages.items():
        with pytest.raises(UserError, match=message):
            open_source(tmp_path / name).sample(96, SIZES)


def test_ten_times_the_images_take_no_more_memory(toy_weights, tmp_path):
    for number, picture in enumerate(random_scenes(1000)):
        write_image(tmp_path / "1000" / f"{number}.jpg", picture.repeat(2, 0).repeat(2, 1))
    shutil.copytree(tmp_path / "1000", tmp_path / "100", ignore=lambda _, names: sorted(names)[100:])
    command = [sys.executable, "-c", PEAK_OF_A_CONVERSION, toy_weights]
    few, many = (int(subprocess.check_output([*command, tmp_path / count])) for count in ("100", "1000"))
    assert many < 1.2 * few


def test_copies_are_found_among_thousands_of_files_of_one_length(tmp_path):
    """Uncompressed pictures are all equally long, and comparing each with each would take minutes."""
    files = [write(tmp_path / f"{number}.bmp", f"{number % 3000:04}") for number in range(4000)]
    assert Files(tmp_path, files).without(files[:1500]).files == files[1500:3000]
