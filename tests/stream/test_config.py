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
