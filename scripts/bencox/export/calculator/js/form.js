// The form's behaviour. A result is on screen only while the form holds the values that gave it,
// and nothing that was entered is replaced without a word.

const named = (id) => ({ id, label: formLabel(id) });
const labelsOf = (fields) => listing(fields.map(({ label }) => label));

function withdrawResult(status) {
  byId("status").textContent = status;
  byId("status").className = "";
  for (const id of ["errors", "notes", "results"]) byId(id).replaceChildren();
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

/** `changes` say what a paste did to the form, and stand among the warnings. */
function calculate(changes = [], remarks = []) {
  withdrawResult("No result.");
  unmarkAll();
  const findings = new Findings(new Set(OVERRIDES.filter((id) => byId(id).checked)));
  const cells = new Map(FIELDS.map(({ id }) => [id, byId(id).value.trim()]));
  const patient = checkedPatient(cells, findings);
  const years = findings.attempt(named("years"), () => readYears(byId("years").value));
  if (findings.errors.length) {
    showErrors(findings.errors);
    showNotes(changes, remarks);
    return;
  }
  const invented = FIELDS.filter(isInvented);
  const designs = MODEL.causes.map((cause) => designOf(cause, patient));
  showResults(patient, designs, years, invented.length > 0);
  const warnings = [...changes, ...findings.warnings, ...supportWarnings(patient, designs, years)];
  if (invented.length) {
    warnings.unshift(`These values are the example’s, and made up: ${labelsOf(invented)}.`);
  }
  showNotes(warnings, remarks);
}

/** What the text would replace and keep, in words. The id is no input, but may be the last patient's. */
function changesBy(cells, replaced) {
  const kept = FIELDS.filter((field) => !cells.has(field.id) && isEntered(field));
  if (byId("patient").value.trim()) kept.unshift(named("patient"));
  const said = (field) => `${field.label} ${quoted(shownValue(field))}`;
  return [
    replaced.length && `The pasted text replaced ${listing(replaced.map(said))}.`,
    kept.length && `Kept, since the pasted text lacks it: ${listing(kept.map(said))}.`,
  ].filter(Boolean);
}

/** The text fills the fields that it names. Only its own button lets it replace an entry. */
function usePasted(mayReplace) {
  const [box, findings] = [byId("paste"), new Findings()];
  const refuse = (message) => showErrors([{ ...named("paste"), message }]);
  if (!box.value.trim()) return refuse("paste a patient’s names and values first.");
  const { cells, skipped } = findings.attempt(named("paste"), () => readPasted(box.value));
  const asItWas = " The form is as it was. Correct or delete the text.";
  if (findings.errors.length) return refuse(findings.errors[0].message + asItWas);
  const replaced = FIELDS.filter((own) => cells.has(own.id) && overwrites(own, cells.get(own.id)));
  // In an empty form, a value that cannot be read is best shown at its field.
  if (FIELDS.some(isEntered)) readCells(cells, findings);
  for (const { label, message } of findings.errors) return refuse(`${label}: ${message}${asItWas}`);
  if (replaced.length && !mayReplace) {
    return refuse(
      `it differs from the form in ${labelsOf(replaced)}. Press “Use pasted text” to take its` +
        " values, or delete it to keep the form’s.",
    );
  }
  const changes = changesBy(cells, replaced);
  for (const [id, cell] of cells) fillField(FIELD_BY_ID.get(id), cell);
  box.value = "";
  withdrawOverrides();
  const remarks = skipped.length ? [`Pasted, and not used: ${listing(skipped.map(quoted))}.`] : [];
  const lacking = FIELDS.filter(({ id }) => !cells.has(id) && !byId(id).value.trim());
  if (!lacking.length) return calculate(changes, remarks);
  unmarkAll();
  const message =
    `it lacks ${labelsOf(lacking)}. The rest is in the form.` +
    " Add what you know, and press Calculate.";
  showErrors([{ ...named("paste"), message, lacking }]);
  showNotes(changes, remarks);
}

/** It fills only what is empty. */
function showExample() {
  const open = FIELDS.filter((field) => !isEntered(field));
  for (const field of open) fillField(field, field.example, true);
  withdrawOverrides();
  calculate([], open.length ? [] : ["The form is full. For the example, press “New patient” first."]);
}

/** Nothing of the last patient stays, not even a ticked box. */
function startNewPatient() {
  for (const field of FIELDS) fillField(field, "");
  for (const id of ["paste", "patient"]) byId(id).value = "";
  withdrawOverrides();
  unmarkAll();
  withdrawResult("Enter a patient’s values, and press Calculate.");
  keepInPage();
  byId("paste").focus();
}

function thenGoToResult(action) {
  return (event) => {
    event.preventDefault();
    action();
    keepInPage();
    goToResult();
  };
}

byId("form").addEventListener("input", ({ target }) => {
  if (FIELD_BY_ID.has(target.id)) {
    release(target.id);
    withdrawOverrides();
  }
  unmark(target);
  if (target.id !== "patient") withdrawResult("The values have changed. Press Calculate.");
  keepInPage();
});
byId("form").addEventListener(
  "submit",
  thenGoToResult(() => (byId("paste").value.trim() ? usePasted(false) : calculate())),
);
byId("read").addEventListener(
  "click",
  thenGoToResult(() => usePasted(true)),
);
byId("example").addEventListener("click", thenGoToResult(showExample));
byId("clear").addEventListener("click", startNewPatient);
byId("print").addEventListener("click", () => print());
byId("save").addEventListener("click", saveCopy);
