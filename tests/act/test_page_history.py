"""The history on the page. Screenshots are left in each test's temporary folder."""

import json
from contextlib import closing

import pytest
from playwright.sync_api import expect

from edge.act.events import Event
from edge.act.settings import Web, Zone
from edge.config import Source
from edge.config.choices import Clips
from edge.outputs.history.clock import tick
from edge.outputs.history.database import FILE_NAME
from edge.outputs.history.queries import History
from edge.outputs.history.store import Entry, Span, Store
from tests.act.browsing import HOSTILE, needs_chromium, on_both, press
from tests.act.rigs import ALL_THREE, get, running, save
from tests.stream.rigs import wait_for

TOKEN = "0123456789abcdef"


@pytest.fixture
def start(model, mjpeg, tmp_path):
    """Another camera watched its gate from seven to four hours ago, and saw fifteen cars."""
    now, crossing = tick(), Event("lane", 0, 0, "cross", "gate", 1, 0, "car", 0.9, (0, 0, 1, 1), "left")
    watched = Span(("lane", "gate"), ("right", "left"), now - 7 * 3600, now - 4 * 3600)
    with closing(Store(tmp_path / FILE_NAME, None)) as store:
        totals = {("lane", "gate", "car", "leftward"): 15}
        store.save([Entry(crossing, now - 5.5 * 3600)] * 15, {watched: watched.last}, totals, 0)
    source = Source(source=mjpeg(ALL_THREE, fps=10).start().url, name="yard")
    return lambda **settings: running(source, model=model, history=tmp_path, state=tmp_path, **settings)


@needs_chromium
def test_events_have_pictures_clips_and_filters_and_counts_have_charts(browser, start, tmp_path):
    settings = {"web": Web(port=0, token=TOKEN), "zones": [Zone(HOSTILE)], "clips": Clips(before=0.5, after=0.5)}
    with start(**settings) as (runner, _), on_both(browser, f"{runner.url}/#token={TOKEN}") as pages:
        for number, page in enumerate(pages):
            events, charts = page.locator(".event"), page.locator(".chart")
            expect(events.filter(has_text=f"entered {HOSTILE}").locator(".has-clip:visible")).to_have_count(3)
            expect(events.first.locator("img")).to_have_js_property("naturalWidth", 256)
            expect(events.last).to_contain_text("car crossed gate, ← leftward")
            expect(charts.locator(".legend")).to_have_text(["0 → rightward15 ← leftward", "3 entered"])
            expect(charts.first.locator(".bar:not(.unknown)")).to_have_count(4)
            assert charts.first.locator(".bar.unknown").count() >= 19
            expect(page.locator("table.zone")).to_contain_text("since")
            page.screenshot(path=tmp_path / f"history-{number}.png", full_page=True)

            events.first.click()
            expect(page.locator("dialog video")).to_have_js_property("videoWidth", 256)
            expect(page.locator("dialog img")).to_be_visible()
            page.screenshot(path=tmp_path / f"clip-{number}.png")
            page.locator("dialog button").click()

            press(page, "Older")
            expect(events).to_have_count(18 - 12)
            page.get_by_label("Class", exact=True).select_option("blue")
            expect(events.locator(".what")).to_have_text([f"blue entered {HOSTILE}"])
            expect(charts.last.locator(".legend")).to_have_text("1 entered")
            page.get_by_label("Source").select_option("lane")
            expect(events).to_have_count(12)
            page.get_by_label("Source").select_option("")
            page.get_by_label("Place").select_option("gate")
            expect(charts).to_have_count(1)
            charts.get_by_title(": 0 → rightward, 0 ← leftward").first.click()
            expect(page.get_by_text("There are no such events.")).to_be_visible()


def test_the_history_follows_saved_places_and_answers_bad_questions(start, tmp_path):
    with start(web=Web(port=0)) as (runner, _):
        save(runner, [{"kind": "zone", "name": "porch", "classes": ["blue"]}])
        (event,) = wait_for(lambda: json.loads(get(runner, "/history/events?place=porch")[1])["events"])
        assert wait_for(lambda: get(runner, f"/history/picture/{event['id']}")[1].startswith(b"\xff\xd8"))
        statuses = {"events?before=x": 400, f"events?since={10**30}": 400, "clip/1": 404, "counts?zone=No/Such": 200}
        assert {path: get(runner, f"/history/{path}")[0] for path in statuses} == statuses
    assert {place.name: place.totals for place in History(tmp_path).places()}["porch"]["blue"]["entered"] == 1


@pytest.mark.parametrize(("web", "status"), [(Web(port=0, token=TOKEN), 401), (Web(port=0, page=False), 404)])
def test_the_history_is_guarded_as_the_page_is(start, web, status):
    with start(web=web) as (runner, _):
        assert {get(runner, f"/history/{path}")[0] for path in ("events", "counts", "places", "picture/16")} == {status}
