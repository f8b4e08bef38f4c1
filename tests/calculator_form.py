"""What a clinician does with the form, step by step, and with a table, paper or a saved copy."""

import re
import subprocess
import time

import pandas as pd

import calculator_cases as cases
from bencox.report.document import Document, Table
from bencox.report.page import page_of
from export_models import GENES


def _typed(run, name="splines"):
    """A page with a patient typed in and calculated, and that patient."""
    page, patient = run.open(name), cases.odd_patient("nothing odd").assign(size=20)
    page.type_in(patient)
    run.expect(page.verdict() == "plain", f"a typed patient is scored: {page.text('errors')}")
    return page, patient


def typed_values_stay(run):
    page, patient = _typed(run)
    typed, risks = page.values(), page.screen()
    for text, words in (("seen in clinic", "none of the model’s names"), ("size\t35", "differs")):
        page.write("paste", text)
        page.press("calculate")
        run.expect(words in page.text("errors"), f"Calculate refuses to guess at {text!r}")
        run.expect(page.values() == typed, f"Calculate beside {text!r} leaves the form")
    page.press("read")
    run.expect(page.values() == typed | {"size": "35"}, "the paste's own button takes its value")
    run.expect(re.search("replaced .*“20”", page.text("notes")), "and says what it replaced")
    page.write(page.id_of("size"), "20")
    page.press("calculate")
    run.expect(page.screen() == risks, "a size typed after a paste stays")
    page.paste("size\tgrade\n61\t2\n70\t3")
    run.expect(page.values() == typed and page.text("errors"), "a refused paste changes nothing")

    page.type_in(patient.assign(**dict.fromkeys(GENES)))
    page.paste(patient[GENES].to_csv(sep="\t", index=False))
    run.expect(page.screen() == risks, "pasting only the genes keeps the typed values")
    run.expect("Kept, since" in page.text("notes"), "and says so")
    page.press("example")
    run.expect(page.screen() == risks, "the example replaces nothing that was entered")


def example_stays_marked(run):
    page, patient = run.open("splines"), cases.odd_patient("nothing odd")
    page.press("example")
    left = page.marked_as_invented()
    run.expect(left == list(page.values()), "every value of the example is marked")
    for field in page.fields:
        run.expect("made-up" in page.text("status"), f"the answer is marked while {left} are")
        page.browser.focus(field["id"])
        if field["choices"]:
            page.paste(patient[field["names"][:1]].to_csv(sep="\t", index=False))
        else:
            page.browser.press(str(patient[field["names"][0]].item()))
        page.press("calculate")
        left.remove(field["names"][0])
        run.expect(page.marked_as_invented() == left, f"only {left} stay marked")
    run.expect(page.verdict() == "plain", "with all replaced, nothing is called made up")


def blanks_and_ticks(run):
    page, patient = _typed(run)
    for blank in (GENES[:1], GENES):
        page.type_in(patient.assign(**dict.fromkeys(blank)))
        run.expect(page.verdict() == "refused", f"{len(blank)} blank genes are refused")
        page.tick("allow-missing")
        run.expect(page.verdict() == "warned", "and scored with a warning after the tick")
    for how, change in {
        "typed": lambda: page.write(page.id_of("size"), "31"),
        "pasted": lambda: page.paste("size\t32"),
        "new": lambda: page.type_in(patient.assign(A=None)),
    }.items():
        change()
        page.press("calculate")
        run.expect(page.verdict() == "refused", f"a tick does not pass to a {how} patient")
        page.tick("allow-missing")


def _paper(run, size):
    run.browser.print(pdf := run.folder / "printed.pdf", *size)
    text = subprocess.run(["pdftotext", pdf, "-"], capture_output=True, text=True, check=True)
    return text.stdout.count("\f"), " ".join(text.stdout.split())


def printing(run):
    for name in ("splines", "causes", "blocks"):
        page, patient = run.open(name), cases.odd_patient("nothing odd").assign(A=30)
        page.paste_row(patient)
        page.write("patient", "MRN 4711")
        wanted = ["MRN 4711", "Calculated on", "Take care", "outside its usual range"]
        wanted += [own["label"].removesuffix("😀") for own in page.fields]  # few fonts have it
        wanted += [page.values()[own["names"][0]] for own in page.fields if not own["choices"]]
        for size in ((21.0, 29.7), (21.59, 27.94)):
            pages, text = _paper(run, size)
            run.expect(pages == 1, f"{name} prints on one page of {size} cm, not {pages}")
            lost = [own for own in wanted if own not in text]
            run.expect(not lost, f"the print of {name} has everything, but lacks {lost}")


def saved_copy(run):
    page, _ = _typed(run)
    page.write("patient", "<b>4711")
    before, copy = (page.values(), page.screen()), run.folder / "risk.html"
    copy.unlink(missing_ok=True)
    page.press("save")
    for _ in range(300):
        if not (copy.exists() and "</html>" in copy.read_text()):
            time.sleep(0.1)
    run.browser.open(copy)
    run.expect((page.values(), page.screen()) == before, "a saved copy has its inputs and result")
    shown = run.browser.evaluate("return document.getElementById('patient').value")
    run.expect(shown == "<b>4711", "and its id")
    page.press("calculate")
    run.expect(page.screen() == before[1], "and still calculates")


def copying(run):
    frame = pd.DataFrame({"Group": ["Low", "High"], "Risk, %": ["22\n17 to 30", "61\n50 to 72"]})
    report = run.folder / "report.html"
    report.write_text(page_of(Document("A", [Table("t", "T.", frame.assign(Events=[5, 40]))])))
    run.browser.open(report)
    rows = [["Group", "Risk, %", "Events"], ["Low", "22 (17 to 30)", "5"]]
    found = run.browser.copied("table")
    run.expect(found == [*rows, ["High", "61 (50 to 72)", "40"]], f"a report's table: {found}")

    page = run.open("causes")
    page.set_years([2, 5])
    page.paste_row(cases.odd_patient("nothing odd"))
    _, *found = run.browser.copied("#risks")
    cell = r"[\d.]+% \([\d.]+% to [\d.]+%\)"
    whole = all(len(row) == 4 and all(re.fullmatch(cell, own) for own in row[1:]) for row in found)
    run.expect(whole and len(found) == 2, f"the calculator's table: {found}")


SEQUENCES = (
    typed_values_stay,
    example_stays_marked,
    blanks_and_ticks,
    printing,
    saved_copy,
    copying,
)
