"""One board's life under a real systemd. The tests build on each other, in order, since an install takes seconds."""

import json
import shlex
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import cv2
import pytest

from edge.deploy.archive import write_archive
from edge.detection.bundle import read_bundle, write_bundle
from edge.detection.selftest_record import SELFTEST_FILES
from targets.installer.systemd import unit_text
from tests.certificates import certificate
from tests.deploy.board import PYTHON, SITE, booted
from tests.stream.rigs import RED_SQUARE, ROOT, wait_for
from tests.toy import toy_bundle, toy_network

CURRENT = "/opt/edge-yolo/current"
PASSWORD = 's3cret $pw` \\ "#%i'
CONFIG = """version = 1
jsonl = "results.jsonl"
[[sources]]
name = "door"
source = "http://admin:${CAMERA_PASSWORD}@ADDRESS"
"""
CAMERA = """
import cv2, sys
from benchmarks.mjpeg_server import MjpegServer
server = MjpegServer(cv2.imread(sys.argv[1]), fps=20)
print(server.url, flush=True)
for _ in sys.stdin:
    server.start()
"""
SANDBOX_PROBE = """
import errno, os, socket
socket.socket(socket.AF_UNIX).connect("/tmp/argus_socket")
assert os.getuid() != 0
for path, expected in (("/dev/video0", errno.ENXIO), ("/opt/edge-yolo/current/bundle/manifest.json", errno.EROFS)):
    try:
        raise SystemExit(open(path, "w"))
    except OSError as error:
        assert error.errno == expected, error
"""


@contextmanager
def network_camera(board, picture):
    """A camera in the board's network, which refuses connections until it is plugged in."""
    command = [*board.enter_network, sys.executable, "-c", CAMERA, picture]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        address = process.stdout.readline().decode().strip().removeprefix("http://")
        yield SimpleNamespace(config=CONFIG.replace("ADDRESS", address), plug_in=lambda: process.stdin.write(b"\n"))


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rig")
    cv2.imwrite(picture := str(folder / "scene.png"), RED_SQUARE)
    with booted(folder) as board, network_camera(board, picture) as camera, network_camera(board, picture) as late:
        shutil.copy(Path(__file__).with_name("saboteur.py"), board.path(SITE))
        board.path(f"{SITE}/saboteur.pth").write_text("import saboteur\n")
        board.run("mkdir /etc/edge-yolo; umask 077; echo OWN=kept >/etc/edge-yolo/secrets.env")
        board.config, board.late_camera = camera.config, late
        camera.plug_in()
        yield board


@pytest.fixture
def install(board, tmp_path):
    def run_installer(bundle, config=None, settle=0.2, password=None):
        (secrets := tmp_path / "secrets.env").write_text(f"CAMERA_PASSWORD='{password}'")
        (tmp_path / "config.toml").write_text(config or "")
        write_archive(
            read_bundle(bundle), config and tmp_path / "config.toml", tmp_path / "new.tar.gz", password and secrets
        )
        shutil.copy(tmp_path / "new.tar.gz", board.path("/root"))
        unpack = "umask 077; cd $(mktemp -dp /root); tar xf ../new.tar.gz"
        return board.run(f"{unpack}; {PYTHON} */install.py --settle {settle}", check=False)

    return run_installer


def assert_detects(board, name="results.jsonl"):
    path = board.path(f"/var/lib/edge-yolo/{name}")
    seen = path.read_text().count("\n") if path.exists() else 0
    lines = wait_for(lambda: path.exists() and path.read_text().split("\n")[seen:-1])
    assert [found["label"] for found in json.loads(lines[-1])["detections"]] == ["red"]


def snapshot(board):
    return board.run(
        f"readlink {CURRENT}; ls /opt/edge-yolo/releases; cat /etc/edge-yolo/*.toml /etc/edge-yolo/*.env"
    ).stdout


def target_of(board):
    return json.loads(board.run(f"cat {CURRENT}/bundle/manifest.json").stdout)["target"]


