"""The calculator, without a browser: its stored screens, and the page as a file."""

import base64
import hashlib
import json
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

import calculator_cases as cases
import export_models
from bencox import BencoxError
from bencox.cli import main
from bencox.export.calculator import calculator_page, page
from bencox.export.calculator.fields import form_sections
from bencox.model.old_formats import migrated
from bencox.settings.labels import Labels

STORED = json.loads(cases.SCREENS.read_text())
STORE_AGAIN = "Run the browser again: PYTHONPATH=tests python tests/checks/calculator.py --store"


class Parsed(HTMLParser):
    """Each element's tag, attributes and first text."""

    def __init__(self, text):
        super().__init__()
        self.elements = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.elements.append(dict(attributes, tag=tag))

    def handle_data(self, text):
        if self.elements:
            self.elements[-1].setdefault("text", text)

    def all(self, *tags):
        return [element for element in self.elements if element["tag"] in tags]

    @property
    def data(self):
        return json.loads(self.all("script")[0]["text"])


def test_the_stored_screens_are_of_todays_script():
    assert STORED["script"] == cases.script_checksum(), STORE_AGAIN
    assert {path.stem for path in page.FOLDER.glob("js/*")} == set(page.SCRIPTS)


@pytest.mark.parametrize("name", [name for name in cases.NAMES if name != "format_1"])
def test_the_browser_showed_what_predict_and_explain_give(name):
    assert STORED["data"][name] == cases.data_checksum(name), STORE_AGAIN
    screens = STORED[f"screens of {name}"]
    expected = cases.expected_screens(name, cases.patients_of(name).head(len(screens)))
    for shown, own in zip(screens, expected, strict=True):
        assert cases.distance(shown, own) <= cases.TOLERANCE


def test_the_browser_refused_and_warned_where_predict_does():
    verdicts = {case: cases.verdict_of_predict(case) for case in cases.ODD_INPUTS}
    assert STORED["verdicts"] == verdicts
    assert set(verdicts.values()) == {"refused", "warned", "plain"}


def test_the_command_writes_a_page_that_loads_nothing(tmp_path):
    output = tmp_path / "page.html"
    main(["export", str(export_models.path_of("causes")), "--to", "html", "--output", str(output)])
    parsed = Parsed(output.read_text(encoding="utf-8"))
    addresses = [own[key] for own in parsed.elements for key in ("src", "href") if key in own]
    assert addresses == ["data:,"]
    (policy,) = [own["content"] for own in parsed.all("meta") if "http-equiv" in own]
    assert policy.startswith("default-src 'none'")
    for inlined in (parsed.all("script")[1], *parsed.all("style")):
        digest = base64.b64encode(hashlib.sha256(inlined["text"].encode()).digest()).decode()
        assert f"'sha256-{digest}'" in policy
    assert parsed.all("script")[1]["text"] == page.page_script()
    assert parsed.data == page.page_data(cases.model_of("causes"))
    assert any("For research only" in own.get("text", "") for own in parsed.all("b"))


def test_the_page_names_the_event_by_its_label():
    plain = cases.model_of("strata")
    labelled = replace(plain, labels=Labels(causes={"all": "relapse"}))
    assert (page.page_data(plain)["event"], page.page_data(labelled)["event"]) == (
        "the event",
        "relapse",
    )
    assert "<dd>Relapse.</dd>" in calculator_page(labelled)


def test_names_stay_text_and_every_control_has_a_label():
    markup = '"><!--<script>{{ 7 * 7 }}</script><img src=x>'
    labels = Labels(covariates={"age": markup}, levels={"site": {"north": markup}})
    parsed = Parsed(calculator_page(replace(cases.model_of("strata"), name=markup, labels=labels)))
    assert len(parsed.all("script")) == 2 and not parsed.all("img")
    assert parsed.data["model"]["name"] == markup
    assert markup in [option["text"] for option in parsed.all("option")]
    labelled = {own["for"]: own["text"] for own in parsed.all("label") if "for" in own}
    assert {markup, *export_models.GENES} <= set(labelled.values())
    controls = parsed.all("input", "select", "textarea")
    assert {own["id"] for own in controls if own.get("type") != "checkbox"} == set(labelled)


def test_format_1_is_embedded_with_pooled_baselines():
    model = cases.model_of("format_1")
    (embedded,) = Parsed(calculator_page(model)).data["model"]["causes"][0]["baselines"]
    pooled = migrated(model).components[0].baselines[0]
    assert np.array_equal(np.array(embedded["log_hazard"], np.float32), pooled.log_hazard)
    assert len(embedded["time"]) <= model.training["events"] / 10


def test_a_model_that_did_not_converge_says_so():
    model = cases.model_of("splines")
    for converged in (True, False):
        paragraphs = Parsed(calculator_page(replace(model, converged=converged))).all("p")
        alerts = [own["text"] for own in paragraphs if own.get("class") == "alert"]
        assert any("did not converge" in text for text in alerts) != converged


def test_too_many_inputs_are_refused_before_any_work(monkeypatch):
    model = cases.model_of("splines")  # with 11 genes and 6 covariates
    monkeypatch.setattr(page, "MOST_INPUTS", 17)
    page.check_size(model)
    monkeypatch.setattr(page, "MOST_INPUTS", 16)
    monkeypatch.delattr(page, "describe")
    with pytest.raises(BencoxError, match="has 17 inputs.* at most 16. Fit a signature"):
        calculator_page(model)


def test_a_bare_gene_name_is_never_taken_for_its_mutation():
    fields = [field for own in form_sections(cases.model_of("blocks")) for field in own.fields]
    names = [field.names for field in fields if field.kind == "mutation"]
    assert ["TP53_mut", "mutations:TP53", "TP53 (mutations)"] in names
