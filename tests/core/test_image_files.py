import io
import struct

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from edge import UserError
from edge.detection import images
from edge.detection.image_headers import stored_size
from edge.detection.images import as_bgr, list_images, read_image
from tests.data.exports import write, write_image

RAMP = np.tile(np.arange(256, dtype=np.uint8), (40, 1))
FORMS = [
    *((name, {}) for name in ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF", "PPM", "JPEG2000")),
    ("JPEG", {"progressive": True, "comment": b"\xff\xc0 looks like a frame"}),
    ("TIFF", {"big_tiff": True}),
    ("WEBP", {"lossless": True}),
    ("WEBP", {"icc_profile": b"extended"}),
]


def encoded(form, options):
    Image.fromarray(np.dstack([RAMP] * 3)).save(file := io.BytesIO(), form, **options)
    return file.getvalue()


@pytest.mark.parametrize(("form", "options"), FORMS)
def test_too_many_pixels_are_refused_from_the_header(form, options, tmp_path, monkeypatch):
    (path := tmp_path / "a.jpg").write_bytes(encoded(form, options))
    monkeypatch.setattr(images, "MAX_PIXELS", 10_000)
    monkeypatch.delattr(cv2, "imdecode")
    with pytest.raises(UserError, match="is 256x40, and the limit is"):
        read_image(path)


def test_900_megapixels_are_too_many(tmp_path):
    small = encoded("PNG", {})
    (path := tmp_path / "a.png").write_bytes(small[:16] + struct.pack(">II", 30_000, 30_000) + small[24:])
    with pytest.raises(UserError, match="30000x30000, and the limit is 250 megapixels"):
        read_image(path)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from([encoded(*form) for form in FORMS]), st.integers(0, 200), st.binary(max_size=60))
def test_any_header_gives_a_size_or_none(whole, kept, noise):
    assert len(stored_size(whole[:kept] + noise)) in (0, 2)


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("16.png", RAMP * np.uint16(257)),
        ("12.png", RAMP * np.uint16(16)),
        ("10.png", RAMP * np.uint16(4)),
        ("8.png", RAMP.astype(np.uint16)),
        ("thermal.tiff", RAMP * np.uint16(3) + 29_000),
        ("degrees.tiff", RAMP * np.float32(0.1) - 5),
    ],
)
def test_deep_levels_are_seen_like_8_bit_ones_despite_dead_and_stuck_pixels(name, levels, tmp_path):
    levels = levels.copy()
    levels[0, :2] = 0, 65535
    pixels = read_image(write_image(tmp_path / name, levels))
    assert (pixels[1:] == RAMP[1:, :, None]).all()
    assert levels.dtype == np.float32 or (as_bgr(levels) == pixels).all()


def test_a_flat_16_bit_image_keeps_its_level():
    assert (as_bgr(np.full((9, 9, 4), 114 * 257, np.uint16)) == 114).all()


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.HEIC", b"\0\0\0\x18ftypheic", "HEIC"),
        ("a.jpg", b"\0\0\0\x18ftypmif1", "HEIC"),
        ("a.avif", b"\0\0\0\x1cftypavif", "AVIF"),
        ("a.jxl", b"\xff\x0a", "JPEG XL"),
        ("a.dng", encoded("TIFF", {}), "camera RAW"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_kinds_that_are_not_read_are_listed_and_named(name, content, kind, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=f"in {kind} format, which is not read; convert it to JPEG or PNG"):
        read_image(*list_images(tmp_path))


def test_numbered_files_are_listed_in_order(tmp_path):
    names = ["1.png", "2.png", "10.png", "day2/f9.jfif", "day2/f10.jpg", "day2 b/1.png", "day10/f1.png"]
    for name in names:
        write(tmp_path / name, "")
    assert list_images(tmp_path) == [tmp_path / name for name in names]


def test_links_are_followed_once_and_broken_ones_reported(tmp_path, caplog):
    for name in ("in/day/a.jpg", "elsewhere/b.jpg", "unrelated/c.jpg"):
        write_image(tmp_path / name)
    links = {"a-latest": "day", "day/loop": "..", "up": "..", "more": "../elsewhere", "nas": "gone", "z.jpg": "z.jpg"}
    for link, target in links.items():
        (tmp_path / "in" / link).symlink_to(target)
    found = list_images(tmp_path / "in")
    assert found == [tmp_path / "in" / name for name in ("day/a.jpg", "more/b.jpg", "z.jpg")]
    assert "nas is a link to gone, which is not there" in caplog.text
    with pytest.raises(UserError, match="mend or remove the link"):
        read_image(found[-1])