@pytest.mark.parametrize("own", ["# the board's own", None])
def test_a_failed_first_install_takes_its_configuration_back(board, install, bundles, own):
    path = board.path("/etc/edge-yolo/config.toml")
    path.write_text(own) if own else path.unlink(missing_ok=True)
    done = install(bundles("onnx"), board.config)  # which lacks its password
    assert done.returncode == 2 and "no service was left" in done.stderr
    assert (path.read_text() if path.exists() else None) == own


def test_install_starts_the_service(board, install, bundles):
    done = install(bundles("onnx"), board.config, password=PASSWORD)
    assert done.returncode == 0, done.stderr
    variables = board.run(f"cat /proc/{board.show('MainPID')}/environ").stdout.split("\0")
    assert {"OWN=kept", f"CAMERA_PASSWORD={PASSWORD}"} < set(variables)
    assert board.show("ActiveState") == "active"
    board.run("test -e /etc/systemd/system/multi-user.target.wants/edge-yolo.service")
    assert_detects(board)
    wait_for(lambda: "door: 1 objects" in board.show("StatusText"))
    events = f"cd /; {CURRENT}/venv/bin/python -m edge.history /var/lib/edge-yolo/history --events"
    wait_for(lambda: "red    enter" in board.run(events).stdout)
    # A twin of the service, whose camera stays away while the next tests run.
    board.path("/etc/late.toml").write_text(board.late_camera.config.replace("results", "late"))
    board.run(f"cp -a {CURRENT}/ /opt/late")
    rename = f"s|{CURRENT}|/opt/late|g; s|edge-yolo/config.toml|late.toml|; s|^WatchdogSec=.*|WatchdogSec=10|"
    rename += "; /EDGE_YOLO_HISTORY/d"
    board.run('sed "$0" /run/units/edge-yolo.service >/run/units/late.service; systemctl start late', rename)
    board.late_since = time.monotonic()


def test_the_boards_libraries_are_used_and_not_shadowed(board):
    installed = board.run(f"ls {CURRENT}/venv/lib/*/site-packages").stdout.split()
    assert {name.partition("-")[0] for name in installed} == {
        "calibration",
        "converters",
        "edge",
        "edge_yolo",
        "targets",
    }
    maps = board.run(f"cat /proc/{board.show('MainPID')}/maps").stdout
    assert "/run/libraries/numpy/" in maps and "/run/libraries/cv2/" in maps


@pytest.mark.parametrize("target", ["rpi", "jetson"])
def test_the_unit_is_valid_and_hardened(board, target):
    board.path("/run/checked.service").write_text(unit_text("service", Path(CURRENT), target == "jetson"))
    board.run("systemd-analyze security --offline=true --threshold=30 /run/checked.service")
    assert board.run("systemd-analyze verify --recursive-errors=no /run/checked.service").stderr == ""


def test_the_jetson_sandbox_reaches_cameras_and_cannot_write_the_bundle(board):
    board.path("/run/probe.py").write_text(SANDBOX_PROBE)
    listen = "import os, socket; os.umask(0); s = socket.socket(1); s.bind('/tmp/argus_socket'); s.listen(); s.accept()"
    board.start_unit("argus", f'{PYTHON} -S -c "{listen}"')
    wait_for(board.path("/tmp/argus_socket").exists)
    unit = unit_text("selftest", Path(CURRENT), True).replace("-m edge.selftest", "/run/probe.py")
    board.path("/run/units/probe.service").write_text(unit)
    board.run("systemctl start probe || { journalctl -u probe; false; }")


def test_the_watchdog_restarts_a_hung_runtime(board):
    board.run("mkdir /run/units/edge-yolo.service.d")
    board.path("/run/units/edge-yolo.service.d/quick.conf").write_text("[Service]\nWatchdogSec=2\nRestartSec=0.5\n")
    board.run("systemctl daemon-reload; systemctl restart edge-yolo; touch /run/hang")
    wait_for(lambda: "Watchdog timeout" in board.journal() or "unreliable_infer" in board.journal())
    board.run("rm -r /run/hang /run/units/edge-yolo.service.d; systemctl daemon-reload")
    wait_for(lambda: board.show("NRestarts") != "0" and board.show("ActiveState") == "active")
    assert_detects(board)
    assert "in unreliable_infer" in board.journal()  # the stack shows where it hung


