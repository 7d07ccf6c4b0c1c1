"""Setting a camera up in a browser. Screenshots are left in each test's temporary folder."""

import numpy as np
import pytest
from playwright.sync_api import expect

from edge.act.settings import Web, Zone
from edge.config import Source
from edge.config.saved import SavedShapes
from tests.act.browsing import HOSTILE, SCREENS, drag, needs_chromium, on_picture, opened, press, tap
from tests.act.rigs import ALL_THREE, running, save

pytestmark = needs_chromium


@pytest.fixture
def runner(model, mjpeg, tmp_path):
    source = Source(source=mjpeg(ALL_THREE, fps=10).start().url, name="yard")
    with running(source, model=model, web=Web(port=0), state=tmp_path) as (runner, _):
        yield runner


def saved(page, tmp_path):
    press(page, "Save")
    expect(page.locator(".outcome")).to_have_text("Saved, and in use.")
    return SavedShapes(tmp_path, "yard").read()


@pytest.mark.parametrize("screen", SCREENS)
def test_shapes_are_drawn_named_moved_and_deleted(browser, runner, screen, tmp_path):
    with opened(browser, screen, runner.link) as page:
        assert page.url == f"{runner.url}/"
        press(page, "Set up", "+ Zone")
        tap(page, (0.5, 0.1), (0.99, 0.1))
        press(page, "+ Line")  # which keeps the unfinished zone
        tap(page, (0.1, 0.8), (0.4, 0.8), (0.3, 0.5))  # and a third tap keeps the line
        page.get_by_label("Which way").select_option("down")
        press(page, "+ Mask")
        tap(page, (0.05, 0.1), (0.35, 0.1), (0.2, 0.5))
        press(page, "zone 1")
        tap(page, (0.99, 0.9), (0.5, 0.9), (0.7, 0.5))
        press(page, "Undo", "Finish", "blue")
        page.get_by_label("Name").fill(HOSTILE)
        for anchor, y in (("bottom", 1 / 3), ("centre", 1 / 4)):
            page.get_by_label("The point that counts").select_option(anchor)
            dots = page.evaluate("[...document.querySelectorAll('.anchor')].map((a) => a.getBoundingClientRect())")
            middles = [(dot["x"] + dot["width"] / 2, dot["y"] + dot["height"] / 2) for dot in dots]
            scrolled = page.evaluate("scrollY")
            x, y = on_picture(page, 6.5 / 8, y)
            np.testing.assert_allclose(middles, [(x, y + page.evaluate("scrollY") - scrolled)], atol=4)
        drag(page, (0.5, 0.9), (0.4, 0.7))
        drag(page, (0.25, 0.8), (0.25, 0.9))
        page.screenshot(path=tmp_path / f"{screen}.png", full_page=True)

        zone, line, mask = saved(page, tmp_path)
        assert (zone.name, zone.classes, zone.anchor, mask.name) == (HOSTILE, ("blue",), "centre", "mask 1")
        assert (line.anchor, line.inward) == ("bottom", "down")
        np.testing.assert_allclose(zone.points, [(0.5, 0.1), (1, 0.1), (1, 0.9), (0.4, 0.7)], atol=0.01)
        np.testing.assert_allclose(line.points, [(0.1, 0.9), (0.4, 0.9)], atol=0.01)
        expect(page.locator("table.zone .total td")).to_have_text(["1", "1", "0"])
        expect(page.locator(".box")).to_have_count(2)

        page.reload()
        expect(page.locator(".shape .tag")).to_have_text([HOSTILE, "line 1 · in ↓", "mask 1"])
        press(page, "Set up", "mask 1", "Delete")
        assert saved(page, tmp_path) == [zone, line]
        expect(page.locator(".box")).to_have_count(3)


@pytest.mark.parametrize("screen", SCREENS)
def test_what_cannot_be_saved_is_explained_and_kept(browser, runner, screen, tmp_path):
    save(runner, [{"kind": "zone", "name": "all"}])
    with opened(browser, screen, runner.url) as page:
        press(page, "Set up", "+ Zone")
        tap(page, (0.2, 0.2), (0.8, 0.8), (0.8, 0.2), (0.2, 0.8))
        press(page, "Save")
        expect(page.locator(".outcome")).to_contain_text("give the token")
        page.get_by_label("Saving needs the token").fill(runner.link)
        press(page, "Unlock")
        expect(page.locator(".editor .fault")).to_contain_text("crosses itself")
        press(page, "Save")
        expect(page.locator(".outcome")).to_contain_text("Not saved")
        page.screenshot(path=tmp_path / f"{screen}.png", full_page=True)
        tap(page, (0.2, 0.8))
        press(page, "Remove corner")
        page.get_by_label("Name").fill("all")
        expect(page.locator(".editor .fault")).to_contain_text("Another zone or line is called 'all'")
        page.get_by_label("Name").fill("porch")

        save(runner, [])
        press(page, "Save")
        expect(page.locator(".outcome")).to_contain_text("changed elsewhere")
        assert saved(page, tmp_path)[0] == Zone("all")
        expect(page.locator(".place")).to_have_text(["all", "porch"])
