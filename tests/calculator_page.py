"""An exported calculator in a browser: what a user does to it, and what they then see."""

from bencox.export.calculator import calculator_page
from bencox.export.calculator.page import page_data
from browser import DOWN, ENTER, SPACE, TAB

READ_THE_SCREEN = """
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const numbers = (row) =>
  ["mean", "lower", "upper"].map((name) => row.querySelector(`.${name}`)?.value ?? null);
const screen = { risks: {}, groups: {}, contributions: {} };
for (const row of all("#risks [data-cause]")) {
  (screen.risks[row.dataset.cause] ??= []).push(numbers(row));
}
for (const own of all("#groups .group")) screen.groups[own.closest("p").dataset.cause] = own.value;
for (const row of all(".contributions :is(tbody, tfoot) tr")) {
  const label = row.closest("tfoot") ? "Risk score" : row.querySelector("span").textContent;
  (screen.contributions[row.closest("table").dataset.cause] ??= {})[label] = numbers(row);
}
return [screen, all("data").map((own) => [own.value, own.textContent])];
"""


def _as_numbers(found):
    if isinstance(found, dict):
        return {key: _as_numbers(value) for key, value in found.items()}
    if isinstance(found, list):
        return list(map(_as_numbers, found))
    return None if found is None else round(float(found), 7)


def _is_printed_rightly(value, text):
    printed = float(text.strip("<>%").replace("\N{MINUS SIGN}", "-"))
    if text.endswith("%"):
        return abs(printed / 100 - float(value)) <= (0.001 if text[0] in "<>" else 0.000501)
    return abs(printed - float(value)) <= 0.00501


class Calculator:
    def __init__(self, browser, model, path):
        path.write_text(calculator_page(model), encoding="utf-8")
        browser.open(path)
        self.browser, self.fields = browser, page_data(model)["fields"]

    def set_years(self, years):
        self.browser.focus("years")
        self.browser.press(" ".join(map(str, years)))

    def write(self, element_id, text):
        self.browser.focus(element_id)
        self.browser.insert(text)

    def paste(self, text):
        self.write("paste", text)
        self.browser.press(TAB + ENTER)

    def paste_new(self, text):
        self.press("clear")
        self.paste(text)

    def paste_row(self, patient):
        """As a spreadsheet copies it."""
        self.paste_new(patient.to_csv(sep="\t", index=False, lineterminator="\r\n"))

    def type_in(self, patient):
        """By the keyboard alone, from "New patient" to "Calculate"."""
        self.browser.focus("clear")
        keys = ENTER + 3 * TAB
        for field in self.fields:
            value = patient[field["names"][0]].dropna().astype(str).sum() or ""
            levels = [level for level, _ in field["choices"]]
            if value and levels:
                value = DOWN * (1 + levels.index(value if value in levels else value[:-2]))
            keys += value + TAB
        self.browser.press(keys + TAB + ENTER)

    def tick(self, box):
        self.browser.focus(box)
        self.browser.press(SPACE)
        self.press("calculate")

    def press(self, button):
        self.browser.focus(button)
        self.browser.press(ENTER)

    def text(self, element_id):
        script = "return document.getElementById(arguments[0]).textContent"
        return self.browser.evaluate(script, element_id)

    def values(self):
        """What the form holds, by the training file's names."""
        script = "return arguments[0].map((id) => document.getElementById(id).value)"
        found = self.browser.evaluate(script, [field["id"] for field in self.fields])
        return {field["names"][0]: own for field, own in zip(self.fields, found, strict=True)}

    def id_of(self, name):
        return next(field["id"] for field in self.fields if field["names"][0] == name)

    def marked_as_invented(self):
        script = "return document.getElementById(arguments[0]).closest('.field').innerText"
        shown = {name: self.browser.evaluate(script, self.id_of(name)) for name in self.values()}
        return [name for name, text in shown.items() if "Example value" in text]

    def screen(self):
        screen, figures = self.browser.evaluate(READ_THE_SCREEN)
        assert all(_is_printed_rightly(*figure) for figure in figures), figures
        return _as_numbers(screen)

    def verdict(self):
        if self.text("errors"):
            assert not self.text("results")
            return "refused"
        return "warned" if "Take care" in self.text("notes") else "plain"
