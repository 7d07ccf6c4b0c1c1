"""A reader guesses nothing, and uses or reports every image and label."""

import json
import unicodedata

import numpy as np
import pytest

from edge import UserError
from edge.data import image_finder, load_dataset
from tests.data import exports
from tests.data.exports import coco_document, cvat_text, label_studio_result, voc_text, write, write_image
from tests.data.test_formats import boxes_of, contents

LINE = "1 0.25 0.5 0.1 0.2"
BOX = (0, 5, 5, 20, 20)


def labelled(root, *names):
    for name in names:
        write(write_image(root / name).with_suffix(".txt"), LINE)


def names_in(dataset):
    return [str(s.image.relative_to(dataset.path)) for samples in dataset.splits.values() for s in samples]


def reported(dataset, root):
    return sorted(problem.split()[0].removeprefix(f"{root}/").rstrip(":") for problem in dataset.problems)


def test_a_folder_is_a_split_only_by_its_whole_name(tmp_path):
    labelled(tmp_path, *(f"{place}/1.jpg" for place in ("train-station", "test track", "val_d_isere", "harbour")))
    assert {split: len(samples) for split, samples in load_dataset(tmp_path).splits.items()} == {"train": 4}
    labelled(tmp_path, "train2017/1.jpg", "Val_images/1.jpg")
    dataset = load_dataset(tmp_path)
    assert (names_in(dataset), len(dataset.problems)) == (["train2017/1.jpg", "Val_images/1.jpg"], 8)


def test_numbered_images_are_in_order(tmp_path):
    labelled(tmp_path, *(names := ["f1.jpg", "f2.jpg", "f10.jpg"]))
    assert names_in(load_dataset(tmp_path)) == names


@pytest.mark.parametrize("names", [("#1 bolt", "#2 bolt"), ("_background_", "bee"), ("__ignore__", "bee")])
def test_a_names_position_is_its_number(names, tmp_path):
    labelled(tmp_path, "a.jpg")
    write(tmp_path / "classes.txt", "\n".join(names))
    assert load_dataset(tmp_path).class_names == names
    assert load_dataset(write(tmp_path / "data.yaml", "train: .\nnames: classes.txt")).class_names == names


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("classes.txt", "# my classes\nbee\nwasp", "classes.txt:1: this could be a comment or a class"),
        ("data.yaml", "train: .\nnames:\n  0: a\n  1: b\n  1: c", "data.yaml:5: the key 1 is given twice"),
        ("data.yaml", "train: .\nnames: [a, b]\nTrain: more", "the key train is given twice"),
        ("data.yaml", 'train: "C:\\Users\\bees"', "backslashes inside double quotes"),
        ("data.yaml", 'train: .\nval: "images\\val"', "in the val path, backslashes inside double quotes"),
        ("obj.data", "", "describes no dataset"),
        ("obj.data", "train = .\nnames = gone.names", "names is neither a list nor a file"),
        *(
            ("data.yaml", f"{ALIASES}{key}: *a12\ntest: .", "is not understood")
            for key in ("path", "nc", "names", "val")
        ),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_ambiguous_or_endless_is_refused(name, text, message, tmp_path):
    labelled(tmp_path, "a.jpg")
    write(tmp_path / name, text)
    with pytest.raises(UserError, match=message):
        load_dataset(tmp_path)


def test_labels_are_found_despite_letter_case_and_unicode_form(tmp_path):
    for image, label in [("IMG_1.JPG", "img_1.txt"), (unicodedata.normalize("NFD", "café.jpg"), "café.TXT")]:
        write_image(tmp_path / image)
        write(tmp_path / label, LINE)
    labelled(tmp_path, "b.jpg")
    write_image(tmp_path / "B.jpg")
    dataset = load_dataset(tmp_path)
    assert [(s.image.name[0], len(s.xyxy)) for s in dataset.splits["train"]] == [("B", 0), ("I", 1), ("b", 1), ("c", 1)]
    assert not dataset.problems


def test_a_class_is_one_in_either_unicode_form(tmp_path):
    for form in ("NFC", "NFD"):
        text = unicodedata.normalize(form, voc_text([(2, 1, 1, 9, 9)]))
        write(write_image(tmp_path / f"{form}.jpg").with_suffix(".xml"), text)
    assert len(load_dataset(tmp_path).class_names) == 1


def test_a_damaged_split_is_not_passed_over(tmp_path):
    train = exports.label_studio(tmp_path) / "bees-train.json"
    write(train, f"// edited\n{train.read_text()}")
    with pytest.raises(UserError, match="is not valid JSON"):
        load_dataset(tmp_path)
    write(train, "")
    assert f"{train} is empty; export it again" in load_dataset(tmp_path).problems


