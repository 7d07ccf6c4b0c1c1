"""A real Chromium at a desktop's and a phone's size."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
FLAGS = """--disable-gpu --disable-quic --no-first-run
--disable-background-networking --disable-component-update --disable-sync"""
SCREENS = {
    "desktop": {"viewport": {"width": 1440, "height": 900}},
    "phone": {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True},
}
HOSTILE = '<img src=x> "door" \\'
expect.set_options(timeout=30_000)


@contextmanager
def opened(browser, screen, link):
    """The page must raise no error, keep to its policy and its own server, and fit the screen's width."""
    requests, errors = [], []
    with browser.new_page(**SCREENS[screen]) as page:
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(link)
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
        assert page.locator("b, i, h2 *").count() == 0
    assert not errors
    assert all(url.removeprefix("blob:").startswith(link.partition("#")[0]) for url in requests)


@contextmanager
def on_both(browser, link):
    with opened(browser, "desktop", link) as desktop, opened(browser, "phone", link) as phone:
        yield desktop, phone


def on_picture(page, x, y):
    view = page.locator(".view").first
    view.scroll_into_view_if_needed()
    box = view.bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def is_phone(page):
    return page.viewport_size == SCREENS["phone"]["viewport"]


def tap(page, *points):
    for point in points:
        (page.touchscreen.tap if is_phone(page) else page.mouse.click)(*on_picture(page, *point))


def drag(page, start, end):
    start, end = on_picture(page, *start), on_picture(page, *end)
    if is_phone(page):
        session = page.context.new_cdp_session(page)
        for kind, points in (("touchStart", [start]), ("touchMove", [end]), ("touchEnd", [])):
            session.send(
                "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y} for x, y in points]}
            )
    else:
        page.mouse.move(*start)
        page.mouse.down()
        page.mouse.move(*end)
        page.mouse.up()


def press(page, *names):
    for name in names:
        page.get_by_role("button", name=name, exact=True).first.click()
