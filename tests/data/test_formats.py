import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge import UserError
from edge.data import load_dataset, with_validation_split
from tests.data import exports
from tests.data.exports import BOXES, NAMES, coco_document, voc_text, write, write_image, yolo_text


def boxes_of(sample):
    return [
        (int(c), *box.round(3).tolist()) for c, box in zip(sample.class_ids, sample.xyxy.astype(float), strict=True)
    ]


def contents(dataset):
    return {split: {s.image.stem: boxes_of(s) for s in samples} for split, samples in dataset.splits.items()}


def stems(samples):
    return {sample.image.stem for sample in samples}


@pytest.mark.parametrize("export", exports.EXPORTS)
def test_every_export_loads_identically(export, tmp_path):
    dataset = load_dataset(export(tmp_path / "export"))
    assert dataset.class_names == NAMES
    assert contents(dataset) == BOXES
    assert [sample.image.stem for sample in dataset.splits["train"]] == list(BOXES["train"])
    assert {sample.size for samples in dataset.splits.values() for sample in samples} == {(200, 100)}
    assert [problem for problem in dataset.problems if "correct the test path" not in problem] == []
    assert contents(load_dataset(dataset.path)) == BOXES


@pytest.mark.parametrize(
    ("export", "part"),
    [
        (exports.roboflow, "valid"),
        (exports.ultralytics, "images/val"),
        (exports.cvat_darknet, "val.txt"),
        (exports.coco_2017, "annotations/instances_val2017.json"),
    ],
)
def test_one_split_can_be_given_alone(export, part, tmp_path):
    export(tmp_path / "export")
    dataset = load_dataset(tmp_path / "export" / part)
    assert (list(contents(dataset).values()), dataset.class_names) == ([BOXES["val"]], NAMES)


@pytest.mark.parametrize(
    "line",
    [
        "1 0.25 0.5 0.1 0.2",
        "1.0\t.25\t.5\t1e-1\t.2  ",
        "1,0.25,0.5,0.1,0.2",
        "1, 0.25, 0.5, 0.1, 0.2",
        "1 0,25 0,5 0,1 0,2",
        "1;0,25;0,5;0,1;0,2",
        "1 0.25 0.5 0.1 0.2 0.93",
        "1 0.25 0.5 0.1 0.2 # checked",
    ],
)
def test_ways_to_write_a_yolo_line(line, tmp_path):
    write_image(tmp_path / "a.jpg")
    write(tmp_path / "a.txt", line)
    dataset = load_dataset(tmp_path)
    assert (contents(dataset), dataset.class_names) == ({"train": {"a": [(1, 40, 40, 60, 60)]}}, ("0", "1"))


def test_keypoints_are_not_taken_for_a_polygon(tmp_path):
    write_image(tmp_path / "images" / "a.jpg")
    write(tmp_path / "labels" / "a.txt", "0 0.25 0.5 0.1 0.2 0.9 0.9 2 0.1 0.1 2")
    dataset = load_dataset(write(tmp_path / "data.yaml", "train: images\nkpt_shape: [2, 3]\nnames: [bee]"))
    assert contents(dataset) == {"train": {"a": [(0, 40, 40, 60, 60)]}}


def test_outlines_and_crowds_of_coco(tmp_path):
    write_image(tmp_path / "a.jpg")
    document = coco_document({"a": [(0, 10, 10, 50, 50), (1, 0, 0, 90, 90), (2, 60, 60, 70, 70)]})
    document["annotations"][0]["segmentation"] = [[10, 10, 50, 10, 50, 50]]
    document["annotations"][1] |= {"iscrowd": 1, "segmentation": {"counts": [3, 4], "size": [100, 200]}}
    [sample] = load_dataset(write(tmp_path / "a-set.json", json.dumps(document))).splits["train"]
    assert sample.class_ids.tolist() == [0, 2]
    assert (sample.outlines[0].tolist(), sample.outlines[1]) == ([[10, 10], [50, 10], [50, 50]], None)
    assert list(sample.ignored) == [(1, (0, 0, 90, 90), True)]


