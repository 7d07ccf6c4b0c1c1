"""What `edge-yolo deploy` makes of a configuration, its files and its hosts."""

import logging
import os
import tarfile
from pathlib import Path

import pytest

from edge.config import read_config
from edge.config.saved import SavedShapes
from edge.deploy.__main__ import main
from edge.deploy.secrets_file import read_secrets
from targets.errors import UserError
from tests.certificates import certificate

CAMERA = "\n[[sources]]\ncamera = 0\n"
SSH = """#!/bin/sh
case "$*" in
*"-O exit"*) ;;
*away*) exit 255 ;;
*mktemp*) cat >/dev/null; echo in:/tmp/unpacked ;;
*lost*) exit 255 ;;
*broken*) exit 2 ;;
*) echo "$*" >>installed ;;
esac
"""


@pytest.fixture
def deploy(bundles, tmp_path, monkeypatch):
    """Gives the unpacked archive."""
    monkeypatch.chdir(tmp_path)

    def run(text, *arguments):
        Path("door.toml").write_text(f"version = 1\n{text}", "utf-8-sig", newline="\r\n")
        main(["--model", str(bundles("onnx")), "--config", "door.toml", "--out", "out.tgz", *arguments])
        with tarfile.open("out.tgz") as archive:
            archive.extractall(filter="tar")
        return tmp_path / "edge-yolo-onnx"

    return run


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('classes = ["unicorn"]', "no class 'unicorn'"),
        ('runtime = "rpi"', "cannot run on"),
        ('[[zones]]\nname = "a"\nclasses = ["unicorn"]', "no class 'unicorn'"),
        ('[[zones]]\nname = "a"\nsource = "yard"', "names a source that is not there"),
        ('[[zones]]\nname = "a"\n[[zones]]\nname = "a"', "same name"),
        ('jsonl = "a"\nevents = "/var/lib/edge-yolo/a"', "another output"),
        ('[web]\ntoken = "short"', "16 or more"),
        ('[[sources]]\nsource = "ftp://camera.invalid/a"', "not a stream's URL"),
        ('[mqtt]\nhost = "broker.invalid"\nca_file = "door.toml"', "cannot load mqtt.ca_file"),
        ('[mqtt]\nhost = "broker.invalid"\nca_file = "absent.pem"', "cannot pack absent.pem"),
        ('[mqtt]\nhost = "broker.invalid"\nca_file = "/home/pi/absent.pem"', "home folders are hidden"),
        ('jsonl = "/home/pi/a.jsonl"', "cannot write jsonl"),
        ('snapshots = "../pictures"', "cannot write snapshots to /var/lib/pictures"),
        ('save = "/tmp/a.mp4"', "cannot write save"),
        ('[[sources]]\nsource = "clip.mp4"', "clip.mp4 is not packed"),
        ('[[sources]]\nsource = "/home/pi/clip.mp4"', "home folders are hidden"),
        ('history = "/home/pi/history"', "cannot write history"),
        ("history = false\n[clips]", "clips are kept in the history"),
        ('[[webhooks]]\nurl = "hooks.invalid"', "url of webhook 1"),
        ("show = true", "no display"),
        ("[web]\nport = 80", "1024 or more"),
    ],
)
def test_what_the_service_would_refuse_is_refused_here(deploy, text, message):
    with pytest.raises(UserError, match=message):
        deploy(text + CAMERA)
    assert [path.name for path in Path().iterdir()] == ["door.toml"]


def test_what_only_the_board_has_is_no_fault(deploy):
    text = """
        jsonl = "/mnt/results/a.jsonl"
        events = "events/a.jsonl"
        web = {host = "0.0.0.0", token = "${WEB_TOKEN}"}
        mqtt = {host = "broker.invalid", topic = "a/${PLACE}", ca_file = "/etc/on-the-board.pem"}
        sources = [{source = "/srv/clip.mp4"}, {source = "${URL}"}, {source = "https://me:${PW}@camera.invalid/a.mp4"}]
        webhooks = [{url = "${HOOK}", ca_file = "/etc/on-the-board.pem"}]
        zones = [{name = "a", source = "https://camera.invalid/a.mp4", classes = ["red"]}]
    """
    before = dict(os.environ)
    assert (deploy(text, "--writable", "/mnt/results") / "config.toml").read_text() == f"version = 1\n{text}"
    assert dict(os.environ) == before and not Path("events").exists()


