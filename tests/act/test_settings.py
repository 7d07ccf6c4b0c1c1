import pytest

from edge.act.settings import Line, Mqtt, Threshold, Web, Zone
from edge.config import Source, read_config
from edge.config.flags import configure
from edge.stream.runner import Runner
from targets.errors import UserError
from tests.act.rigs import MIDDLE
from tests.stream.rigs import ROOT


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[zones]]\npoints = [[0, 0], [1, 0], [1, 1]]", r"zones\[0\].name is missing"),
        ('[zones]\nname = "a"', r"headed \[\[zones\]\]"),
        ('[[zones]]\nname = "a"\npoints = [[0, 0], [640, 0], [640, 480]]', "divide pixels"),
        ('[[zones]]\nname = "a"\npoints = [[0, 0], [nan, 0], [1, 1]]', "from 0 to 1"),
        ('[[zones]]\nname = "a"\npoints = [[0, 0], [0.5, 0.5], [1, 1]]', "no area"),
        ('[[zones]]\nname = "a"\npoints = [0, 0, 1, 0, 1, 1]', "must be a list"),
        ('[[zones]]\nname = "a"\nanchor = "top"', "anchor"),
        ("[[masks]]\npoints = []", "no area"),
        ('[[lines]]\nname = "a"', "two different points"),
        ('[[lines]]\nname = "a"\npoints = [[0, 0.5], [1, 0.5]]\ninward = "left"', "'down', 'up'"),
        ("[[thresholds]]\nmin_area = 400", "share of the picture"),
        ('[mqtt]\nhost = "mqtt://me:hunter2@broker"', "bare name"),
        ('[mqtt]\nhost = "broker"\ntopic = "a/#"', "not a topic"),
        ('[mqtt]\nhost = "broker"\npassword = "hunter2"', "needs a username"),
        ('mqtt = "broker"', r"headed \[mqtt\]"),
        ('[web]\nhost = "0.0.0.0"', "needs a token"),
        ('[web]\nhost = ""', "needs a token"),
        ("disk_mb = 0", "disk_mb"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (tmp_path / "edge.toml").write_text(f"version = 1\n{text}\n")
    with pytest.raises(UserError, match=message) as caught:
        read_config(tmp_path / "edge.toml")
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"zones": [Zone("a", source="yard")]}, "choose from: door"),
        ({"zones": [Zone("a")], "lines": [Line("a", MIDDLE)]}, "same name"),
        ({"thresholds": [Threshold(["cat"], 0.5)]}, "no class 'cat'"),
        ({"zones": [Zone("a", classes=["blue"])], "classes": [0]}, "never"),
        ({"mqtt": Mqtt("127.0.0.1", username="me", password="${UNSET_PASSWORD}")}, "UNSET_PASSWORD"),
        ({"mqtt": Mqtt("127.0.0.1", ca_file=ROOT / "LICENSE")}, "PEM"),
        ({"web": Web(port=0, token="short")}, "16 or more"),
    ],
)
def test_a_mistake_that_needs_the_model_or_secrets_is_named(model, mjpeg, settings, message):
    with pytest.raises(UserError, match=message):
        next(iter(Runner(Source(source=mjpeg().url, name="door"), model=model, **settings)))


def test_serve_keeps_the_rest_of_the_file(tmp_path):
    path = tmp_path / "edge.toml"
    path.write_text('version = 1\n[web]\nport = 9000\ntoken = "hunter2"\n[mqtt]\nhost = "b"\nca_file = "ca.pem"\n')
    assert configure(["--serve"]).web == Web("127.0.0.1", 8080)
    assert configure(["--config", str(path), "--serve"]).web.port == 9000
    config = configure(["--config", str(path), "--serve", "9001"])
    assert (config.web, config.mqtt.ca_file) == (Web(port=9001, token="hunter2"), tmp_path / "ca.pem")
    assert "hunter2" not in repr(config)
