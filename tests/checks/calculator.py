"""Drive exported calculators in Chromium and Firefox, and compare them with `bencox predict`.

    PYTHONPATH=tests python tests/checks/calculator.py [--store]

`--store` also rewrites tests/oracle/calculator.json, if everything passes.
"""

import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import calculator_cases as cases
from browser import ENTER, Chromium, Firefox, running
from calculator_form import SEQUENCES
from calculator_page import Calculator
from export_models import with_few_gaps

TYPED, STORED = 2, 6  # of each model's patients; the others are pasted
AGE = "Age at diagnosis"
# For the model `clinical`. Each of these is a patient aged 61.5, of grade 2.
SPELLINGS = [
    f"{AGE}\tgrade\r\n61.5\t2\r\n",
    f"\tid\t{AGE.upper()}\tGRADE\tnote\n\tP1\t61,5\t2.0\t\n\n",
    f'\ufeff"{AGE}","grade"\n"61,5","2"',
    "Exported on Monday\nage;grade;\n61,5;2;\n;;",
    "  age   grade\n 61.5   2",
    "name\tvalue\nage\t61.5\ngrade\t2",
    f"{AGE},61.5\ngrade,2",
    "age;61,5;\nGrade;2;",
    f"{AGE}: 61,5\ngrade = 2",
    f"{AGE} 61,5\ngrade 2\nage group old",
    "age:\t61.5\nage\t61.5\ngrade:2",
    '"age" 61.5\n"grade" 2',
]
# Among many genes that the model does not need, across and down.
WIDE = {f"G{number}": "7.25" for number in range(20_000)} | {"age": "61.5", "grade": "2"}
SPELLINGS.append("\t".join(WIDE) + "\n" + "\t".join(WIDE.values()))
SPELLINGS.append("\n".join(map("\t".join, list(WIDE.items())[-500:])))
# And none of these is one patient, beyond doubt.
REFUSED_TEXTS = {
    "age\tgrade\n61\t2\n70\t3": "2 rows of values",
    "age\t61\t70\ngrade\t2\t3": "has 2 values",
    "age\t\t70\ngrade\t\t3": "has 2 values",
    "age,grade\n61,5,2": "row of values 3",
    "age,61,5\ngrade,2": "has 2 values",
    "age\tgrade": "no row of values",
    "61\t2": "none of the model’s names",
    f"age\t{AGE}\tgrade\n61\t70\t2": "twice",
    "age\t61\n70\t3": "beside the names or below",
    "age;grade\n61,500;2": "decimal or thousands",
    "age\tgrade\n61\t<img src=x>": "knows no level “<img src=x>”",
}
# These reach the form, and give no result.
INCOMPLETE_TEXTS = {
    "age\n61": "lacks Grade",
    "age 61 years\ngrade 2": "lacks Age",
}
UNNAMED_CONTROLS = """
return [...document.querySelectorAll("input, select, textarea, button")]
  .filter((own) => !(own.labels[0] ?? own).textContent.trim()).map((own) => own.id)
"""
# Each curve's last point, and its band's two corners there, as shares read off the axis.
READ_THE_CURVES = """
const lines = [...document.querySelectorAll(".chart .grid")];
const [bottom, top] = [lines[0], lines.at(-1)].map((line) => line.y1.baseVal.value);
const ceiling = parseFloat(lines.at(-1).nextSibling.textContent) / 100;
return [...document.querySelectorAll(".chart g")].map((series) => {
  const [curve, band] = [".curve", ".band"].map((name) => [...series.querySelector(name).points]);
  return [curve.at(-1), band[band.length / 2 - 1], band[band.length / 2]]
    .map(({ y }) => (ceiling * (bottom - y)) / (bottom - top));
});
"""


