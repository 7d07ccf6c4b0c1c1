"""What the page shows, in each state."""

import re
import threading
from contextlib import ExitStack
from itertools import cycle

import cv2
from playwright.sync_api import expect

from edge.act.settings import Line, Web, Zone
from edge.config import Source
from edge.detection.detector import Detector
from edge.stream import monitor
from edge.stream.runner import Runner
from tests.act.browsing import HOSTILE, needs_chromium, on_both, press
from tests.act.rigs import ALL_THREE, EMPTY, MIDDLE, running, save, wait_for_more, write_crossing
from tests.stream.rigs import consuming, wait_for
from tests.toy import scene

pytestmark = needs_chromium


def expect_state(pages, state, reason):
    for page in pages:
        expect(page.locator(".state").first).to_have_text(state)
        expect(page.locator(".reason").first).to_contain_text(reason)


def test_each_source_shows_its_picture_and_counts_or_that_it_is_down(browser, model, mjpeg):
    camera, portrait = mjpeg(ALL_THREE, fps=10).start(), mjpeg(scene(128, 256, [("blue", 1, 1)]), fps=5).start()
    sources = Source(source=camera.url, name=HOSTILE), Source(source=portrait.url, name="yard")
    settings = {"model": model, "web": Web(port=0), "zones": [Zone("<i>all</i>")], "lines": [Line("gate", MIDDLE)]}
    with running(*sources, **settings) as (runner, _), on_both(browser, runner.url) as pages:
        for page in pages:
            card, other = page.locator(".source").first, page.locator(".source").last
            expect(card.locator("h2")).to_have_text(HOSTILE)
            expect(card.locator("table.zone .total td")).to_have_text(["3", "3", "0"])
            expect(card.locator("table.zone")).to_contain_text("<i>all</i>insideenteredexited")
            expect(card.locator("table.line")).to_contain_text("gate→ rightward← leftward")
            expect(card.locator(".shape .tag")).to_have_text(["<i>all</i>", "gate"])
            expect(card.locator(".boxes")).to_contain_text("<b>x</b>")
            expect(card.locator(".figures")).to_contain_text(" fps")
            expect(card.locator("img")).not_to_have_attribute("src", card.locator("img").get_attribute("src"))
            assert card.locator(".shape .tag").first.bounding_box()["height"] >= 16
            other.scroll_into_view_if_needed()
            expect(other.locator("img")).to_have_js_property("naturalHeight", 256)
            assert other.locator(".view").bounding_box()["height"] < 0.8 * page.viewport_size["height"]
        left, right = (each.bounding_box() for each in pages[0].locator(".source").all())
        assert left["y"] == right["y"] and left["width"] + right["width"] > 0.9 * pages[0].viewport_size["width"]
        expect_state(pages, "up", "")

        camera.close()
        expect_state(pages, "down", ".")
        for page in pages:
            card = page.locator(".source").first
            expect(card.locator(".row")).to_have_text("In viewunknown")
            expect(card.locator("table.zone .total td")).to_have_text(["?", "3", "0"])
            expect(card.locator(".figures")).to_be_hidden()
            expect(page.locator(".state").last).to_have_text("up")


def test_no_badge_is_green_while_the_model_loads_or_is_stuck_or_the_runner_is_gone(browser, model, mjpeg, monkeypatch):
    working, detect = threading.Event(), Detector.detect
    monkeypatch.setattr(Detector, "detect", lambda *arguments: working.wait(60) and detect(*arguments))
    runner = Runner(mjpeg(fps=10).start().url, model=model, web=Web(port=0), workers=1, threads=1)
    with consuming(runner), on_both(browser, wait_for(lambda: runner.url)) as pages:
        expect_state(pages, "loading", "The model is loading")
        working.set()
        expect_state(pages, "up", "")
        working.clear()
        monkeypatch.setattr(monitor, "STALLED_SECONDS", 60)
        expect_state(pages, "waiting", "No result for")
        monkeypatch.setattr(monitor, "STALLED_SECONDS", 2)
        expect_state(pages, "stalled", "No result for")
        monkeypatch.setattr(monitor, "_STUCK_SECONDS", 2)
        expect_state(pages, "stuck", "The model has not answered")
        monkeypatch.undo()
        working.set()
        runner.stop()
        expect_state(pages, "unknown", "does not answer")
        expect(pages[1].get_by_role("status")).to_contain_text("These pictures and counts are from")