def test_stop_is_clean_and_a_configuration_error_is_not_retried(board):
    board.run("systemctl stop edge-yolo")
    assert (board.show("Result"), board.show("ExecMainStatus")) == ("success", "0")
    board.run("sed -i '1a conf = 7' /etc/edge-yolo/config.toml; ! systemctl start edge-yolo")
    assert (board.show("SubState"), board.show("ExecMainStatus")) == ("failed", "2")
    doctor = board.run("edge-yolo doctor", check=False)
    assert doctor.returncode == 1 and "configuration error" in doctor.stdout and "passes its self-test" in doctor.stdout
    board.run("sed -i 's/conf = 7/conf = 0.3/' /etc/edge-yolo/config.toml; systemctl start edge-yolo")


def test_an_update_keeps_the_boards_configuration(board, install, bundles):
    done = install(bundles("intel"))
    assert done.returncode == 0, done.stderr
    assert target_of(board) == "intel" and "conf = 0.3" in snapshot(board)
    assert "libopenvino" in board.run(f"cat /proc/{board.show('MainPID')}/maps").stdout
    assert_detects(board)


def test_a_wrong_model_never_touches_the_running_service(board, install, bundles, tmp_path):
    network = toy_network()
    network.conv("colour").conv.weight[:] = network.conv("colour").conv.weight.flip(1)
    wrong = toy_bundle(tmp_path / "wrong", network=network)
    for name in SELFTEST_FILES:
        shutil.copy(bundles("onnx") / name, wrong)
    write_bundle(read_bundle(wrong), SELFTEST_FILES)
    before = snapshot(board), board.show("MainPID")
    done = install(wrong)
    assert done.returncode == 2 and "deviates by" in done.stderr
    assert (snapshot(board), board.show("MainPID")) == before


@pytest.mark.parametrize(("line", "reason"), [('web.token = "${UNSET}"', "has no value"), ("# crash", "")])
def test_a_release_that_does_not_stay_up_is_rolled_back(board, install, bundles, line, reason):
    before = snapshot(board)
    done = install(bundles("onnx"), f"{line}\n{board.config}", settle=60, password="mistyped")
    assert done.returncode == 2 and reason in done.stderr and "rolled back" in done.stderr
    assert snapshot(board) == before
    assert_detects(board)


def test_a_lost_connection_during_a_switch_takes_it_back(board):
    before, first_run = snapshot(board), board.show("InvocationID")
    with ThreadPoolExecutor() as pool:
        switch = pool.submit(board.run, f"exec {PYTHON} {CURRENT}/install.py rollback --settle 99", check=False)
        wait_for(lambda: board.show("InvocationID") != first_run and board.show("ActiveState") == "active")
        assert "another installer" in board.run(f"{PYTHON} {CURRENT}/install.py uninstall", check=False).stderr
        board.run(f"kill -HUP $(pgrep -f '^{PYTHON} {CURRENT}/install.py')")
    assert "interrupted" in switch.result().stderr
    assert snapshot(board) == before
    assert_detects(board)


def test_rollback_by_hand(board):
    board.run(f"{PYTHON} {CURRENT}/install.py rollback --settle 0")
    assert target_of(board) == "onnx"
    assert_detects(board)


