"""One small dataset, written as different labelling tools export it."""

import json
from urllib.parse import quote

import cv2
import numpy as np

from tests.toy import COLOURS, SIDE, scene

NAMES = ("bee", "no", "überwespe")
WIDTH, HEIGHT = 200, 100
BOXES = {  # by split and image: class, left, top, right, bottom
    "train": {"a": [(0, 10, 20, 50, 60), (2, 100, 10, 190, 90)], "b.1": [(1, 0, 0, 200, 100)], "empty": []},
    "val": {"c d": [(2, 40, 40, 80, 70)], "e": [(1, 20, 30, 60, 50), (0, 150, 50, 170, 80)]},
}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def write_image(path, pixels=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = np.zeros((HEIGHT, WIDTH, 3), np.uint8) if pixels is None else pixels
    path.write_bytes(cv2.imencode(path.suffix, pixels)[1].tobytes())
    return path


def yolo_text(boxes, width=WIDTH, height=HEIGHT):
    return "".join(
        f"{c} {(x1 + x2) / 2 / width} {(y1 + y2) / 2 / height} {(x2 - x1) / width} {(y2 - y1) / height}\n"
        for c, x1, y1, x2, y2 in boxes
    )


def polygon_text(boxes):
    return "".join(
        f"{c} {x1 / WIDTH} {y1 / HEIGHT} {x2 / WIDTH} {y1 / HEIGHT} {x2 / WIDTH} {y2 / HEIGHT}\n"
        for c, x1, y1, x2, y2 in boxes
    )


def voc_text(boxes, size=(WIDTH, HEIGHT), extra=""):
    objects = "".join(
        f"<object><name>{NAMES[c]}</name>{extra}<bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin><xmax>{x2}</xmax>"
        f"<ymax>{y2}</ymax></bndbox></object>\n"
        for c, x1, y1, x2, y2 in boxes
    )
    header = f"<filename>renamed.jpg</filename><size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation>{header}\n{objects}</annotation>"


def coco_document(images, prefix="", ids=(1, 5, 90), size=(WIDTH, HEIGHT)):
    return {
        "categories": [
            {"id": id_, "name": name, "supercategory": "insects"} for id_, name in zip(ids, NAMES, strict=True)
        ],
        "images": [
            {"id": n, "file_name": f"{prefix}{stem}.jpg", "width": size[0], "height": size[1]}
            for n, stem in enumerate(images)
        ],
        "annotations": [
            {"id": 10 * n + k, "image_id": n, "category_id": ids[c], "bbox": [x1, y1, x2 - x1, y2 - y1]}
            for n, boxes in enumerate(images.values())
            for k, (c, x1, y1, x2, y2) in enumerate(boxes)
        ],
    }


def lay_out(root, image, label=None, text=yolo_text, val="val"):
    """`image` and `label` are patterns of {split} and {stem}. Backgrounds get no label file."""
    for split, images in BOXES.items():
        for stem, boxes in images.items():
            fields = {"split": val if split == "val" else split, "stem": stem}
            write_image(root / image.format(**fields))
            if label and boxes:
                write(root / label.format(**fields), text(boxes))


def ultralytics(root, text=yolo_text):
    lay_out(root, "images/{split}/{stem}.jpg", "labels/{split}/{stem}.txt", text)
    names = "".join(f"  {index}: {name}\n" for index, name in enumerate(NAMES))
    return write(
        root / "data.yaml", f"path: ../datasets/bees\ntrain: images/train\nval: images/val\ntest:\nnames:\n{names}"
    )


def polygons(root):
    return ultralytics(root, polygon_text)


def roboflow(root, paths="train: ../train/images\nval: ../valid/images\ntest: ../test/images\n"):
    lay_out(root, "{split}/images/{stem}.jpg", "{split}/labels/{stem}.txt", val="valid")
    write_image(root.parent / "train" / "images" / "another-dataset.jpg")
    write(root / "data.yaml", f"{paths}nc: 3\nnames: {list(NAMES)}\nroboflow:\n  version: 1\n")
    return root


def from_colab(root):
    return roboflow(root, "train: /content/bees-1/train/images\nval: /content/bees-1/valid/images\n")


def from_windows(root):
    roboflow(root, "path: C:\\bees\ntrain: train\\images\nval: C:\\bees\\valid\\images\n")
    for path in [*root.rglob("*.txt"), root / "data.yaml"]:
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    for path in list(root.rglob("*.jpg")):
        path.rename(path.with_suffix(".JPG"))
    return root


def unzipped_on_a_mac(root):
    ultralytics(root / "bees")
    write(root / "__MACOSX" / "bees" / "junk.xml", "")
    write(root / "bees" / "images" / "train" / "._a.jpg", "")
    return root


def linked_into_a_store(root):
    roboflow(root)
    for number, path in enumerate([root / "data.yaml", root / "train" / "images"]):
        path.symlink_to(path.rename(root.parent / f"blob{number}"))
    return root / "data.yaml"


def image_lists(root):
    lay_out(root, "images/{stem}.jpg", "labels/{stem}.txt")
    for split, images in BOXES.items():
        write(root / f"{split}.txt", "".join(f"./images/{stem}.jpg\n" for stem in images))
    return write(root / "bees.yml", f"train: [train.txt]\nval: val.txt\nnames: [{', '.join(NAMES)}]\n")


def cvat_darknet(root):
    lay_out(root, "obj_{split}_data/{stem}.jpg", "obj_{split}_data/{stem}.txt")
    for split, images in BOXES.items():
        write(root / f"{split}.txt", "".join(f"data/obj_{split}_data/{stem}.jpg\n" for stem in images))
    return write(root / "obj.names", "\n".join(NAMES)).parent


def label_img(root):
    lay_out(root, "{split}/{stem}.jpg", "{split}/{stem}.txt")
    write(root / "train" / "classes.txt", "\n".join(NAMES))
    write(root / "train" / "a.jpg.aux.xml", "<PAMDataset/>")
    return root


def voc_devkit(root):
    year = root / "VOCdevkit" / "VOC2007"
    lay_out(year, "JPEGImages/{stem}.jpg", "Annotations/{stem}.xml", voc_text)
    write_image(year / "SegmentationClass" / "a.png")
    for name, images in {**BOXES, "trainval": BOXES["train"] | BOXES["val"], "bee_train": ["a 1"]}.items():
        write(year / "ImageSets" / "Main" / f"{name}.txt", "\n".join(images))
    return root


def roboflow_voc(root):
    lay_out(root, "{split}/{stem}.jpg", "{split}/{stem}.xml", voc_text, val="valid")
    return root


def coco_2017(root):
    lay_out(root, "{split}2017/{stem}.jpg")
    for split, images in BOXES.items():
        write(root / "annotations" / f"instances_{split}2017.json", json.dumps(coco_document(images)))
        write(root / "annotations" / f"captions_{split}2017.json", '{"images": [], "annotations": []}')
    return root


def roboflow_coco(root):
    lay_out(root, "{split}/{stem}.jpg")
    for split, images in BOXES.items():
        document = coco_document(images, ids=(1, 2, 3) if split == "train" else (3, 1, 2))
        document["categories"].insert(0, {"id": 0, "name": "insects", "supercategory": "none"})
        write(root / split / "_annotations.coco.json", json.dumps(document))
    return root


def coco_split_by_a_script(root):
    lay_out(root, "images/{stem}.jpg")
    for name, images in {**BOXES, "result": BOXES["train"] | BOXES["val"]}.items():
        write(root / f"{name}.json", json.dumps(coco_document(images, "D:\\label-studio\\images\\")))
    return root


def darknet(root):
    lay_out(root, "obj/{stem}.jpg", "obj/{stem}.txt")
    for split, images in BOXES.items():
        write(root / f"bees_{split}.txt", "".join(f"/content/job/obj/{stem}.jpg\n" for stem in images))
    write(root / "bees.names", "\n".join(NAMES))
    paths = "train  = /content/job/bees_train.txt\nvalid=bees_val.txt\nnames = data/bees.names\n"
    return write(root / "bees.data", f"# bees\nclasses = 3\n{paths}backup = backup/\n")


def darknet_folder(root):
    return darknet(root).parent


def typed_on_windows(root):
    lay_out(root, "images/{split}/{stem}.jpg", "LABELS/{split}/{stem}.txt")
    return write(root / "data.yaml", f"train: Images\\Train\nval: 'C:\\Bees\\IMAGES\\Val'\nnames: {list(NAMES)}")


def label_studio_yolo(root):
    lay_out(root, "images/{split}/{stem}.jpg", "labels/{split}/{stem}.txt")
    write(root / "notes.json", '{"categories": [{"id": 0, "name": "bee"}], "info": {}}')
    write(root / "metadata.json", '{"a": 1}\n{"a": 2}\n')
    return write(root / "Classes.txt", "\n".join(NAMES)).parent


def cvat_text(images):
    """`images` are pairs of an image's attributes and its shapes."""
    labels = "".join(f"<label><name>{name}</name></label>" for name in NAMES)
    body = "".join(f'<image {own} width="{WIDTH}" height="{HEIGHT}">\n{shapes}</image>' for own, shapes in images)
    return f"<annotations><meta><project><labels>{labels}</labels></project></meta>{body}</annotations>"


def cvat_xml(root):
    lay_out(root, "images/{split}/{stem}.jpg")
    box = '<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>'
    images = [
        (f'name="{stem}.jpg" subset="{split.title()}"', "".join(box.format(NAMES[c], *xyxy) for c, *xyxy in boxes))
        for split, own in BOXES.items()
        for stem, boxes in own.items()
    ]
    return write(root / "annotations.xml", cvat_text(images))


def labelme_text(boxes):
    shapes = [
        {"label": NAMES[c], "points": [[x2, y1], [x1, y2]], "shape_type": "rectangle"} for c, x1, y1, x2, y2 in boxes
    ]
    return json.dumps({"shapes": shapes, "imagePath": "..\\old.jpg", "imageWidth": WIDTH, "imageHeight": HEIGHT})


def labelme(root):
    lay_out(root, "{split}/{stem}.jpg", "{split}/{stem}.json", labelme_text)
    return write(root / "labels.txt", "\n".join(["__ignore__", "_background_", *NAMES])).parent


def label_studio_result(kind, **value):
    return {"id": "r", "type": kind, "original_width": WIDTH, "original_height": HEIGHT, "value": value}


def label_studio(root):
    def result(c, x1, y1, x2, y2):
        sides = {"width": (x2 - x1) / 2, "height": y2 - y1}
        return label_studio_result("rectanglelabels", x=x1 / 2, y=y1, **sides, rectanglelabels=[NAMES[c]])

    lay_out(root, "images/{stem}.jpg")
    for split, images in BOXES.items():
        place = "/data/upload/1/0a1b2c3d-" if split == "train" else "/data/local-files/?d=bees/"
        tasks = [
            {"annotations": [{"result": [result(*box) for box in boxes]}], "data": {"img": f"{place}{quote(stem)}.jpg"}}
            for stem, boxes in images.items()
        ]
        write(root / f"bees-{split}.json", json.dumps(tasks))
    return root


EXPORTS = [
    *(darknet, darknet_folder, typed_on_windows, label_studio_yolo, cvat_xml, labelme, label_studio),
    *(ultralytics, polygons, roboflow, from_colab, from_windows, unzipped_on_a_mac, image_lists, cvat_darknet),
    *(label_img, voc_devkit, roboflow_voc, coco_2017, roboflow_coco, coco_split_by_a_script, linked_into_a_store),
]


def squares_dataset(root, count=20, names=tuple(COLOURS), seed=0):
    """An unsplit YOLO dataset of what the toy network finds. `names` may list the colours in any order and case."""
    random = np.random.default_rng(seed)
    ids = {name.lower(): index for index, name in enumerate(names)}
    for number in range(count):
        cells = [divmod(int(cell), 8) for cell in random.choice(64, 3, replace=False)]
        squares = [(colour, *cell) for colour, cell in zip(COLOURS, cells, strict=True)]
        write_image(root / "images" / f"{number}.png", scene(256, 256, squares))
        boxes = [(ids[c], x * SIDE, y * SIDE, (x + 1) * SIDE, (y + 1) * SIDE) for c, x, y in squares if c in ids]
        write(root / "labels" / f"{number}.txt", yolo_text(boxes, 256, 256))
    return write(root / "data.yaml", f"train: images\nnames: {list(names)}\n")