def test_the_end_of_a_recording_is_no_crash(browser, model, tmp_path):
    settings = {"model": model, "web": Web(port=0), "lines": [Line("gate", MIDDLE)], "pace": False}
    with Runner(write_crossing(tmp_path / "v.mp4"), **settings) as runner:
        next(iter(runner))
        with on_both(browser, runner.url) as pages:
            press(pages[0], "Set up")
            with pages[0].expect_response("**/status?editing"):
                pass
            with consuming(runner):
                expect_state(pages, "ended", "The recording has ended")
                press(pages[0], "Close")  # the runner has waited for this
                for page in pages:
                    expect(page.get_by_role("status")).to_contain_text("the runner has finished")
                    expect(page.locator(".state")).to_have_text("ended")
                    expect(page.locator(".total td")).to_have_text(["1", "1"])


def test_one_image_stays_to_be_looked_at_behind_the_token(browser, model, tmp_path):
    cv2.imwrite(str(image := tmp_path / "one.png"), ALL_THREE)
    token, lines = "0123456789abcdef", tmp_path / "out.jsonl"
    with running(image, model=model, web=Web(port=0, token=token), jsonl=lines) as (runner, _):
        assert token not in runner.link
        with on_both(browser, runner.url) as pages:
            for page in pages:
                for given, notice in (("wrong", "That token is wrong."), (token, "")):
                    page.locator("#login input").fill(given)
                    press(page, "Open")
                    expect(page.locator("#notice")).to_have_text(notice)
                expect(page.locator(".box")).to_have_count(3)
            expect_state(pages, "ended", "")
        assert lines.read_text().count("\n") == 1


def test_a_switch_shows_the_regions_and_a_saved_mask_is_not_looked_at(browser, model, mjpeg, tmp_path):
    def blink():
        while not done.wait(0.1):
            camera.show(next(scenes))

    scenes = cycle(scene(256, 192, [("red", 1, 1)] * shown) for shown in (0, 0, 1, 1))
    camera, done = mjpeg(EMPTY, fps=10).start(), threading.Event()
    threading.Thread(target=blink, daemon=True).start()
    settings = {"model": model, "web": Web(port=0), "state": tmp_path, "skip_still": True, "still_interval": 3600}
    with ExitStack() as stack, running(camera.url, **settings) as (runner, results):
        stack.callback(done.set)
        with on_both(browser, runner.url) as pages:
            for page in pages:
                expect(page.locator(".figures")).to_contain_text(re.compile(r"Pixels looked at\d\d?%"))
                assert page.locator(".region").count() == 0
                page.get_by_role("switch").check()
                page.wait_for_selector(".region")
        save(runner, [{"kind": "mask", "points": [[0, 0], [0.7, 0], [0.7, 1], [0, 1]]}])
        wait_for(lambda: all(result.frame.reused for result in results[-10:]))


def test_a_page_of_another_origin_gets_no_picture(browser, model, mjpeg):
    load = """url => new Promise(done =>
        Object.assign(new Image(), {src: url, onload: () => done(true), onerror: () => done(false)}))"""
    settings = {"model": model, "web": Web(port=0)}
    with running(mjpeg().start().url, **settings) as (runner, results), browser.new_page() as page:
        wait_for_more(results, 1)
        for origin, may in ((runner.url, True), (runner.url.replace("127.0.0.1", "localhost"), False)):
            page.goto(f"{origin}/health")
            assert page.evaluate(load, f"{runner.url}/picture/0") == may
