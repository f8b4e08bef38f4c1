// One cell of text as a number, a level or a mutation call.
// After labels.py, inputs/numbers.py and inputs/variants.py.

/** A fault in what the user entered. Its message is for them. */
class InputError extends Error {}

const quoted = (text) => `“${text.length > 40 ? text.slice(0, 40) + "…" : text}”`;
const printed = (value) => String(Number(value.toPrecision(6))).replace("-", "−");

function listing(names, most = 8) {
  const rest = names.length > most ? ` and ${names.length - most} more` : "";
  return names.slice(0, most).join(", ") + rest;
}

/** Names match whatever their case and padding. By way of capitals, ß matches SS. */
const nameKey = (name) => name.normalize().trim().replace(/\s+/g, " ").toUpperCase().toLowerCase();

/** One key for a label's spellings: `1:DECEASED` and `deceased`, `3.0` and `3`. */
function labelKey(label) {
  const key = nameKey(label).replace(/^\d+: ?(?=[^\d\s])/, "");
  if (key === "true") return "yes";
  if (key === "false") return "no";
  return key.replace(/^([+-]?\d+)[.,]0+$/, "$1");
}

function isMissing(field, cell) {
  const key = labelKey(cell);
  if (field.missing.some((code) => labelKey(code) === key)) return true;
  const isLevel = field.choices.some(([level]) => labelKey(level) === key);
  return RULES.missing_words.includes(nameKey(cell)) && !isLevel;
}

const NUMBER = /^[+−-]?(\d+[.,]?\d*|[.,]\d+)(e[+−-]?\d+)?$/i;
const MAYBE_THOUSANDS = /^[+−-]?[1-9]\d{0,2}[.,]\d{3}$/;

/** The decimal marks that these cells show to be in use. `1,234` shows nothing. */
function decimalMarks(cells) {
  const telling = cells.filter((cell) => NUMBER.test(cell) && !MAYBE_THOUSANDS.test(cell));
  const marks = [".", ","].filter((mark) => telling.some((cell) => cell.includes(mark)));
  return marks.length ? marks : ["."];
}

function readNumber(cell, marks) {
  const value = NUMBER.test(cell) ? Number(cell.replace(",", ".").replaceAll("−", "-")) : NaN;
  if (!(Math.abs(value) < RULES.largest_number)) {
    throw new InputError(
      `${quoted(cell)} is not a number. Write it without a unit or thousands separators.`,
    );
  }
  if (MAYBE_THOUSANDS.test(cell) && !marks.every((mark) => cell.includes(mark))) {
    // A fourth decimal tells the mark, unless other cells already have.
    const decimal = marks.includes(".") ? `${cell}0` : cell.replace(".", ",");
    throw new InputError(
      `${quoted(cell)} may be a decimal or thousands.` +
        ` Write ${decimal} for the one, or ${cell.replace(/[.,]/, "")} for the other.`,
    );
  }
  return value;
}

/** The position of a level, given as in training or else as the form prints it. */
function readLevel(field, cell) {
  const key = labelKey(cell);
  const asInTraining = field.choices.findIndex(([level]) => labelKey(level) === key);
  if (asInTraining >= 0) return asInTraining;
  const asPrinted = field.choices.filter(([, label]) => labelKey(label) === key);
  if (asPrinted.length === 1) return field.choices.indexOf(asPrinted[0]);
  const known = listing(field.choices.map(([, label]) => label));
  throw new InputError(`the model knows no level ${quoted(cell)}. Choose from ${known}.`);
}

const wholly = (pattern) => new RegExp(`^(?:${pattern})$`);
const SILENT = wholly(RULES.silent_pattern);
const NOT_SILENT = wholly(RULES.not_silent_pattern);
const TERT = wholly(RULES.tert_pattern);
const PROMOTER = wholly(RULES.promoter_pattern);
const PROTEIN_CHANGE = wholly(RULES.protein_change_pattern);

/** The number of mutations, from a number, a word, a variant's class or a protein change. */
function readMutation(field, cell) {
  const word = labelKey(cell);
  if (/^\d+$/.test(word)) return Number(word);
  const classes = cell
    .toLowerCase()
    .split(/[,;&]/)
    .filter((part) => part.trim())
    .map((part) => part.replace(/[\W_]|variant/g, ""));
  const ofTert = field.names.some((name) => TERT.test(name.toLowerCase()));
  if (ofTert && classes.some((name) => PROMOTER.test(name))) return 1;
  if (RULES.wild_type_words.includes(word)) return 0;
  if (classes.length && classes.every((name) => SILENT.test(name))) return 0;
  if (RULES.mutated_words.includes(word) || classes.some((name) => NOT_SILENT.test(name))) return 1;
  const changes = cell
    .split(/[\s,;|]+/)
    .filter(Boolean)
    .map((part) => PROTEIN_CHANGE.exec(part));
  if (changes.length && changes.every(Boolean)) {
    return Number(changes.some(([, before, after]) => after !== "=" && after !== before));
  }
  throw new InputError(`${quoted(cell)} is no mutation call. Choose wild type or mutant.`);
}

function readCell(field, cell, marks) {
  if (isMissing(field, cell)) return NaN;
  if (field.kind === "level") return readLevel(field, cell);
  return field.kind === "mutation" ? readMutation(field, cell) : readNumber(cell, marks);
}

const MOST_TIMES = 12;

/** Ascending, and each once. */
function readYears(text) {
  const cells = text.split(/,?\s+|;/).filter(Boolean);
  if (!cells.length || cells.length > MOST_TIMES) {
    throw new InputError(`give from 1 to ${MOST_TIMES} times, as in 5 10.`);
  }
  const years = cells.map((cell) => {
    if (cell.includes(",")) {
      throw new InputError(
        `${quoted(cell)} may be a decimal or a list. Use a point for the one, or spaces for the other.`,
      );
    }
    const value = readNumber(cell, ["."]);
    if (value < 0) throw new InputError(`a time must be zero or more, not ${cell}.`);
    return value;
  });
  return [...new Set(years)].sort((a, b) => a - b);
}
