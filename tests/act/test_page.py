"""The page in a real Chromium. Screenshots are left in each test's temporary folder."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from edge.act.settings import Line, Web, Zone
from edge.config import Source, read_config
from tests.act.rigs import ALL_THREE, MIDDLE, running, wait_for_more

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
FLAGS = """--disable-gpu --disable-quic --no-first-run
--disable-background-networking --disable-component-update --disable-sync"""
HOSTILE = '<img src=x> "door" \\'
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS.split())


def drawn_config(card, tmp_path):
    (tmp_path / "edge.toml").write_text("version = 1\n" + card.locator("textarea").input_value())
    return read_config(tmp_path / "edge.toml")


def spot(card, x, y):
    size = card.locator("svg").bounding_box()
    return {"x": x * size["width"], "y": y * size["height"]}


def test_the_page_shows_each_source_and_writes_a_zone(browser, model, mjpeg, tmp_path):
    sources = Source(source=mjpeg(ALL_THREE).start().url, name=HOSTILE), Source(source=mjpeg().url, name="yard")
    places = {"zones": [Zone("<i>all</i>", source=HOSTILE)], "lines": [Line("gate", MIDDLE)]}
    requests, errors = [], []
    with browser.new_page(viewport={"width": 1280, "height": 1000}) as page:
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        with running(*sources, model=model, web=Web(port=0), **places) as (runner, _):
            page.goto(runner.url)
            card, other = page.locator("section").first, page.locator("section").last
            expect(card.locator("h2")).to_have_text(HOSTILE)
            for text in (
                "<i>all</i>3 present, 3 entered, 0 left",
                "<b>x</b>1 present",
                "a/+/#1 present",
                " fps",
                " ms",
            ):
                expect(card).to_contain_text(text)
            expect(other.locator(".state")).to_have_text("down")
            assert page.locator("b, i, h2 *").count() == 0
            expect(card.locator("img")).to_have_js_property("naturalWidth", 256)
            expect(card.locator("img")).not_to_have_attribute("src", card.locator("img").get_attribute("src"))

            card.get_by_text("Draw a zone").click()
            corners = [(0.1, 0.5), (0.9, 0.4), (0.5, 0.99), (0.3, 0.3)]
            for corner in corners:
                card.locator("svg").click(position=spot(card, *corner))
            card.get_by_text("Undo").click()
            card.get_by_label("Name").fill('my "zone"')
            page.screenshot(path=tmp_path / "desktop.png")
            (zone,) = drawn_config(card, tmp_path).zones
            assert (zone.name, zone.source) == ('my "zone"', HOSTILE)
            np.testing.assert_allclose(zone.points, [*corners[:2], (0.5, 1)], atol=0.005)
            assert not errors
        expect(page.get_by_role("status")).to_contain_text("does not answer")
    assert all(url.removeprefix("blob:").startswith(runner.url) for url in requests)


def test_a_phone_gives_the_token_and_draws_a_line(browser, model, mjpeg, tmp_path):
    token, phone = "0123456789abcdef", {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
    settings = {"model": model, "web": Web(port=0, token=token), "track": True}
    with running(mjpeg(ALL_THREE).start().url, **settings) as (runner, _), browser.new_page(**phone) as page:
        page.goto(runner.url)
        page.get_by_label("Token").fill("wrong")
        page.get_by_text("Open").tap()
        expect(page.get_by_role("status")).to_have_text("That token is wrong.")
        page.get_by_label("Token").fill(token)
        page.get_by_text("Open").tap()
        card = page.locator("section")
        expect(card.locator("img")).to_be_visible()
        card.get_by_text("Draw a line").tap()
        for end in ((0.2, 0.8), (0.8, 0.7)):
            card.locator("svg").tap(position=spot(card, *end))
        card.get_by_text("Copy").tap()
        expect(card.locator(".copy")).to_have_text("Copied")
        page.screenshot(path=tmp_path / "phone.png", full_page=True)
        np.testing.assert_allclose(drawn_config(card, tmp_path).lines[0].points, [(0.2, 0.8), (0.8, 0.7)], atol=0.01)
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_page_of_another_origin_gets_no_picture(browser, model, mjpeg):
    load = """url => new Promise(done =>
        Object.assign(new Image(), {src: url, onload: () => done(true), onerror: () => done(false)}))"""
    settings = {"model": model, "web": Web(port=0)}
    with running(mjpeg().start().url, **settings) as (runner, results), browser.new_page() as page:
        wait_for_more(results, 1)
        for origin, may in ((runner.url, True), (runner.url.replace("127.0.0.1", "localhost"), False)):
            page.goto(f"{origin}/health")
            assert page.evaluate(load, f"{runner.url}/picture/0") == may