def test_outlines_of_yolo(tmp_path):
    [sample, *_] = load_dataset(exports.polygons(tmp_path)).splits["train"]
    np.testing.assert_allclose(sample.outlines[0], [[10, 20], [50, 20], [50, 60]])


def test_difficult_objects_of_voc_are_set_aside(tmp_path):
    write_image(tmp_path / "a.jpg")
    write(tmp_path / "a.xml", voc_text([(0, 1, 2, 30, 40)], extra="<difficult>1</difficult>"))
    [sample] = load_dataset(tmp_path).splits["train"]
    assert (len(sample.xyxy), list(sample.ignored)) == (0, [(0, (1, 2, 30, 40), False)])


def test_namesakes_in_different_splits_keep_their_own_labels(tmp_path):
    for split, box in (("train", (0, 1, 1, 9, 9)), ("val", (0, 20, 20, 40, 40))):
        write_image(tmp_path / "images" / split / "1.jpg")
        write(tmp_path / "annotations" / f"{split}.json", json.dumps(coco_document({"1": [box]})))
    splits = load_dataset(tmp_path).splits
    assert [(samples[0].image.parent.name, samples[0].xyxy[0, 0]) for samples in splits.values()] == [
        ("train", 1),
        ("val", 20),
    ]


def test_real_datasets(data):
    cells = load_dataset(data / "bccd")
    assert {split: len(samples) for split, samples in cells.splits.items()} == {"train": 205, "val": 87, "test": 72}
    assert [problem.rpartition(": ")[2] for problem in cells.problems] == ["the box has no area; skipped"] * 2
    coco = load_dataset(data / "coco-train")
    assert (len(coco.splits["train"]), len(coco.problems)) == (128, 2)
    assert load_dataset(data / "coco-val").class_names == coco.class_names


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.floats(-0.5, 1.5) | st.sampled_from(["nan", "inf", "x", 0, 1, ","]), max_size=9)))
def test_any_label_file_gives_sound_boxes_or_a_clear_error(tmp_path_factory, lines):
    root = tmp_path_factory.getbasetemp() / "any-labels"
    write_image(root / "a.jpg")
    write(root / "a.txt", "\n".join(" ".join(map(str, [0, *line])) for line in lines))
    try:
        [sample] = load_dataset(root).splits["train"]
    except UserError as error:
        assert "a.txt:" in str(error)
    else:
        assert (sample.xyxy[:, 2:] > sample.xyxy[:, :2]).all()
        assert ((sample.xyxy >= 0) & (sample.xyxy <= (200, 100, 200, 100))).all()


@pytest.fixture
def unsplit(tmp_path):
    images = {f"photo{number}": [(0, 1, 1, 9, 9)] for number in range(30)}
    for stem, boxes in images.items():
        write_image(tmp_path / "images" / f"{stem}.jpg")
        write(tmp_path / "labels" / f"{stem}.txt", yolo_text(boxes))
    write(tmp_path / "coco.json", json.dumps(coco_document(images)))
    write(tmp_path / "data.yaml", "train: images\nval: images\nnames: [bee]")
    return tmp_path


def test_the_seeded_split_is_the_same_in_every_format(unsplit):
    yolo, coco = (with_validation_split(load_dataset(unsplit / name)).splits for name in ("data.yaml", "coco.json"))
    assert (len(yolo["train"]), len(yolo["val"])) == (24, 6)
    assert not stems(yolo["train"]) & stems(yolo["val"])
    assert stems(yolo["val"]) == stems(coco["val"])


def test_validation_images_listed_for_training_too_are_not_trained_on(unsplit):
    write(unsplit / "some.txt", "images/photo1.jpg\nimages/photo2.jpg")
    splits = with_validation_split(load_dataset(write(unsplit / "b.yaml", "train: images\nval: some.txt"))).splits
    assert (len(splits["train"]), stems(splits["val"])) == (28, {"photo1", "photo2"})