def test_every_image_and_label_is_used_or_reported(tmp_path):
    labelled(tmp_path, "a.jpg", "b.jpg")
    (tmp_path / "b.jpg").rename(tmp_path / "b.jfif")
    (tmp_path / "c.heic").write_bytes(b"\0\0\0\x18ftypheic")
    write(tmp_path / "orphan.txt", LINE)
    write(tmp_path / "README.txt", "Taken in 2024, 1 2 3 4 5 times.")
    write(tmp_path / "old" / "a.xml", voc_text([BOX]))
    for link in ("d.jpg", "more"):
        (tmp_path / link).symlink_to("gone")
    dataset = load_dataset(tmp_path)
    assert names_in(dataset) == ["a.jpg", "b.jfif"]
    assert reported(dataset, tmp_path) == ["c.heic", "d.jpg", "more", "old/a.xml", "orphan.txt"]
    assert "in HEIC format" in dataset.problems[0]


@pytest.mark.parametrize(
    ("export", "stray"),
    [
        (exports.ultralytics, "images/extra/z.jpg"),
        (exports.image_lists, "images/z.jpg"),
        (exports.darknet, "obj/z.jpg"),
        (exports.voc_devkit, "VOCdevkit/VOC2007/JPEGImages/z.jpg"),
        (exports.roboflow_voc, "unlabelled/z.jpg"),
        (exports.coco_2017, "train2017/z.jpg"),
        (exports.label_studio, "images/z.jpg"),
    ],
)
def test_an_image_that_nothing_names_is_reported(export, stray, tmp_path):
    path = export(tmp_path / "set")
    write_image(tmp_path / "set" / stray)
    assert reported(load_dataset(path), tmp_path / "set") == [stray]


@pytest.mark.parametrize("stale", ["0.xml", "b.xml"])
def test_a_leftover_file_does_not_replace_an_images_own(stale, tmp_path):
    write_image(tmp_path / "a.jpg")
    write(tmp_path / "a.xml", voc_text([BOX]))
    write(tmp_path / stale, voc_text([(1, 1, 1, 9, 9)]).replace("renamed", "a"))
    dataset = load_dataset(tmp_path)
    assert (contents(dataset), reported(dataset, tmp_path)) == ({"train": {"a": [BOX]}}, [stale])


@pytest.mark.parametrize("missing", ["cam2/1", "cam3/1", "cam2/7"])
def test_a_missing_image_is_not_merged_with_its_namesake(missing, tmp_path):
    for name in ("cam1/1.jpg", "cam1/7.jpg", "cam2/2.jpg"):
        write_image(tmp_path / name)
    document = coco_document({"cam1/1": [BOX], missing: [(1, 1, 1, 9, 9)]})
    dataset = load_dataset(write(tmp_path / "set.json", json.dumps(document)))
    assert contents(dataset) == {"train": {"1": [BOX]}}
    assert f"there is no image {missing}.jpg" in dataset.problems[0]


def test_a_voc_file_does_not_label_a_namesake_in_another_split(tmp_path):
    exports.roboflow_voc(tmp_path)
    write(tmp_path / "valid" / "empty.xml", voc_text([BOX]))
    dataset = load_dataset(tmp_path)
    assert (contents(dataset), reported(dataset, tmp_path)) == (exports.BOXES, ["valid/empty.xml"])


def test_namesakes_cost_no_more_work_each_when_there_are_ten_times_as_many(tmp_path, monkeypatch):
    looks, trait = [], image_finder._last_folder
    monkeypatch.setattr(image_finder, "_last_folder", lambda *own: looks.append(1) or trait(*own))
    for count in (30, 300):
        looks.clear()
        images = [tmp_path / f"seq{number}" / "img" / "1.jpg" for number in range(count)]
        names = [(f"seq{number}/img/1.jpg", tmp_path / "set.json") for number in range(count)]
        assert image_finder.ImageFinder(tmp_path, images).find_each(names) == images
        assert count < len(looks) < 6 * count


