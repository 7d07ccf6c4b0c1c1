"""Whole runs, through the command."""

import json
import logging
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import safetensors.torch
import torch
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from edge.data import load_dataset, with_validation_split
from edge.data.provenance import fingerprint_of
from edge.data.splitting import with_format_1_split
from edge.data.synthetic import CLASS_NAMES, write_dataset
from edge.detection.shapes import Size
from edge.evaluate import evaluate
from edge.model.checkpoint import Checkpoint, load_checkpoint, read_header, save_checkpoint
from edge.train import main
from edge.training import loop, training_data
from edge.training.batches import Batches, Request
from edge.training.hyperparameters import Hyperparameters, read_hyperparameters
from edge.training.run_folder import RunFolder
from edge.training.training_data import open_training_data
from targets.errors import UserError
from tests.training.conftest import assert_same_runs, history, small_network, tensors

ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1"}


def test_a_run_learns_and_leaves_what_people_look_at(arguments, scenes, capsys):
    main(arguments(epochs=40, hyper="learning_rate: 0.02\nmosaic: 0\nscale: 0.1"))
    folder = Path("runs/train")
    scores = evaluate(folder / "best.safetensors", scenes)
    assert scores["map50"] > 0.15
    assert f"mAP50 {100 * scores['map50']:.1f}, mAP50-95 {100 * scores['map']:.1f}" in capsys.readouterr().out
    checkpoint = load_checkpoint(folder / "best.safetensors")
    assert (checkpoint.size, checkpoint.dataset, checkpoint.licence) == ("96", str(scenes), "MIT")
    for name in ("batch.jpg", "predictions.jpg", "curves.png", "precision_recall.png", "confusion.png"):
        assert cv2.imread(str(folder / name)).std() > 5
    logged = EventAccumulator(str(folder / "tensorboard")).Reload().Scalars("loss/box")
    assert [event.value for event in logged] == pytest.approx([float(row["box"]) for row in history(folder)])
    assert read_hyperparameters(folder / "hyperparameters.yaml").optimiser == "adamw"


def test_from_scratch_with_another_activation_and_no_validation_split(tmp_path, no_charts, caplog):
    caplog.set_level(logging.INFO)
    data = write_dataset(tmp_path / "data", 5, 0, Size(96, 64))
    main(["--data", str(data), "--size", "64", "--epochs", "1", "--activation", "relu", "--out", str(tmp_path / "run")])
    checkpoint = load_checkpoint(tmp_path / "run" / "best.safetensors")
    architecture = checkpoint.network.architecture
    assert (architecture.name, architecture.class_names, checkpoint.licence) == ("yolov5n", CLASS_NAMES, None)
    assert {layer.activation for layer in architecture.layers} == {"relu", "linear"}
    assert "--weights" in caplog.text and "holding out 1 of 5" in caplog.text


def test_an_earlier_run_is_never_overwritten(arguments, no_charts):
    main(arguments(epochs=1))
    before = Path("runs/train/best.safetensors").read_bytes()
    main(arguments("--seed", 1, epochs=1))
    with pytest.raises(UserError, match="earlier run"):
        main(arguments("--out", "runs/train"))
    assert (
        Path("runs/train/best.safetensors").read_bytes() == before != Path("runs/train2/best.safetensors").read_bytes()
    )


def test_a_run_of_format_1_resumes_with_its_own_split(arguments, no_charts, tmp_path, monkeypatch, caplog):
    data = write_dataset(tmp_path / "frames", 20, 0, Size(96, 64))
    with monkeypatch.context() as patch:
        patch.setattr(training_data, "with_validation_split", with_format_1_split)
        main(arguments("--out", "old", data=data, epochs=1))
    header = read_header(saved := Path("old/resume.safetensors"), "edge-yolo-run", 2) | {"format_version": 1}
    del header["job"]["split_version"]
    saved.write_bytes(safetensors.torch.save(tensors(saved), {"edge-yolo-run": json.dumps(header)}))
    for epochs in "23":
        main(["--resume", "old", "--epochs", epochs, "--device", "cpu"])
    main(arguments("--out", "new", data=data, epochs=1))
    assert "has changed" not in caplog.text
    for run, split in (("old", with_format_1_split), ("new", with_validation_split)):
        trained_on = split(load_dataset(data)).splits["train"]
        assert load_checkpoint(Path(run, "last.safetensors")).fingerprint == fingerprint_of(trained_on)


