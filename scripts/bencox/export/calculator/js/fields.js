// The form's controls: filling, marking and emptying them, and keeping what they hold in the page.

const OVERRIDES = ["allow-missing", "allow-scale"];
const INVENTED = "invented"; // the class of a field that holds the example's value

const formLabel = (id) => document.querySelector(`label[for="${id}"]`).textContent;
const boxOf = (id) => byId(id).closest(".field");
const isInvented = ({ id }) => boxOf(id).classList.contains(INVENTED);
const isEntered = (field) => byId(field.id).value.trim() !== "" && !isInvented(field);

/** As the reader sees it: a level by its label. */
function shownValue({ id }) {
  return (byId(id).selectedOptions?.[0].textContent ?? byId(id).value.trim()) || "empty";
}

function mark(id, message) {
  byId(id).setAttribute("aria-invalid", "true");
  byId(`${id}-fault`).textContent = message[0].toUpperCase() + message.slice(1);
}

function unmark(control) {
  control.removeAttribute("aria-invalid");
  byId(`${control.id}-fault`)?.replaceChildren();
}

const unmarkAll = () => document.querySelectorAll("[aria-invalid]").forEach(unmark);

/** A tick is for the values that drew the error, so any change of them takes it back. */
function withdrawOverrides() {
  for (const id of OVERRIDES) {
    byId(id).checked = false;
    byId(id).parentElement.hidden = true;
  }
}

/** It is no longer the example's, and its list loses the choices that were added and are not chosen. */
function release(id) {
  boxOf(id).classList.remove(INVENTED);
  byId(id)
    .querySelectorAll("option.added")
    .forEach((option) => option.selected || option.remove());
}

/** The choice that a cell stands for, if it is one of a list's. */
function choiceOf(field, cell) {
  if (field.kind === "number") return undefined;
  return field.choices[new Findings().attempt(field, () => readCell(field, cell, []))];
}

/**
 * A cell that is none of a list's choices joins them, so that the checks see it as it came. So does
 * the example's, or choosing the same level for a real patient would be no change.
 */
function fillField(field, cell, invented = false) {
  const control = byId(field.id);
  const choice = choiceOf(field, cell);
  const value = isMissing(field, cell) ? "" : (choice?.[0] ?? cell);
  if (value && field.kind !== "number" && (invented || !choice)) {
    const text = choice ? `${choice[1]} (example)` : cell;
    control.append(html("option", { class: "added", value }, text));
    control.selectedIndex = control.length - 1;
  } else {
    control.value = value;
  }
  release(field.id);
  boxOf(field.id).classList.toggle(INVENTED, invented);
}

/** Whether this cell would change what was entered. */
function overwrites(field, cell) {
  const [now, next] = [byId(field.id).value.trim(), choiceOf(field, cell)?.[0] ?? cell];
  return isEntered(field) && now !== next && Number(now) !== Number(next || NaN);
}

/** A browser saves attributes and not what was typed, so each value is copied into one. */
function keepInPage() {
  for (const control of document.querySelectorAll("input")) {
    if (control.type === "checkbox") control.defaultChecked = control.checked;
    else control.defaultValue = control.value;
  }
  for (const list of document.querySelectorAll("select")) {
    const chosen = list.selectedIndex;
    [...list.options].forEach((option, at) => (option.defaultSelected = at === chosen));
    list.selectedIndex = chosen;
  }
  byId("paste").defaultValue = byId("paste").value;
}

function saveCopy() {
  const page = new Blob([`<!doctype html>\n${document.documentElement.outerHTML}`], {
    type: "text/html",
  });
  html("a", { href: URL.createObjectURL(page), download: "risk.html" }).click();
}