def test_the_format_that_labels_the_most_is_read_and_the_other_reported(tmp_path):
    labelled(tmp_path, "a.jpg", "b.jpg")
    stale = write(tmp_path / "old" / "export.json", json.dumps(coco_document({"a": [BOX], "b": []})))
    dataset = load_dataset(tmp_path)
    assert (dataset.format, reported(dataset, tmp_path)) == ("YOLO", ["old/export.json"])
    write(stale, stale.read_text()[:-9])
    with pytest.raises(UserError, match=r"not valid JSON.*has COCO and YOLO labels"):
        load_dataset(tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("via.json", '{"a.jpg1": {"regions": [{"shape_attributes": {}}]}}', "VGG Image Annotator"),
        ("set.json", '[{"image": "a.jpg", "annotations": [{"coordinates": {}}]}]', "Create ML"),
        ("min.json", '[{"image": "a.jpg", "label": [{"rectanglelabels": ["bee"]}]}]', "Label Studio JSON-MIN"),
        ("annotations.xml", '<annotations><track id="0" label="bee"/></annotations>', "CVAT for video"),
        ("_annotations.csv", "filename,width,height,class,xmin,ymin,xmax,ymax\n", "CSV"),
        ("train.tfrecord", "\0", "TFRecord"),
        ("a.txt", "Car 0.00 0 -1.58 587.01 173.33 614.12 200.12 1.65 1.67 3.64 -0.65 1.71 46.70 -1.59", "KITTI"),
        ("a.txt", "1 1 9 1 9 9 1 9 plane 0", "DOTA"),
        ("gt/gt.txt", "1,1,912,484,97,109,0,7,1\n", "MOT"),
    ],
    ids=lambda value: value[:20],
)
def test_a_format_that_is_not_read_is_named(name, text, kind, tmp_path):
    write_image(tmp_path / "a.jpg")
    for path in (write(tmp_path / name, text), tmp_path):
        with pytest.raises(UserError, match=f"in {kind} format, which is not read; export them as"):
            load_dataset(path)


def test_the_shapes_of_cvat(tmp_path):
    write_image(tmp_path / "a.jpg")
    shapes = """<box label="bee" xtl="40" ytl="40" xbr="80" ybr="60" rotation="90"/>
        <polygon label="no" points="10,10;30,10;30,40"/> <ellipse label="no" cx="100" cy="50" rx="20" ry="10"/>
        <mask label="bee" rle="0, 6" left="1" top="2" width="3" height="2"/> <tag label="day"/>
        <polyline label="bee" points="1,1;5,5"/>"""
    write(tmp_path / "annotations.xml", cvat_text([('name="a.jpg"', shapes)]))
    dataset = load_dataset(tmp_path)
    boxes = [(0, 50, 30, 70, 70), (1, 10, 10, 30, 40), (1, 80, 40, 120, 60), (0, 1, 2, 4, 4)]
    assert (contents(dataset)["train"]["a"], reported(dataset, tmp_path)) == (boxes, ["annotations.xml:5"])


def test_cvats_labels_with_no_area_are_no_classes(tmp_path):
    write_image(tmp_path / "a.jpg")
    kinds = {"body": "skeleton", "knee": "points", "lane": "polyline", "bee": "rectangle", "wasp": "any"}
    labels = "".join(f"<label><name>{name}</name><type>{kind}</type></label>" for name, kind in kinds.items())
    image = '<image name="a.jpg" width="200" height="100"><box label="bee" xtl="4" ytl="4" xbr="8" ybr="9"/></image>'
    write(tmp_path / "a.xml", f"<annotations><meta><job><labels>{labels}</labels></job></meta>{image}</annotations>")
    assert load_dataset(tmp_path).class_names == ("bee", "wasp")


def test_the_shapes_of_labelme_and_an_emptied_file(tmp_path):
    shapes = {"circle": [["50", 50], [53, 54]], "polygon": [[1, 1], [9, 1], [9, 5]], "point": [[1, 1]]}
    items = [{"label": "bee", "shape_type": kind, "points": points} for kind, points in shapes.items()]
    write(write_image(tmp_path / "a.jpg").with_suffix(".json"), json.dumps({"shapes": items}))
    write(write_image(tmp_path / "b.jpg").with_suffix(".json"), "")
    dataset = load_dataset(tmp_path)
    assert contents(dataset) == {"train": {"a": [(0, 45, 45, 55, 55), (0, 1, 1, 9, 5)]}}
    assert reported(dataset, tmp_path) == ["a.json", "b.json"]


def test_the_shapes_of_label_studio_and_tasks_that_nobody_did(tmp_path):
    results = [
        label_studio_result("rectanglelabels", x=50, y=10, width=20, height=10, rotation=90, rectanglelabels=["bee"]),
        label_studio_result("polygon", points=[[10, 10], [20, 10], [20, 30]]),
        label_studio_result("labels", labels=["wasp"]),
    ]
    done = {"a": [{"result": results}, {"result": [], "was_cancelled": True}], "b": []}
    tasks = [
        {"data": {"image": write_image(tmp_path / f"{s}.jpg").name}, "annotations": own} for s, own in done.items()
    ]
    dataset = load_dataset(write(tmp_path / "project.json", json.dumps(tasks)))
    [sample] = dataset.splits["train"]
    assert boxes_of(sample) == [(0, 90, 10, 100, 50), (1, 20, 10, 40, 30)]
    np.testing.assert_allclose(sample.outlines[1], [[20, 10], [40, 10], [40, 30]])
    assert "nobody has labelled b.jpg" in dataset.problems[0]
