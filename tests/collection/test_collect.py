import json
import signal
import subprocess
import sys
import threading
from itertools import count

import numpy as np
import pytest

from edge import UserError
from edge.collection.collecting import collect
from edge.collection.folder import DatasetFolder
from edge.config import Config, Source
from edge.data import load_dataset
from edge.detection.images import read_image
from tests.collection.conftest import step
from tests.data.exports import write, write_image
from tests.stream.rigs import ROOT, wait_for, write_video
from tests.toy import COLOURS

ON_A_BOARD = (
    "import sys; sys.modules.update(dict.fromkeys(['torch', 'onnx', 'yaml', 'PIL', 'tqdm'])); "
    "from edge.__main__ import main; main()"
)


def run(source, out, count, minutes=None, **settings):
    return collect(Config((Source(source=str(source)),), **settings), out, count, minutes)


def samples_of(folder):
    dataset = load_dataset(folder)
    assert not dataset.problems
    return dataset.class_names, [sample for split in dataset.splits.values() for sample in split]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_labels_fit(names, samples):
    for sample in samples:
        expected = step(int(sample.image.stem.split("-")[2]) // 3)
        assert np.abs(read_image(sample.image).astype(int) - expected).mean() < 3  # whole, and not drawn on
        for (x1, y1, x2, y2), class_id in zip(sample.xyxy.round().astype(int), sample.class_ids, strict=True):
            assert (x2 - x1, y2 - y1) == (32, 32) and (expected[y1:y2, x1:x2] == COLOURS[names[class_id]]).all()
        assert len(sample.xyxy) == any((expected == COLOURS[name]).all(axis=2).any() for name in names)


def test_a_boards_libraries_are_enough_to_collect_twice(walk, model, tmp_path):
    command = [sys.executable, "-c", ON_A_BOARD, "collect", "--source", walk, "--model", model, "--out", tmp_path]
    for _ in range(2):
        said = subprocess.check_output([*command, "--count", "10", "--input-size", "256x192"], cwd=ROOT, text=True)
        assert "Added 10 of" in said and "yet to be checked" in said
    names, samples = samples_of(tmp_path)
    assert names == tuple(COLOURS) and len(samples) == 20
    assert_labels_fit(names, samples)
    assert sum(not len(sample.xyxy) for sample in samples) == 1  # all the empty frames are copies of one
    assert (tmp_path / "data.yaml").read_text().startswith("# Model-labelled, and yet to be checked")
    assert {path.name for path in tmp_path.glob(".*")} == set()


def test_running_again_adds_only_what_is_new_and_keeps_edits(walk, model, tmp_path):
    run(walk, tmp_path, 12, model=model, classes=("blue", "red"))
    edited, orphan = sorted(tmp_path.glob("labels/train/*.txt"))[:2]
    edited.write_text("0 0.5 0.5 0.1 0.1\n")
    (tmp_path / "images/train" / f"{orphan.stem}.jpg").unlink()
    orphan.write_text("1 0.5 0.5 0.2 0.2\n")
    (tmp_path / "data.yaml").write_bytes(b"train: images/train\r\nval: images/val\r\nnames: [Blue, red, cat]\r\n")
    before = contents(tmp_path)
    del before[tmp_path / "collected.json"]

    again = run(walk, tmp_path, 100, model=model)
    assert len(again.splits) == 31 - 11 and "near copies" in again.summary()
    assert before.items() <= contents(tmp_path).items()
    new = [sample for split in load_dataset(tmp_path).splits.values() for sample in split if sample.image not in before]
    assert_labels_fit(("blue", "red"), new)
    assert not run(walk, tmp_path, 100, model=model).splits
    with pytest.raises(UserError, match="lack green"):
        run(walk, tmp_path, 5, model=model, classes=("green",))


def test_without_a_model_there_are_no_labels_and_it_says_so(tmp_path):
    for number in range(6):
        write_image(tmp_path / f"photos/{number}/same name.png", step(number) * (number > 0))
    (tmp_path / "photos/broken.jpg").write_bytes(b"no")
    collected = run(tmp_path / "photos", tmp_path / "set", 10, classes=("no", 'a "b": c'))
    assert "5 images have no labels" in collected.summary() and "broken.jpg" in str(collected.damage)
    assert len(list(tmp_path.glob("set/images/*/same-name*.jpg"))) == 5 and not (tmp_path / "set/labels").exists()
    for image in tmp_path.glob("set/images/*/*.jpg"):
        image.with_suffix(".txt").write_text("1 0.5 0.5 0.1 0.1")
    assert samples_of(tmp_path / "set")[0] == ("no", 'a "b": c')
    assert "no labels" not in run(tmp_path / "photos", tmp_path / "set", 10).summary()


def test_a_model_does_not_renumber_classes_that_a_person_labelled(walk, model, tmp_path):
    run(walk, tmp_path, 2)
    write(tmp_path / "labels/train" / f"{next(tmp_path.glob('images/train/*')).stem}.txt", "0 0.5 0.5 0.1 0.1")
    with pytest.raises(UserError, match="names no classes"):
        run(walk, tmp_path, 2, model=model)


def test_a_cut_video_gives_what_it_has(tmp_path):
    whole = write_video(tmp_path / "whole.mp4", list(map(step, range(40))), movflags="faststart").read_bytes()
    (tmp_path / "cut.mp4").write_bytes(whole[: len(whole) * 3 // 4])
    collected = run(tmp_path / "cut.mp4", tmp_path / "set", 5)
    assert len(collected.splits) == 5 and "cut short" in str(collected.damage)


def test_mistakes_change_nothing(walk, tmp_path):
    (tmp_path / "mine.txt").write_text("notes")
    with pytest.raises(UserError, match="not a dataset that was collected"):
        run(walk, tmp_path, 5)
    for wrong, message in [((walk, 0), "count"), ((walk, 5, 1), "--minutes"), (("gone.mp4", 5), "does not exist")]:
        with pytest.raises(UserError, match=message):
            run(wrong[0], tmp_path / "set", *wrong[1:])
    assert list(tmp_path.iterdir()) == [tmp_path / "mine.txt"]
    with DatasetFolder(tmp_path / "set").opened(), pytest.raises(UserError, match="another run"):
        run(walk, tmp_path / "set", 5)
    overtaken = DatasetFolder(tmp_path / "set")
    run(walk, tmp_path / "set", 1, classes=("bee",))
    with pytest.raises(UserError, match="another run"), overtaken.opened():
        pass
    for text, message in [("[", "damaged"), ("[]", "damaged"), ('{"format_version": 2}', "upgrade")]:
        (tmp_path / "set/collected.json").write_text(text)
        with pytest.raises(UserError, match=message):
            run(walk, tmp_path / "set", 5)


def test_a_stream_is_watched_until_there_is_a_choice_and_its_password_is_not_kept(mjpeg, tmp_path):
    camera, done = mjpeg(step(0)).start(), threading.Event()
    threading.Thread(target=lambda: any(camera.show(step(n % 40)) or done.wait(0.1) for n in count())).start()
    try:
        collected = run(camera.url.replace("://", "://me:secret@") + "?key=secret", tmp_path, 2)
    finally:
        done.set()
    assert len(collected.splits) == 2 and collected.looked_at >= 6
    assert not [path for path, data in contents(tmp_path).items() if "secret" in str(path) or b"secret" in data]


def test_a_pi_cameras_frames_are_not_scaled_down_for_the_model(pi, model, tmp_path):
    collect(Config((Source(camera=0),), model=model), tmp_path / "set", 1, 0.05)
    (sample,) = load_dataset(tmp_path / "set").splits["train"]
    assert (sample.size, len(sample.xyxy)) == ((1024, 768), 1)  # the most that this camera gives


def test_a_stream_that_is_down_is_an_error(mjpeg, tmp_path):
    with pytest.raises(UserError, match="gave no frame"):
        run(mjpeg().url, tmp_path, 2, 0.01)


def test_stopping_keeps_what_was_chosen(mjpeg, tmp_path):
    command = [sys.executable, "-m", "edge.collect", "--source", mjpeg().start().url, "--out", tmp_path]
    with subprocess.Popen(command, cwd=ROOT) as child:
        try:
            wait_for(lambda: list(tmp_path.glob(".*/*.jpg")), 120)
        finally:
            child.send_signal(signal.SIGINT)
    assert child.returncode == 0 and len(list(tmp_path.glob("images/train/*.jpg"))) == 1
    assert len(json.loads((tmp_path / "collected.json").read_text())["frames"]) == 1