def test_certificates_are_packed_wherever_they_lay(deploy, tmp_path):
    certificate(tmp_path / "cert.pem")
    text = f"[mqtt]\nhost = 'b'\nca_file = 'cert.pem'  # ours\ncert_file = \"{tmp_path}/cert.pem\"\n"
    folder = deploy(f'{text}key_file="../{tmp_path.name}/cert.key"\n# ca_file = "door.toml"{CAMERA}')
    mqtt = read_config(folder / "config.toml").mqtt
    packed = [mqtt.ca_file, mqtt.cert_file, mqtt.key_file]
    assert set(packed) == set((folder / "certificates").iterdir()) and not mqtt.key_file.stat().st_mode & 0o077
    assert [path.read_text() for path in packed] == [Path(f"cert.{end}").read_text() for end in ("pem", "pem", "key")]


def test_a_webhooks_authority_is_packed(deploy, tmp_path):
    certificate(tmp_path / "cert.pem")
    folder = deploy(f"[[webhooks]]\nurl = 'https://receiver.invalid'\nca_file = 'cert.pem'{CAMERA}")
    assert read_config(folder / "config.toml").webhooks[0].ca_file.read_text() == Path("cert.pem").read_text()


def test_the_workstations_own_saved_shapes_play_no_part(deploy, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    saved = SavedShapes(tmp_path / "state/edge-yolo", "door").path
    saved.parent.mkdir(parents=True)
    saved.write_text("damaged")
    deploy('web = {}\nsources = [{name = "door", camera = 0}]')
    assert list(saved.parent.iterdir()) == [saved] and saved.read_text() == "damaged"


def test_only_the_secrets_that_are_used_travel_and_they_are_checked(deploy):
    text = '[web]\ntoken = "${TOKEN}"' + CAMERA
    Path(".env").write_text("CLOUD_KEY=private\nTOKEN=short")
    with pytest.raises(UserError, match="16 or more"):
        deploy(text, "--secrets", ".env")
    Path(".env").write_text("CLOUD_KEY=private\nTOKEN=0123456789abcdef")
    assert (deploy(text, "--secrets", ".env") / "secrets.env").read_text() == 'TOKEN="0123456789abcdef"\n'


def test_a_refusal_shows_no_secret_of_a_url(deploy):
    Path(".env").write_text("KEY=hunter2")
    text = 'sources = [{source = "https://camera.invalid/${KEY}"}]\nzones = [{name = "a", source = "yard"}]'
    with pytest.raises(UserError, match="choose from: https") as refusal:
        deploy(text, "--secrets", ".env")
    assert "hunter2" not in str(refusal.value)


def test_secrets_are_read_as_people_save_them(tmp_path):
    lines = ["# cameras", "", "export A = p#ss=word ", "B='it \\ \"is\" #1'  # note", 'C="a\\"b"', "D="]
    (tmp_path / "env").write_text("\n".join(lines), "utf-8-sig", newline="\r\n")
    assert read_secrets(tmp_path / "env") == {"A": "p#ss=word", "B": 'it \\ "is" #1', "C": 'a"b', "D": ""}


@pytest.mark.parametrize("text", ["hunter2", "A=hunter2 # or not", "A='hunter2", "A=hunter2\nA=b", "A=hunter2\\", ""])
def test_an_unclear_secret_is_refused_and_not_shown(tmp_path, text):
    (tmp_path / "env").write_text(text)
    with pytest.raises(UserError) as refusal:
        read_secrets(tmp_path / "env")
    assert "hunter2" not in str(refusal.value).replace(str(tmp_path), "")


@pytest.mark.parametrize(
    ("second", "standing"), [("broken", "failed, and keeps"), ("away", "not touched, as"), ("lost", "unknown")]
)
def test_hosts_go_in_turn_until_one_fails(deploy, caplog, second, standing):
    caplog.set_level(logging.INFO)
    Path("ssh").write_text(SSH)
    with pytest.raises(UserError, match=f"pi@{second}"):
        deploy(CAMERA, "--ssh", "sh ssh", "--host", f"pi@first, pi@{second}", "pi@third")
    first, middle, third = caplog.messages[-3:]
    assert (first, third) == ("pi@first: runs the new release", "pi@third: not touched")
    assert middle.startswith(f"pi@{second}: {standing}") and Path("installed").read_text().count("\n") == 1


def test_several_hosts_cannot_share_one_topic(deploy):
    with pytest.raises(UserError, match="HOSTNAME"):
        deploy("[mqtt]\nhost = 'b'\ntopic = 'cam'" + CAMERA, "--ssh", "false", "--host", "one", "two")


def test_clips_and_webhooks_are_packed_with_the_services_own_history(deploy, tmp_path):
    certificate(tmp_path / "cert.pem")
    unpacked = deploy('[clips]\n[[webhooks]]\nurl = "${HOOK}"\nca_file = "cert.pem"' + CAMERA)
    (hook,) = read_config(unpacked / "config.toml").webhooks
    assert hook.ca_file.read_bytes() == (tmp_path / "cert.pem").read_bytes()
