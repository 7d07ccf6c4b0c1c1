import os
import shutil
import subprocess

import cv2
import numpy as np
import pytest
from PIL import ImageGrab

from tests.act.rigs import ALL_THREE, run
from tests.stream.rigs import Service, wait_for


@pytest.fixture
def picture(tmp_path):
    cv2.imwrite(str(tmp_path / "squares.png"), ALL_THREE)
    return tmp_path / "squares.png"


@pytest.fixture
def display():
    pytest.importorskip("tkinter")
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "400x300x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


def test_without_a_display_it_says_so(model, picture):
    done = run("--model", model, "--source", picture, "--show", env={})
    assert (done.returncode, done.stderr.count("\n"), "--serve" in done.stderr) == (2, 1, True)


@pytest.mark.parametrize("live", [False, True])
def test_the_window_shows_the_picture_until_q_is_pressed(model, picture, mjpeg, display, live):
    source = mjpeg(ALL_THREE).start().url if live else picture
    with Service("--model", model, "--source", source, "--show", DISPLAY=display) as service:
        wait_for(lambda: np.allclose(ImageGrab.grab(xdisplay=display).getpixel((48, 48)), (255, 0, 0), atol=8))
        subprocess.run(
            ["xdotool", "mousemove", "99", "99", "key", "q"], env=os.environ | {"DISPLAY": display}, check=True
        )
        assert service.process.wait(30) == 0
