import json

import numpy as np
import pytest
from PIL import Image

from edge import UserError
from edge.data import load_dataset
from edge.detection.images import read_image
from tests.data.exports import coco_document, roboflow, ultralytics, voc_text, write, write_image
from tests.data.test_formats import boxes_of


def test_one_bad_box_costs_only_itself(tmp_path):
    description = ultralytics(tmp_path)
    good = ["0 0.25 0.5 0.1 0.2", "1 0.96 0.5 0.1 0.2", "2 1 0.5 0.5 0.2"]
    bad = ["0 0.5 0.5 0 0.1", "0 1.5 0.5 0.1 0.1", "0 nan 0.5 0.1 0.1", "0 0.5 0.5", "-1 0.5 0.5 0.1 0.1", good[0]]
    labels = write(tmp_path / "labels" / "train" / "a.txt", "\n".join([*good, "", *bad]))
    dataset = load_dataset(description)
    assert boxes_of(dataset.splits["train"][0]) == [(0, 40, 40, 60, 60), (1, 182, 40, 200, 60), (2, 150, 40, 200, 60)]
    places = [problem.partition(": ")[0] for problem in dataset.problems]
    assert places == [f"{labels}:{line}" for line in (3, 5, 6, 7, 8, 9, 10)]


def test_bad_voc_boxes_name_their_line_and_damaged_files_are_no_backgrounds(tmp_path):
    for stem in "abcd":
        write_image(tmp_path / f"{stem}.jpg")
    write(tmp_path / "a.xml", voc_text([(0, 5, 5, 20, 20), (0, 9, 9, 9, 9), (0, "", 1, 5, 5)]))
    write(tmp_path / "b.xml", voc_text([(0, 5, 5, 20, 20)])[:-30])
    write(tmp_path / "d.jpg", "not a picture")
    dataset = load_dataset(tmp_path)
    assert {sample.image.stem: len(sample.xyxy) for sample in dataset.splits["train"]} == {"a": 1, "c": 0}
    named = [problem.split()[0].removeprefix(f"{tmp_path}/") for problem in dataset.problems]
    assert sorted(named) == ["a.xml:3:", "a.xml:4:", "b.xml:", "d.jpg"]


def coco_with(**changes):
    document = coco_document({"a": [(0, 1, 1, 9, 9)]})
    document["annotations"][0] |= changes
    return json.dumps(document)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "0 100 50 20 20\n0 30 30 10 10", r"a.txt:1: the boxes are in pixels"),
        ("a.txt", "0 .5 .5 .1 .1\n2 .5 .5 .1 .1", r"a.txt:2: class 2 has no name"),
        ("a.txt", "bee .5 .5 .1 .1", r"a.txt:1: not a YOLO label"),
        ("a.xml", voc_text([(0, 0.1, 0.1, 0.5, 0.5)]), "fractions of the image"),
        ("a.xml", voc_text([(0, 5, 5, 20, 20)], (416, 416)), "labelled at 416x416"),
        ("set.json", coco_with(category_id=7), "annotation 0: category 7 has no name"),
        ("set.json", coco_with()[:-9], "not valid JSON"),
        ("set.json", '{"images": 1, "annotations": [], "categories": []}', "does not follow the COCO format"),
        ("data.yaml", "train: .\nnames: [a,\nnc: [", r"data.yaml:3: not valid YAML"),
        ("data.yaml", "train: .\nnc: 3\nnames: [a, b]", "nc is 3, but there are 2 names"),
        ("data.yaml", "train: .\nnames: {1: a, 2: b}", "number the names from 0"),
        ("data.yaml", "train: elsewhere\nnames: [a]", "there is no elsewhere"),
        ("data.yaml", "", "describes no dataset"),
        ("notes.md", "", "has no label files"),
    ],
)
def test_a_set_that_is_wrong_throughout_is_refused(name, text, message, tmp_path):
    write_image(tmp_path / "a.jpg")
    write(tmp_path / "classes.txt", "bee\nwasp")
    write(tmp_path / name, text)
    with pytest.raises(UserError, match=message):
        load_dataset(tmp_path)


def test_what_is_no_dataset(tmp_path):
    for path, message in [("", "has no images"), ("gone", "there is no dataset")]:
        with pytest.raises(UserError, match=message):
            load_dataset(tmp_path / path)
    with pytest.raises(UserError, match="unpack it"):
        load_dataset(write(tmp_path / "export.zip", ""))
    labels = write(tmp_path / "coco" / "annotations" / "instances_val2017.json", coco_with())
    for folder in labels.parents[:2]:
        with pytest.raises(UserError, match="has no images"):
            load_dataset(folder)


def test_a_missing_split_is_not_filled_with_another(tmp_path):
    root = roboflow(tmp_path / "set", "train: train/images\nval: /gone/valid2/images\n")
    write_image(root / "images" / "stray.jpg")
    dataset = load_dataset(root)
    assert list(dataset.splits) == ["train"]
    assert "correct the val path" in dataset.problems[0]


def turned_photo(path, orientation):
    """Stored as 200x100, with a white box at (20, 10, 80, 40)."""
    pixels = np.zeros((100, 200, 3), np.uint8)
    pixels[10:40, 20:80] = 255
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(pixels).save(path, exif=exif)
    rows, columns = np.nonzero(read_image(path)[..., 0] > 128)
    return (0, columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff"])
@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
def test_sizes_follow_exif_as_the_pixels_do(suffix, orientation, tmp_path):
    turned_photo(photo := tmp_path / f"a.{suffix}", orientation)
    write(tmp_path / "a.txt", "0 .5 .5 .5 .5")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert load_dataset(tmp_path).splits["train"][0].size == read_image(photo).shape[1::-1]
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_labels_land_on_their_object_whichever_way_the_tool_showed_the_photo(orientation, tmp_path):
    upright = turned_photo(tmp_path / "a.jpg", orientation)
    for box, size in [(upright, (100, 200)), ((0, 20, 10, 80, 40), (200, 100)), ((0, 40, 20, 160, 80), (400, 200))]:
        write(tmp_path / "a.xml", voc_text([box], size))
        assert boxes_of(load_dataset(tmp_path).splits["train"][0]) == [upright]


def test_labels_follow_an_image_that_was_scaled_after_labelling(tmp_path):
    write_image(tmp_path / "a.jpg")
    write(tmp_path / "set.json", json.dumps(coco_document({"a": [(0, 40, 20, 160, 80)]}, size=(800, 400))))
    dataset = load_dataset(tmp_path)
    assert boxes_of(dataset.splits["train"][0]) == [(0, 10, 5, 40, 20)]
    assert "labels scaled to fit" in dataset.problems[0]
