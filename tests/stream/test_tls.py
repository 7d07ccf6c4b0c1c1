"""A camera's certificate, against a real server."""

import functools
import http.server
import json
import socket
import ssl
import subprocess
import threading
from contextlib import ExitStack, closing, contextmanager

import pytest

from edge import UserError
from edge.config import Source
from edge.config.flags import configure
from edge.sources import address
from edge.stream.opening import open_sources
from edge.stream.runner import Runner
from targets.cameras import CameraError
from tests.certificates import certificate
from tests.stream.rigs import RED_SQUARE, RtspServer, wait_for, write_video

KINDS = {"rtsps": "rtspsAddress", "rtmps": "rtmpsAddress", "https": "hlsAddress"}


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    """Its folder, and its URL for each scheme. Its certificate names only the address 127.0.0.1."""
    folder = tmp_path_factory.mktemp("tls")
    server = RtspServer(folder, "hunter2")
    if not server.program:
        pytest.skip("needs mediamtx, which .ci/run installs")
    for name in ("camera", "other"):
        certificate(folder / f"{name}.pem")
    settings = json.loads((folder / "mediamtx.yml").read_text())
    with ExitStack() as stack:
        for key in KINDS.values():
            settings[key] = f"127.0.0.1:{stack.enter_context(socket.create_server(('127.0.0.1', 0))).getsockname()[1]}"
    settings |= {"rtspEncryption": "optional", "rtmp": True, "rtmpEncryption": "strict"}
    settings |= {"hls": True, "hlsEncryption": True, "hlsAlwaysRemux": True, "hlsVariant": "mpegts"}
    settings["hlsSegmentDuration"] = "200ms"
    for kind in ("rtsp", "rtmp", "hls"):
        settings |= {f"{kind}ServerCert": "camera.pem", f"{kind}ServerKey": "camera.key"}
    (folder / "mediamtx.yml").write_text(json.dumps(settings))
    server.start()
    urls = {
        "rtsps": f"rtsps://admin:hunter2@{settings['rtspsAddress']}/door",
        "rtmps": f"rtmps://{settings['rtmpsAddress']}/door?user=admin&pass=hunter2",
        "https": f"https://admin:hunter2@{settings['hlsAddress']}/door/index.m3u8",
    }
    try:
        wait_for(lambda: outcome(urls["rtsps"], verify_tls=False) == "a frame")
        yield folder, urls
    finally:
        server.stop()


def outcome(url, **settings):
    (source,) = open_sources([Source(source=url, **settings)], ())
    try:
        with closing(source.connect()) as pictures:
            assert next(pictures)[1].size == (256, 192)
    except CameraError as error:
        return str(error)
    return "a frame"


@pytest.mark.parametrize("kind", KINDS)
def test_an_unknown_certificate_or_a_wrong_name_is_refused(camera, kind):
    folder, url = camera[0], camera[1][kind]
    for problem in (outcome(url), outcome(url, ca_file=folder / "other.pem")):
        assert all(word in problem for word in ("certificate", "ca_file", "--ca-file", "verify_tls", "--no-verify-tls"))
        assert "hunter2" not in problem
    assert "mismatch" in outcome(url.replace("127.0.0.1", "localhost"), ca_file=folder / "camera.pem")


@pytest.mark.parametrize("kind", KINDS)
def test_its_authority_or_the_opt_out_lets_it_play(camera, kind):
    folder, url = camera[0], camera[1][kind]
    wait_for(lambda: outcome(url, ca_file=folder / "camera.pem") == "a frame")
    wait_for(lambda: outcome(url, verify_tls=False) == "a frame")


@contextmanager
def https(folder, pem):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(pem, pem.with_suffix(".key"))
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_files_and_each_segment_of_a_playlist_are_verified(camera, model, tmp_path):
    pem = camera[0] / "camera.pem"
    write_video(tmp_path / "a.ts", [RED_SQUARE] * 30)
    write_video(tmp_path / "a.mp4", [RED_SQUARE] * 3, movflags="faststart")
    with https(tmp_path, pem) as trusted, https(tmp_path, pem.with_stem("other")) as unknown:
        assert len(list(Runner(Source(source=f"{trusted}/a.mp4", ca_file=pem), model=model))) == 3
        assert "certificate" in outcome(f"{unknown}/a.mp4", ca_file=pem)
        for server, expected in ((trusted, "a frame"), (unknown, "certificate of its segments is not trusted")):
            (tmp_path / "a.m3u8").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:1\n" + f"#EXTINF:1,\n{server}/a.ts\n" * 3)
            assert expected in outcome(f"{trusted}/a.m3u8", ca_file=pem)


def test_an_encrypted_playlist_plays(camera, tmp_path):
    pem, key, iv = camera[0] / "camera.pem", bytes(range(16)), "ab" * 16
    write_video(tmp_path / "plain.ts", [RED_SQUARE] * 30)
    cipher = "openssl", "aes-128-cbc", "-K", key.hex(), "-iv", iv, "-in", "plain.ts", "-out", "a.ts"
    subprocess.run(cipher, cwd=tmp_path, check=True)
    (tmp_path / "a.key").write_bytes(key)
    header = f'#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-KEY:METHOD=AES-128,URI="a.key",IV=0x{iv}\n'
    (tmp_path / "a.m3u8").write_text(f"{header}#EXTINF:1,\na.ts\n#EXT-X-ENDLIST\n")
    with https(tmp_path, pem) as server, address.Address(f"{server}/a.m3u8", pem).open((10, 10)) as container:
        assert len(list(container.decode(video=0))) == 30


def test_the_settings_and_their_mistakes(tmp_path, monkeypatch):
    path = tmp_path / "run.toml"
    path.write_text('version = 1\n[[sources]]\nsource = "rtsps://127.0.0.1:1/a"\nca_file = "ca.pem"')

    def source(*flags):
        return configure(["--config", str(path), *flags]).sources[0]

    assert source().ca_file == tmp_path / "ca.pem"
    assert source("--ca-file", "b.pem").ca_file.name == "b.pem"
    assert (source("--no-verify-tls").verify_tls, source("--no-verify-tls").ca_file) == (False, None)
    with pytest.raises(UserError, match="cannot load ca_file"):
        open_sources([source()], ())
    monkeypatch.setattr(address, "_VERIFIES_RTSPS", False)
    with pytest.raises(UserError, match="cannot verify"):
        open_sources([source()], ())