def test_two_epochs_and_two_more_equal_four(arguments, no_charts, monkeypatch):
    hyper = "validate_every: 1\nmixup: 0.3\ncopy_paste: 0.3\nmulti_scale: true\nimages_per_step: 8"
    main(arguments("--out", "whole", "--freeze", 1, hyper=hyper))
    record = RunFolder.record

    def interrupt_the_third(folder, epoch):
        if epoch.number == 3:
            raise KeyboardInterrupt
        record(folder, epoch)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(RunFolder, "record", interrupt_the_third)
        main(arguments("--freeze", 1, hyper=hyper))
    assert len(history("runs/train")) == 2
    main(["--resume", "--device", "cpu"])
    assert_same_runs("whole", "runs/train")


def test_a_kill_during_a_save_leaves_a_run_that_resumes(arguments, no_charts):
    script = (
        "import os, sys, edge.train\n"
        "def die(descriptor):\n"
        "    if os.path.exists('killed/resume.safetensors') and os.path.isfile(descriptor):\n"
        "        os.ftruncate(descriptor, 100), os.kill(os.getpid(), 9)\n"
        "os.fsync = die\n"
        "edge.train.main(sys.argv[1:])"
    )
    killed = subprocess.run([sys.executable, "-c", script, *arguments("--out", "killed")], env=ONE_THREAD, timeout=300)
    assert killed.returncode == -signal.SIGKILL
    assert all(load_checkpoint(Path(f"killed/{name}.safetensors")).size == "96" for name in ("best", "last"))
    main(["--resume", "killed", "--device", "cpu"])
    main(arguments("--out", "whole"))
    assert_same_runs("whole", "killed")


def test_resuming_can_lengthen_a_run_and_refuses_what_it_cannot_do(arguments, no_charts, scenes):
    main(arguments(epochs=2))
    main(["--resume", "--epochs", "3"])
    assert len(history("runs/train")) == 3
    other = shutil.copytree(scenes.parent, Path("other")) / "data.yaml"
    other.write_text(other.read_text().replace("ball", "globe"))
    for more, message in (
        (["--epochs", "2"], "has done 3"),
        (["--size", "64"], "--size"),
        (["--data", "other"], "classes"),
    ):
        with pytest.raises(UserError, match=message):
            main(["--resume", *more])
    torch.save({"format_version": 1}, "runs/train/resume.safetensors")
    with pytest.raises(UserError, match="damaged"):
        main(["--resume"])


def test_a_run_of_nan_stops_with_the_last_good_checkpoint(arguments, no_charts, monkeypatch):
    objective, good = loop.Trainer.objective, {}

    def failing(trainer, *inputs):
        if len(trainer.history) == 2 and not good:
            good.update(tensors("runs/train/last.safetensors"))
        return objective(trainer, *inputs) * (torch.nan if good else 1)

    monkeypatch.setattr(loop.Trainer, "objective", failing)
    with pytest.raises(UserError, match="NaN"):
        main(arguments(epochs=9))
    torch.testing.assert_close(load_checkpoint(Path("runs/train/last.safetensors")).network.state_dict(), good)


def test_early_stopping_keeps_the_best_epoch(arguments, no_charts, monkeypatch):
    scores, averages = iter([0.1, 0.5, 0.4, 0.3, 0.9]), []

    def validate(trainer):
        averages.append({name: tensor.clone() for name, tensor in trainer.optimiser.average.state_dict().items()})
        return (next(scores),) * 2

    monkeypatch.setattr(loop.Trainer, "_validate", validate)
    main(arguments(epochs=9, hyper="validate_every: 1\npatience: 2"))
    assert len(history("runs/train")) == 4
    torch.testing.assert_close(tensors("runs/train/best.safetensors"), averages[1], check_stride=False)


def test_frozen_layers_keep_their_weights_and_statistics(arguments, no_charts, small_weights):
    main(arguments("--freeze", 2, epochs=1))
    before, after = tensors(small_weights), tensors("runs/train/best.safetensors")
    changed = {name.split(".")[1] for name in before if not torch.equal(before[name], after[name])}
    assert changed == {"layer2", "layer3", "head0"}


