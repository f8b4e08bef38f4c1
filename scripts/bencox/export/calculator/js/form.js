// The form's behaviour. A result is on screen only while the form holds the values that gave it.

const OVERRIDES = ["allow-missing", "allow-scale"];
const PASTE = { id: "paste", label: "Pasted text" };
const YEARS = { id: "years", label: "Years" };

function withdrawResult(status) {
  byId("status").textContent = status;
  byId("status").className = "";
  for (const id of ["errors", "notes", "results"]) byId(id).replaceChildren();
}

function unmark(control) {
  control.removeAttribute("aria-invalid");
  byId(`${control.id}-fault`)?.replaceChildren();
}

const unmarkAll = () => document.querySelectorAll("[aria-invalid]").forEach(unmark);

/** Nothing of the last patient stays, not even a ticked box. */
function emptyFields() {
  document.querySelectorAll("option.as-pasted").forEach((option) => option.remove());
  for (const { id } of FIELDS) byId(id).value = "";
  for (const id of OVERRIDES) {
    byId(id).checked = false;
    byId(id).parentElement.hidden = true;
  }
  unmarkAll();
}

/** A cell that is none of a list's choices joins them, so that the checks see it as it came. */
function fillField(field, cell) {
  const control = byId(field.id);
  if (isMissing(field, cell)) return;
  if (field.kind === "number") {
    control.value = cell;
    return;
  }
  const choice = field.choices[new Findings().attempt(field, () => readCell(field, cell, []))];
  if (!choice) control.append(html("option", { class: "as-pasted", value: cell }, cell));
  control.selectedIndex = choice ? field.choices.indexOf(choice) + 1 : control.length - 1;
}

function showNotes(warnings, remarks) {
  const list = html(
    "ul",
    {},
    warnings.map((warning) => html("li", {}, warning)),
  );
  const box = warnings.length && html("div", { class: "note" }, html("b", {}, "Take care"), list);
  withContent(byId("notes"), {}, [box, remarks.map((remark) => aside(remark))]);
}

function mark(id, message) {
  byId(id).setAttribute("aria-invalid", "true");
  byId(`${id}-fault`).textContent = message[0].toUpperCase() + message.slice(1);
}

/** Each error stands at its field, and in a list that leads to the field. */
function showErrors(errors) {
  withdrawResult("No result.");
  const items = errors.map(({ id, label, message, lacking = [] }) => {
    for (const field of lacking) mark(field.id, "No value.");
    if (OVERRIDES.includes(id)) byId(id).parentElement.hidden = false;
    else if (!lacking.length) mark(id, message);
    const control = byId(lacking[0]?.id ?? id);
    const link = html("a", { href: `#${control.id}` }, label);
    link.addEventListener("click", (event) => {
      event.preventDefault();
      control.focus();
    });
    return html("li", {}, link, `: ${message}`);
  });
  byId("errors").append(html("div", { class: "alert" }, html("ul", {}, items)));
}

/** On a phone the result is below the form, and out of sight. */
function goToResult() {
  const heading = byId("answer-heading");
  heading.focus({ preventScroll: true });
  const { top } = heading.getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) heading.scrollIntoView();
}

function calculate(remarks = []) {
  withdrawResult("No result.");
  unmarkAll();
  const findings = new Findings(new Set(OVERRIDES.filter((id) => byId(id).checked)));
  const cells = new Map(FIELDS.map(({ id }) => [id, byId(id).value.trim()]));
  const patient = checkedPatient(cells, findings);
  const years = findings.attempt(YEARS, () => readYears(byId("years").value));
  if (findings.errors.length) {
    showErrors(findings.errors);
    showNotes([], remarks);
    return;
  }
  const designs = MODEL.causes.map((cause) => designOf(cause, patient));
  showResults(patient, designs, years);
  showNotes([...findings.warnings, ...supportWarnings(patient, designs, years)], remarks);
}

/** The text replaces the whole form. What it does not name is for the user to add or leave empty. */
function usePasted() {
  const box = byId("paste");
  if (!box.value.trim()) {
    showErrors([{ ...PASTE, message: "paste a patient’s names and values first." }]);
    return;
  }
  emptyFields();
  const findings = new Findings();
  const { cells, skipped } = findings.attempt(PASTE, () => readPasted(box.value));
  if (findings.errors.length) {
    showErrors(findings.errors);
    return;
  }
  for (const [id, cell] of cells) fillField(FIELD_BY_ID.get(id), cell);
  box.value = "";
  const remarks = skipped.length ? [`Pasted, and not used: ${listing(skipped.map(quoted))}.`] : [];
  const absent = FIELDS.filter(({ id }) => !cells.has(id));
  if (!absent.length) {
    calculate(remarks);
    return;
  }
  const message =
    `it lacks ${listing(absent.map(({ names }) => quoted(names[0])))}. The rest is in the form.` +
    " Add what you know, and press Calculate.";
  showErrors([{ ...PASTE, message, lacking: absent }]);
  showNotes([], remarks);
}

function showExample() {
  emptyFields();
  byId("paste").value = "";
  for (const field of FIELDS) fillField(field, field.example);
  calculate(["This patient is made up. Press “New patient” before you enter a real one."]);
}

function startNewPatient() {
  emptyFields();
  byId("paste").value = "";
  withdrawResult("Enter a patient’s values, and press Calculate.");
  byId("paste").focus();
}

function thenGoToResult(action) {
  return (event) => {
    event.preventDefault();
    action();
    goToResult();
  };
}

byId("form").addEventListener("input", ({ target }) => {
  unmark(target);
  withdrawResult("The values have changed. Press Calculate.");
});
byId("form").addEventListener(
  "submit",
  thenGoToResult(() => (byId("paste").value.trim() ? usePasted() : calculate())),
);
byId("read").addEventListener("click", thenGoToResult(usePasted));
byId("example").addEventListener("click", thenGoToResult(showExample));
byId("clear").addEventListener("click", startNewPatient);
