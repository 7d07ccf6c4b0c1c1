"""Out to the labelling tools and back, as docs/collect.md describes."""

import json
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml

from edge import UserError
from edge.data import load_dataset
from tests.collection.test_collect import run


@pytest.fixture
def collected(walk, model, tmp_path):
    run(walk, tmp_path, 10, model=model)
    return tmp_path


def labels_of(path):
    dataset = load_dataset(path)
    assert not dataset.problems
    return {
        (split, sample.image.name): [
            (dataset.class_names[index], *np.round(box).tolist())
            for index, box in zip(sample.class_ids, sample.xyxy, strict=True)
        ]
        for split, samples in dataset.splits.items()
        for sample in samples
    }


def corrected(labels):
    """A person deletes the red boxes."""
    assert {split for split, _ in labels} == {"train", "val"}
    kept = {image: [box for box in boxes if box[0] != "red"] for image, boxes in labels.items()}
    assert kept != labels
    return kept


def test_cvat(collected):
    description, images = yaml.safe_load((collected / "data.yaml").read_text()), ""
    names = description.pop("names")
    assert set(description) == {"train", "val"}  # CVAT takes every other key for a subset
    for subset, folder in description.items():
        for image in (collected / folder).iterdir():
            boxes = ""
            for line in (collected / "labels" / subset / f"{image.stem}.txt").read_text().splitlines():
                index, x, y, width, height = np.array(line.split(), float) * [1, 256, 192, 256, 192]
                corners = f'xtl="{x - width / 2}" ytl="{y - height / 2}" xbr="{x + width / 2}" ybr="{y + height / 2}"'
                boxes += f'<box label="{names[index]}" {corners}/>' if names[index] != "red" else ""
            images += f'<image name="{image.name}" subset="{subset}" width="256" height="192">{boxes}</image>'
    expected = corrected(labels_of(collected))
    (collected / "annotations.xml").write_text(f"<annotations>{images}</annotations>")
    assert labels_of(collected / "annotations.xml") == expected
    with pytest.raises(UserError, match=r"give one of: .*data.yaml, .*annotations.xml"):
        load_dataset(collected)


def test_label_studio(collected):
    tasks = json.loads((collected / "label-studio/tasks-1.json").read_text())
    picture, tool = ElementTree.parse(collected / "label-studio/interface.xml").getroot()
    assert picture.get("value") == "$image" and tool.get("toName") == picture.get("name")
    for task in tasks:
        assert (collected / unquote(task["data"]["image"].removeprefix("/data/local-files/?d="))).is_file()
        results = task["predictions"][0]["result"]
        for result in results:
            assert (result["from_name"], result["to_name"]) == (tool.get("name"), picture.get("name"))
            assert result["value"][tool.tag.lower()][0] in [label.get("value") for label in tool]
        task["annotations"] = [{"result": [each for each in results if each["value"]["rectanglelabels"] != ["red"]]}]
    expected = corrected(labels_of(collected))
    (collected / "checked.json").write_text(json.dumps(tasks))
    assert labels_of(collected / "checked.json") == expected
