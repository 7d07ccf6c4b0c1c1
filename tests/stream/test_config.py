import random
import string
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge import UserError
from edge.config import Config, Source, read_config
from edge.config.file import config_of
from edge.config.flags import configure
from edge.config.secrets import fill_secrets, public_url

EXAMPLE = """version = 1
model = "bundle"
conf = 0.5
classes = ["person", 2]
jsonl = "found.jsonl"
[[sources]]
camera = 0
size = "1280x720"
[[sources]]
source = "rtsp://admin:${DOOR}@127.0.0.1/door"
"""


def test_flags_override_the_file(tmp_path):
    path = tmp_path / "run.toml"
    path.write_text(EXAMPLE, encoding="utf-8-sig", newline="\r\n")
    config = configure(["--config", str(path), "--conf", "0", "--fps", "15"])
    assert (config.model, config.jsonl) == (tmp_path / "bundle", Path("found.jsonl"))
    assert (config.conf, config.classes) == (0, ("person", 2))
    assert [(source.frame_size, source.fps) for source in config.sources] == [((1280, 720), 15), (None, None)]
    assert configure(["--config", str(path), "--camera", "1"]).sources == (Source(camera=1),)


def test_a_tilde_in_a_flag_is_the_home_folder():
    config = configure(["--history=~/history", "--jsonl=~draft.jsonl"])
    assert (config.history, config.jsonl) == (Path.home() / "history", Path("~draft.jsonl"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "", "version = 1"),
        ("version = 1", "version = 2", "version 1"),
        ("conf", "Conf", "did you mean conf"),
        ("0.5", '"0.5"', "conf must be a number"),
        ("0.5", "nan", "from 0 to 1"),
        ("0.5", "0,5", "line 3"),
        ("0.5", "[" * 9999, "not valid TOML"),
        ("camera = 0", "camera = true", r"sources\[0\].camera must be a whole number"),
        ("camera = 0", "", "either a camera"),
        ("1280x720", "720p", "width x height"),
        ("camera = 0", 'source = "a.mp4"', "requests to a camera"),
        ("version = 1", "#" * (1 << 20), "over 1 MB"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    (tmp_path / "run.toml").write_text(EXAMPLE.replace(old, new))
    with pytest.raises(UserError, match=message):
        read_config(tmp_path / "run.toml")


KEYS = st.sampled_from([*Config.__annotations__, *Source.__annotations__])
VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, database=None)
@given(st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_table_is_valid_or_a_user_error(table):
    try:
        config = config_of(table)
    except UserError:
        return
    assert 0 <= config.conf <= 1
    assert all(isinstance(source, Source) for source in config.sources)


def test_secrets_come_from_credentials_or_the_environment(tmp_path, monkeypatch):
    url = "rtsp://admin:${DOOR}@127.0.0.1/door"
    with pytest.raises(UserError, match="DOOR"):
        fill_secrets(url)
    monkeypatch.setenv("DOOR", "a@b/#")
    assert fill_secrets(url) == "rtsp://admin:a%40b%2F%23@127.0.0.1/door"
    assert fill_secrets("${DOOR}") == "a@b/#"
    (tmp_path / "DOOR").write_text("kept\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert fill_secrets(url) == "rtsp://admin:kept@127.0.0.1/door"


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://admin:hunter2@cam/door",
        "rtsp://admin:a@/#hunter2@cam/door",
        "rtsp:/admin:hunter2@cam/door",
        "http://cam/video?user=admin&p=hunter2",
        "http://cam/video?user=me@home&p=hunter2",
        "rtsp://cam/user=admin_password=hunter2_channel=1",
    ],
)
def test_no_form_of_password_is_shown(url):
    assert "hunter2" not in public_url(url) + repr(Source(source=url))
    with pytest.raises(UserError) as caught:
        configure([url])
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtmp://cam/live/sunshine", "rtmp://cam/live/..."),
        ("RTMPS://cam/app/live_123_abc?x=1", "RTMPS://cam/app/..."),
        ("rtsps://cam:7441/5nPr7RCmueGTKMP7?enableSrtp", "rtsps://cam:7441/..."),
        ("rtsp://cam/ab12-cd34-ef56-gh78", "rtsp://cam/..."),
        ("https://cam/hls/0f8fad5b-d9cb-469f-a165-70867728950e/index.m3u8", "https://cam/hls/.../index.m3u8"),
        ("https://cam/eyJhbGciOiJIUzI1NiJ9.e30.c2ln/video", "https://cam/.../video"),
        ("http://cam/token/letmein/video.mjpg", "http://cam/token/.../video.mjpg"),
        ("http://cam/deadbeef0042.mjpg", "http://cam/..."),
    ],
)
def test_keys_and_tokens_in_a_path_are_not_shown(url, shown):
    assert public_url(url) == shown


@pytest.mark.parametrize(
    "path",
    [
        *("main", "stream1", "h264Preview_01_main", "Streaming/Channels/101", "axis-media/media.amp", "live/ch00_0"),
        *("cam/realmonitor", "MediaInput/h264", "front_door_camera_sub", "clips/VID_20240501_123000.mp4", "mpeg4cif"),
        *("2024-05-01T12-30-00Z.mkv", "20240501T123000Z.mp4", "key/${A1B2C3D4}", "LiveMedia/ch1/Media1", "rtsp_tunnel"),
    ],
)
def test_an_ordinary_path_is_shown_whole(path):
    assert public_url(f"rtsp://camera/{path}") == f"rtsp://camera/{path}"


def test_random_tokens_are_not_shown():
    dice = random.Random(0)
    for letters in (string.ascii_letters + string.digits, "0123456789abcdef", string.ascii_lowercase + string.digits):
        assert all(public_url(f"rtsp://a/{''.join(dice.choices(letters, k=24))}") == "rtsp://a/..." for _ in range(200))
