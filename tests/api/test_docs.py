"""Every Python example in the docs runs as written. Those of one page run in order, as in one program."""

import re
import shutil

import cv2
import pytest

from tests.act.rigs import write_crossing
from tests.stream.rigs import ROOT
from tests.toy import scene, toy_bundle, toy_network

PAGES = {
    page.name: examples
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if (examples := re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE))
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """What the examples name."""
    folder = tmp_path_factory.mktemp("examples")
    toy_bundle(folder / "build" / "rpi", network=toy_network(("person", "car", "dog")))
    write_crossing(folder / "clip.mp4")
    cv2.imwrite(str(folder / "street.jpg"), scene(256, 192, [("red", 1, 1), ("green", 4, 3)]))
    dataset = folder / "path" / "to" / "dataset"
    for kind in ("images", "labels"):
        (dataset / kind).mkdir(parents=True)
    for number in range(6):
        cv2.imwrite(str(dataset / "images" / f"{number}.png"), scene(256, 192, [("red", number, 1)]))
        (dataset / "labels" / f"{number}.txt").write_text(f"0 {(number + 0.5) / 8} 0.25 0.125 0.167\n")
    return folder


@pytest.fixture
def run_page(files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))

    def run(page):
        names = {}
        for example in PAGES[page]:
            exec(compile(example, page, "exec"), names)
        return names

    return run


@pytest.mark.parametrize("page", sorted(set(PAGES) - {"python.md"}))
def test_a_pages_examples_run(run_page, page):
    assert len(run_page(page)) > 1


def test_the_python_page_does_what_it_says(run_page, capsys):
    names = run_page("python.md")
    assert sorted(names["first"].labels) == sorted(names["second"].labels) == ["car", "person"]
    assert names["people"].labels == ["person"]
    assert sorted(event.direction for event in names["crossings"]) == ["left", "right"]
    assert names["tracker"].counts == {"gate": {"left": 0, "right": 1}}
    promised = re.search(r"print\(tracker.counts\)  # (.*)", "".join(PAGES["python.md"]))[1]
    assert promised.replace('"', "'") in capsys.readouterr().out
    assert sorted(names["detections"].tracker_id) == [1, 2]
    assert (names["annotated"] != names["result"].frame.picture.bgr()).any()