class Check:
    def __init__(self, browser, folder):
        self.browser, self.folder, self.passed = browser, folder, True

    def expect(self, holds, what):
        if not holds:
            self.passed = False
            print(f"FAILED: {what}")

    def open(self, name, **changes):
        model = replace(cases.model_of(name), **changes)
        return Calculator(self.browser, model, self.folder / f"{name}.html")

    def patients(self, name):
        page, patients, screens = self.open(name), cases.patients_of(name), []
        page.set_years(cases.YEARS)
        for row in range(len(patients)):
            enter = page.type_in if row < TYPED else page.paste_row
            enter(cases.as_entered(name, patients.iloc[[row]]))
            screens.append(page.screen())
        pairs = list(zip(screens, cases.expected_screens(name, patients), strict=True))
        worst = {
            part: max(cases.distance(shown[part], expected[part]) for shown, expected in pairs)
            for part in ("risks", "groups", "contributions")
        }
        found = ", ".join(f"{part} {distance:.1e}" for part, distance in worst.items())
        print(f"calculator, {name}: {len(pairs)} patients; largest differences: {found}")
        self.expect(max(worst.values()) <= cases.TOLERANCE, f"{name} matches predict")
        self.layout(name)
        return screens[:STORED]

    def layout(self, name):
        self.browser.resize(320)
        drawn = "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        self.browser.call("/execute/async", script=drawn, args=[])
        fits = "const page = document.documentElement; return page.scrollWidth <= page.clientWidth"
        self.expect(self.browser.evaluate(fits), f"{name} fits a narrow phone")
        self.browser.resize(1200)
        self.expect(not self.browser.evaluate(UNNAMED_CONTROLS), f"{name}'s controls have labels")

    def curves(self):
        for name, causes in (("splines", ["all"]), ("causes", ["all", "cancer", "other"])):
            page, patient = self.open(name), cases.odd_patient("nothing odd")
            page.set_years([5])
            page.paste_row(patient)
            risks = cases.expected_screens(name, patient, [5])[0]["risks"]
            expected = np.array([risks[cause][0] for cause in causes])
            drawn = self.browser.evaluate(READ_THE_CURVES)
            self.expect(cases.distance(drawn, expected) <= cases.TOLERANCE, f"{name}'s curves")

    def odd_inputs(self):
        """Each page takes its cases one after another, so a leftover would show."""
        verdicts, opened = {}, None
        for case, (name, _, boxes, words) in sorted(
            cases.ODD_INPUTS.items(), key=lambda c: c[1][0]
        ):
            if name != opened:
                page, opened = self.open(name), name
                page.set_years([5])
            page.paste_row(cases.odd_patient(case))
            for box in boxes:
                page.tick(box)
            verdicts[case], said = page.verdict(), page.text("errors") + page.text("notes")
            verdict = cases.verdict_of_predict(case)
            self.expect(verdicts[case] == verdict, f"{case} is {verdict}, as by predict: {said}")
            self.expect(words in said, f"{case} gets the words '{words}': {said}")
            if verdict != "refused":
                patient, options = cases.odd_patient(case), cases.options_of(case)
                (screen,) = cases.expected_screens(name, patient, [5], **options)
                self.expect(cases.distance(page.screen(), screen) <= cases.TOLERANCE, case)
        print(f"calculator: {len(verdicts)} odd inputs, against predict's errors and warnings")
        return verdicts

    def few_gaps(self):
        page, patients = self.open("format_1"), with_few_gaps()
        page.set_years([5])
        screens = cases.expected_screens("format_1", patients, [5], allow_missing_genes=True)
        for row, screen in enumerate(screens):
            page.paste_row(patients.iloc[[row]])
            page.tick("allow-missing")
            self.expect(cases.distance(page.screen(), screen) <= cases.TOLERANCE, "a missing gene")
            self.expect(("no interval" in page.text("status")) == (row == 1), "the reason is given")

    def pasting(self):
        page = self.open("clinical")
        page.paste(SPELLINGS[0])
        plainly = page.screen()
        self.expect(plainly["risks"], "the plain spelling gives risks")
        for text in SPELLINGS[1:]:
            page.paste_new(text)
            self.expect(page.screen() == plainly, f"{text[:80]!r} is read")
        for text, words in (REFUSED_TEXTS | INCOMPLETE_TEXTS).items():
            page.paste_new("age\tgrade\n44\t1")
            (page.paste if text in REFUSED_TEXTS else page.paste_new)(text)
            self.expect(words in page.text("errors"), f"{text!r} is refused: {page.text('errors')}")
            self.expect(not page.text("results"), f"{text!r} leaves no result")
            kept = {*page.values().values()} == {"44", "1"}
            self.expect(kept == (text in REFUSED_TEXTS), f"{text!r} leaves the form as it was")
        print(f"calculator: {len(SPELLINGS)} layouts of pasted text, {len(REFUSED_TEXTS)} faulty")

    def behaviour(self):
        page = self.open("splines", converged=False)
        for control in ("variable-0", "variable-4", "feature-0-0", "years", "paste"):
            page.press("clear")
            page.set_years([5])
            page.press("example")
            self.expect("did not converge" in page.text("notes"), "the result warns of the fit")
            self.browser.focus(control)
            self.browser.press("1")
            stale = page.text("results") or page.text("notes") or "%" in page.text("status")
            self.expect(not stale, f"a change of {control} takes the result away")
        for years, words in (("2,5", "decimal or a list"), ("-1", "zero or more")):
            page.press("clear")
            page.press("example")
            self.browser.focus("years")
            self.browser.press(years + ENTER)
            self.expect(words in page.text("errors"), f"the years {years} are refused")
        page.press("clear")
        self.expect(not any(page.values().values()), "a new patient starts empty")
        page = self.open("clinical")
        page.press("example")
        self.expect("no band" in page.text("results"), "a point estimate says so")

    def silence(self):
        local = (self.folder.resolve().as_uri(), "data:", "blob:")
        others = [url for url in self.browser.requests() if not url.startswith(local)]
        self.expect(not others, f"no page asks for anything: {others}")
        complaints = self.browser.complaints()
        self.expect(not complaints, f"the console is empty: {complaints}")


def _store(version, screens, verdicts):
    # Format 1's pooled baselines are seeded by last digits, which differ between processors.
    names = [name for name in screens if name != "format_1"]
    stored = {
        "chromium": version,
        "script": cases.script_checksum(),
        "data": {name: cases.data_checksum(name) for name in names},
        "verdicts": verdicts,
    } | {f"screens of {name}": screens[name] for name in names}
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in stored.items()]
    cases.SCREENS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def check(folder: Path, store: bool = False) -> bool:
    passed = True
    for kind in (Firefox, Chromium):
        with running(kind, folder) as browser:
            print(f"{kind.__name__} {browser.version}")
            run = Check(browser, folder)
            screens = {name: run.patients(name) for name in cases.NAMES}
            verdicts = run.odd_inputs()
            run.curves()
            run.few_gaps()
            run.pasting()
            run.behaviour()
            for sequence in SEQUENCES:
                sequence(run)
            print(f"calculator: {len(SEQUENCES)} sequences of typing, printing, saving and copying")
            if kind is Chromium:  # Firefox's driver keeps no such logs
                run.silence()
        passed &= run.passed
    if store and passed:
        _store(browser.version, screens, verdicts)
    return passed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(0 if check(Path(folder), "--store" in sys.argv) else 1)
