import base64
import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from synthetic import CLASSES, changed, newcomer, person

import tutee
from tutee.cli.main import main
from tutee.samples import npz

ODD = "<script>$x^$</script>"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.plots, self.text = set(), {}, ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            svg = base64.b64decode(re.fullmatch(r"data:image/svg\+xml;base64,(.*)", dict(attributes)["src"])[1])
            self.plots[dict(attributes)["alt"]] = [text.strip() for text in ElementTree.fromstring(svg).itertext()]

    def handle_data(self, text):
        self.text += text


@pytest.mark.parametrize(
    ("recipe", "more"),
    [("auto", {"Confusion", "Accuracy against size"}), (tutee.Hat(epochs=5), set())],
    ids=["auto", "hat"],
)
def test_an_onboardings_page(shared_pool, tmp_path, recipe, more):
    samples = newcomer(20, (*CLASSES, "swim"), each=3)
    samples = changed(samples, labels=[ODD if label == "swim" else label for label in samples.labels])
    result = tutee.onboard(shared_pool, samples, recipe=recipe)
    tutee.write_report(result, tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert page.plots.keys() == {"Sources", "Mixer weights", "Learning curve"} | more
    assert result.report.sources[0].name in page.plots["Sources"]
    assert ODD in page.text
    assert ODD in page.plots.get("Confusion", [ODD])
    assert not page.tags & {"script", "link"}


def test_the_pages_of_a_stream_and_of_an_evaluation(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model.save("m.onnx")
    lines = (json.dumps({"s": x.tolist(), "t": i % 2}) for i, x in enumerate(person(1).x))
    (tmp_path / "in.jsonl").write_text("\n".join(lines))
    options = "--teacher t=a,b --student m.onnx --data in.jsonl -o o.onnx --report s.html"
    assert main(["stream", "t.a => s.sit; t.b => s.run", *options.split()]) == 0
    assert Page(tmp_path / "s.html").plots.keys() == {"Learning curve", "Confusion", "F1"}
    a, b = person(1), person(2)
    npz.write(tmp_path / "d.npz", tutee.Samples([*a.x, *b.x], a.labels + b.labels, domain=[ODD] * 96 + ["b"] * 96))
    assert main(["evaluate", "d.npz", "--recipe", "auto", "--architecture", "bands-l", "--report", "e.html"]) == 0
    assert ODD in Page(tmp_path / "e.html").plots["By domain"]
