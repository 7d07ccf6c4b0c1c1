import pickle
import weakref

import cv2
import numpy as np
import pytest
from PIL import Image

from edge import Detector, Tracker, UserError
from tests.toy import scene

SCENE = scene(256, 192, [("red", 1, 1), ("green", 4, 3)])


@pytest.fixture(scope="module")
def detector(model):
    return Detector(model, threads=1)


@pytest.fixture
def path(tmp_path):
    cv2.imwrite(str(tmp_path / "scene.png"), SCENE)
    return tmp_path / "scene.png"


def test_every_form_of_an_image_gives_the_same(detector, path):
    wanted, pil = detector(SCENE), Image.open(path)
    assert sorted(wanted.labels) == ["green", "red"]
    forms = [path, str(path), pil, pil.convert("RGBA"), pil.quantize(), SCENE]
    arrays = [np.asarray(pil), np.asarray(pil.convert("RGBA"))]
    results = [*map(detector, forms), *detector(forms), *detector([*arrays, path, pil], rgb=True)]
    results += detector(path.parent.glob("*.png"))
    assert [each.to_dict() for each in results] == [wanted.to_dict()] * 17
    assert all(np.array_equal(each.plot(), wanted.plot()) for each in results)
    assert detector([]) == []


def test_a_pil_image_is_turned_upright_as_its_file_is(detector, path):
    exif = Image.Exif()
    exif[274] = 6
    Image.open(path).rotate(90, expand=True).save(turned := path.with_suffix(".jpg"), exif=exif, quality=100)
    for found in detector([turned, Image.open(turned)]):
        assert sorted(found.xyxy.round().tolist()) == sorted(detector(SCENE).xyxy.round().tolist())


def test_a_deep_pil_image_is_not_clipped(detector):
    levels = np.linspace(0, 65535, 64 * 64).reshape(64, 64).astype(np.uint16)
    np.testing.assert_array_equal(detector(Image.fromarray(levels)).plot(), detector(levels).plot())


def test_conf_and_classes_hold_for_one_call(model):
    detector = Detector(model, classes="red", threads=1)
    assert detector(SCENE, classes="green").labels == detector(SCENE, classes=np.array([1])).labels == ["green"]
    assert not detector(SCENE, conf=1)
    assert len(detector(SCENE, conf=0)) > 1
    assert detector(SCENE).labels == ["red"]


def test_results_do_not_keep_every_frame_alive(detector):
    frames = [SCENE.copy() for _ in range(20)]
    alive, tracker = list(map(weakref.ref, frames)), Tracker()
    results = [tracker.update(detector(frames.pop(0))) for _ in range(20)]
    assert [each() is not None for each in alive] == [False] * 12 + [True] * 8
    assert results[-1].plot().shape == results[0].detections.plot(SCENE).shape
    with pytest.raises(UserError, match=r"plot\(image\)"):
        results[0].plot()


def test_each_result_of_a_list_can_be_drawn(detector):
    results = detector([SCENE.copy() for _ in range(10)])
    assert all(found.plot().shape == SCENE.shape for found in results)


def test_a_result_can_go_to_another_process(detector):
    found = detector(SCENE)
    assert pickle.loads(pickle.dumps(found)).to_dict() == found.to_dict()


@pytest.mark.parametrize(
    ("image", "options", "cure"),
    [
        (None, {}, "give a NumPy array"),
        (b"\xff\xd8", {}, "bytes is not an image"),
        ([[1, 2]], {}, "list is not an image"),
        ("missing.jpg", {}, "missing.jpg"),
        (SCENE, {"conf": 25}, "0 to 1"),
        (SCENE, {"classes": ["pink"]}, "choose from"),
    ],
)
def test_a_mistake_names_its_cure(detector, image, options, cure):
    with pytest.raises(UserError, match=cure):
        detector(image, **options)