@pytest.mark.parametrize("head", [None, "bins"])
def test_two_processes_equal_one_that_accumulates(arguments, no_charts, head):
    save_checkpoint(Checkpoint(small_network(head=head)), Path("start.safetensors"))
    frozen = "--weights", "start.safetensors", "--freeze", 4
    # With batch norm frozen, the only difference left is the order of additions.
    options = {"epochs": 2, "hyper": "optimiser: sgd\nimages_per_step: 8\nprecision: float32"}
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    launch += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", "-m", "edge.train"]
    loopback = ONE_THREAD | {"GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run([*launch, *arguments(*frozen, **options)], env=loopback, check=True, timeout=300)
    main(arguments(*frozen, "--out", "single", **options))
    assert [path.name for path in Path("runs").iterdir()] == ["train"]
    torch.testing.assert_close(tensors("runs/train/resume.safetensors"), tensors("single/resume.safetensors"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_run_resumes_on_a_cpu(arguments, no_charts):
    main(arguments("--device", "cuda"))
    main(["--resume", "--device", "cpu", "--epochs", "5"])
    assert float(history("runs/train")[-1]["box"]) < float(history("runs/train")[0]["box"])


def test_problems_are_listed_and_cost_only_themselves(arguments, scenes):
    data = shutil.copytree(scenes.parent, Path("data"))
    (data / "data.yaml").write_text((data / "data.yaml").read_text().replace("- star", "- star\n- '$\\bad{ 猫 $'"))
    cut = data / "images/train/00000.jpg"
    cut.with_suffix(".png").write_bytes(cv2.imencode(".png", cv2.imread(str(cut)))[1].tobytes()[:200])
    cut.unlink()
    (data / "labels/train/00001.txt").write_text("")
    (data / "labels/train/00002.txt").write_text("0 0.5 0.5 0.2 0.2\n1 0.5 0.5 0 0.2\n")
    main(arguments(data=data, epochs=1))
    summary = Path("runs/train/dataset.txt").read_text(encoding="utf-8")
    for expected in ("23 8 images", "1 0 backgrounds", "00000.png", "00002.txt:2", "no training box is a $\\bad{ 猫 $"):
        assert expected in " ".join(summary.split())


def test_a_rotated_photo_trains_upright_and_is_left_as_it_was(tmp_path):
    upright = np.zeros((64, 96, 3), np.uint8)
    upright[8:24, 60:90] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    for name in "ab":
        Image.fromarray(np.rot90(upright)).save(tmp_path / f"{name}.jpg", exif=exif)
        (tmp_path / f"{name}.txt").write_text(f"0 {75 / 96} 0.25 {30 / 96} 0.25")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with open_training_data(tmp_path, "96", 32) as data:
        pixels, targets = Batches(data.train, Hyperparameters(scale=0.1), 1, 32, 0).make(Request(0, plain=True))
    left, top, right, bottom = targets.xyxy[0].round().astype(int)
    assert (pixels[0, top:bottom, left:right] > 128).mean() > 0.85
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--data", "nowhere"], "no dataset"),
        (["--size", "100"], "multiples of"),
        (["--epochs", "0"], "whole number"),
        (["--model", "yolov5s"], "not a yolov5s"),
        (["--freeze", "9"], "lower --freeze"),
        (["--size", "8", "--batch", "1"], "batch norm"),
        (["--storage", "x.log"], "--evolve"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_folder(arguments, more, message):
    with pytest.raises(UserError, match=message):
        main(arguments(*more))
    assert not Path("runs").exists()


@pytest.mark.parametrize("option", ["--freeze=1", "--names=classes.txt"])
def test_an_option_for_weights_is_refused_without_them(scenes, option):
    with pytest.raises(UserError, match="--weights"):
        main([f"--data={scenes}", option])


@pytest.mark.parametrize("storage", ["trials.log", "sqlite:///trials.db"])
def test_evolution_resumes_and_is_shared_through_its_storage(arguments, scenes, storage, caplog):
    def trials_run(*more, **options):
        caplog.clear()
        main(arguments("--storage", storage, *more, **{"epochs": 2, "hyper": "mixup: 0.125"} | options))
        return [message.partition(":")[0] for message in caplog.messages if message.startswith("Trial")]

    caplog.set_level(logging.INFO)
    assert trials_run("--evolve", 2, "--out", "here") == ["Trial 0", "Trial 1"]
    assert trials_run("--evolve", 3, "--out", "there", data=shutil.copytree(scenes.parent, "copy")) == ["Trial 2"]
    assert trials_run("--evolve", 3, "--out", "here") == []
    assert Path("here/best.yaml").read_text() == Path("there/best.yaml").read_text()
    assert read_hyperparameters(Path("here/best.yaml")).mixup == 0.125
    assert trials_run("--evolve", 1, epochs=1) == ["Trial 0"]  # another task, so another study
    with pytest.raises(UserError, match="another --out"):
        trials_run("--evolve", 1, "--out", "here", epochs=1)


def test_a_storage_error_hides_its_password(arguments):
    with pytest.raises(UserError, match="--storage") as caught:
        main(arguments("--evolve", 1, "--storage", "nosuchdatabase://user:secret@127.0.0.1/trials"))
    assert "secret" not in str(caught.value)
