import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge import UserError
from edge.data import Dataset, Sample, load_dataset, provenance, with_validation_split
from edge.data.provenance import fingerprint_of, scoring_samples
from edge.data.splitting import with_format_1_split
from edge.stretches import stretches
from tests.data.exports import write, write_image

OLD_SPLIT = [8, 9, 10, 13, 17, 29]  # of 0.jpg to 29.jpg, in the release that wrote format 1


def held_out(names, split=with_validation_split):
    samples = [Sample(Path(f"/set/{name}.jpg"), (9, 9), np.zeros((0, 4)), np.zeros(0)) for name in names]
    chosen = split(Dataset(Path("/set"), ("bee",), {"train": samples})).splits["val"]
    return [samples.index(sample) for sample in chosen]


@settings(derandomize=True, max_examples=100)
@given(st.integers(0, 500), st.integers(0, 500))
def test_stretches_are_few_and_hold_the_count(count, rest):
    chosen = stretches(count + rest, count)
    assert len(set(chosen) & set(range(count + rest))) == len(chosen) == count
    assert (np.diff(chosen) > 1).sum() <= count**0.5 / 2


@pytest.mark.parametrize("pattern", ["{}", "frame_{:05}", "cam_20240101_{}", "clip_mp4-{0}_jpg.rf.{0:x}e"])
def test_numbered_frames_are_held_out_by_stretches(pattern):
    assert held_out(map(pattern.format, range(200))) == [n + k for n in (20, 70, 120, 170) for k in range(10)]


def test_every_video_gives_its_share_and_short_ones_do_between_them():
    assert held_out(f"{video}/{n}" for video in "ab" for n in range(20)) == [8, 9, 10, 11, 28, 29, 30, 31]
    assert len(held_out(f"{video}/{n}" for video in range(50) for n in range(2))) == 20


def test_augmented_copies_stay_together():
    chosen = held_out(f"{photo}_jpg.rf.{copy}" for photo in "abcdefghij" for copy in "xyz")
    assert (len(chosen), len({index // 3 for index in chosen})) == (6, 2)


def test_the_split_of_format_1_is_what_that_release_made():
    assert sorted(held_out(range(30), with_format_1_split)) == OLD_SPLIT


def photos(root, numbers):
    for number in numbers:
        write(write_image(root / f"{number}.png", np.full((9, 9), number, np.uint8)).with_suffix(".txt"), "0 .5 .5 1 1")
    return load_dataset(root)


def numbers(samples):
    return sorted(int(sample.image.stem) for sample in samples)


def test_only_images_that_are_new_to_the_model_are_scored(tmp_path, caplog):
    splits = with_validation_split(photos(tmp_path / "first", range(20))).splits
    fingerprint = fingerprint_of(splits["train"])
    grown, unrelated = photos(tmp_path / "grown", range(23)), photos(tmp_path / "other", range(50, 70))
    assert numbers(scoring_samples(grown, "val", fingerprint)) == [8, 9, 10, 11, 20, 21, 22]
    assert numbers(scoring_samples(grown, "train", fingerprint)) == numbers(splits["train"])
    assert len(scoring_samples(unrelated, "val", fingerprint, "/gone/other")) == 20
    assert "flatter" not in caplog.text
    photos(tmp_path / "split" / "val", [1, 9])
    assert numbers(scoring_samples(photos(tmp_path / "split", [2]), "val", fingerprint)) == [1, 9]
    assert "trained on 1 or more val images" in caplog.text


@pytest.mark.parametrize("split", [with_validation_split, with_format_1_split])
def test_a_large_set_is_known_from_a_sample_of_it(split, tmp_path, monkeypatch):
    monkeypatch.setattr(provenance, "MOST_HASHES", 30)
    splits = split(dataset := photos(tmp_path, range(60))).splits
    fingerprint = fingerprint_of(splits["train"])
    assert len(fingerprint) == 30 * 8
    assert numbers(scoring_samples(dataset, "val", fingerprint)) == numbers(splits["val"])
    with pytest.raises(UserError, match="is no longer the set that it was trained on"):
        scoring_samples(photos(tmp_path / "part", [*numbers(splits["train"]), 99]), "val", fingerprint)


def test_a_model_with_no_fingerprint_goes_by_the_dataset_that_it_remembers(tmp_path):
    own, unrelated = photos(tmp_path / "bees", range(30)), photos(tmp_path / "other", range(50, 80))
    copy = load_dataset(shutil.copytree(own.path, tmp_path / "copy"))
    for dataset, remembered in [(own, own.path), (copy, own.path), (own, "/gone/bees")]:
        assert numbers(scoring_samples(dataset, trained_on=str(remembered))) == OLD_SPLIT
    for remembered in (str(own.path), "/gone/bees", None):
        assert len(scoring_samples(unrelated, trained_on=remembered)) == 30