@pytest.mark.skipif(not all(map(shutil.which, ("/usr/sbin/sshd", "ssh", "ssh-keygen", "ss"))), reason="needs OpenSSH")
def test_deploy_over_ssh(board, bundles, tmp_path):
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name], check=True)
    board.run("mkdir /run/sshd /run/bin; useradd -d / -p '*' pi")
    board.path("/run/bin/sudo").write_text('#!/bin/sh\necho "pi may not run $*" >&2; exit 1')
    board.path("/run/bin/sudo").chmod(0o755)
    shutil.copy(tmp_path / "host", board.path("/run"))
    shutil.copy(tmp_path / "user.pub", board.path("/run"))
    (tmp_path / "known").write_text("127.0.0.1 " + (tmp_path / "host.pub").read_text())
    settings = "-o ListenAddress=127.0.0.1 -o AuthorizedKeysFile=/run/user.pub -o PasswordAuthentication=no"
    settings += " -o SetEnv=PATH=/run/bin:/usr/bin:/usr/sbin"
    board.start_unit("test-sshd", f"/usr/sbin/sshd -D -e -f /dev/null -h /run/host {settings}")
    wait_for(lambda: ":22 " in board.run("ss -ltn").stdout)
    ssh = ["ssh", "-F", "none", "-i", f"{tmp_path}/user", "-o", f"UserKnownHostsFile={tmp_path}/known"]
    ssh += ["-o", "BatchMode=yes", "-o", "IdentityAgent=none"]
    deploy = [*board.enter_network, sys.executable, "-m", "edge.deploy", "--model", bundles("rpi"), "--settle", "0"]
    deploy += ["--out", tmp_path / "it's a file.tgz", "--ssh", shlex.join(ssh), "--host"]

    for user, message in (("stranger", "check that ssh can log in"), ("pi", "pi may not run /usr/bin/python3 /tmp/")):
        refused = subprocess.run([*deploy, f"{user}@127.0.0.1"], capture_output=True, text=True, timeout=60)
        assert refused.returncode == 2 and message in refused.stderr
    subprocess.run([*deploy, "root@127.0.0.1"], check=True, timeout=180)
    assert target_of(board) == "rpi"
    assert_detects(board)
    assert len(list(board.path("/opt/edge-yolo/releases").iterdir())) == 2
    assert not list(board.path("/tmp").glob("tmp.*"))


def test_a_camera_that_appears_30_seconds_late_is_picked_up(board):
    time.sleep(max(0, board.late_since + 30 - time.monotonic()))
    assert "unhealthy: door is down" in board.run("systemctl show -p StatusText late").stdout
    board.late_camera.plug_in()
    assert_detects(board, "late.jsonl")
    assert board.run("systemctl show -p NRestarts late; systemctl stop late").stdout == "NRestarts=0\n"
    board.run("rm -r /opt/late")


def test_the_password_stays_in_the_secrets_file(board):
    assert PASSWORD not in board.run("journalctl; systemctl show edge-yolo").stdout
    assert board.run('grep -rqF -- "$0" /var/lib/edge-yolo', PASSWORD, check=False).returncode == 1
    assert board.run("stat -c %a /etc/edge-yolo/config.toml /etc/edge-yolo/secrets.env").stdout == "640\n600\n"


def test_the_service_reads_the_authority_that_was_packed(board, install, bundles, tmp_path):
    certificate(tmp_path / "cert.pem")
    done = install(
        bundles("onnx"), board.config + '[mqtt]\nhost = "127.0.0.1"\ncert_file = "cert.pem"\nkey_file = "cert.key"'
    )
    assert done.returncode == 0, done.stderr
    assert board.run("stat -c %a /etc/edge-yolo/certificates/*").stdout == "640\n640\n"


def test_uninstall_keeps_the_users_files_unless_purged(board):
    def remains():
        return board.run(
            "find /usr/local/bin /opt /etc /var/lib /var/cache -maxdepth 4 -name 'edge-yolo*' -prune"
        ).stdout.split()

    board.run(f"cp -a {CURRENT}/ /root/kept; {PYTHON} {CURRENT}/install.py uninstall")
    assert remains() == ["/etc/edge-yolo", "/var/lib/edge-yolo"]
    assert board.show("LoadState") == "not-found"
    board.run(f"! pgrep -u edge-yolo && {PYTHON} /root/kept/install.py uninstall --purge && ! id edge-yolo")
    assert remains() == []
