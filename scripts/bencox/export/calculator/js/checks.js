// The form's cells as a patient, checked as `bencox predict` checks a file of one patient.
// The limits and their messages are the model's own: see model/limits.py.

/** Errors, which leave no result, and warnings, which stand beside it. */
class Findings {
  /** `allowed` holds the ids of the ticked boxes, each of which turns an error into a warning. */
  constructor(allowed) {
    this.allowed = allowed;
    this.errors = [];
    this.warnings = [];
  }

  /** `id` is the control that can put it right, and `lacking` the fields that need a value. */
  refuse(id, label, message, lacking = []) {
    this.errors.push({ id, label, message, lacking });
  }

  anotherScale(label, message) {
    const fix = "Correct them, or tick the box to use them as they are.";
    if (this.allowed.has("allow-scale")) this.warn(label, message);
    else this.refuse("allow-scale", label, `${message} ${fix}`);
  }

  warn(label, message) {
    this.warnings.push(`${label}: ${message}`);
  }

  /** What `read` gives, or NaN and an error. */
  attempt({ id, label }, read) {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.refuse(id, label, error.message);
      return NaN;
    }
  }
}

/** One of the model's messages, with these values for its {name}, {value} and so on. */
const worded = (message, values) => message.replace(/{(\w+)}/g, (all, key) => values[key] ?? all);

/** The same of one field's value, whose label goes before it in place of the file's name. */
const ofValue = (message, values) => worded(message.replace("{name} = ", ""), values);

const isOutside = (value, [low, high]) => value < low || value > high;

function checkVariable(position, value, findings) {
  const variable = MODEL.variables[position];
  const { id, label } = variableField(position);
  if (!isKnown(value) && MODEL.is_score) {
    findings.refuse(id, label, "the score is missing, and the model knows nothing else.");
  }
  if (!isKnown(value) || variable.levels.length) return;
  const { limits } = variable;
  if (isOutside(value, limits.allowed)) {
    findings.refuse(id, label, `${printed(value)} ${limits.refusal}. Check its unit.`);
    return;
  }
  const floor = variable.logged ? 0 - variable.shift : -Infinity;
  if (value <= floor) {
    const message = `the model takes its logarithm, so it must be above ${printed(floor)}.`;
    findings.refuse(id, label, message);
    return;
  }
  const distance = Math.abs(variableTerms(variable, value)[0]);
  const finding = `${printed(value)} is ${distance.toFixed(0)} SDs from the training mean`;
  if (distance > RULES.unit_limit) {
    const usual = `The median was ${printed(variable.fill)}, so check the unit.`;
    findings.refuse(id, label, `${finding}. ${usual}`);
  } else if (isOutside(value, limits.usual)) {
    const message = `${ofValue(limits.message, { value: printed(value) })}.`;
    if (limits.fewest_unusual > 1) findings.warn(label, `${message} Check its unit.`);
    else findings.anotherScale(label, message);
  }
}

/** log2(x + 1), of counts per million if training had those. After inputs/transforms.py. */
function loggedExpression(position, values, total, findings) {
  const known = values.filter(isKnown);
  if (!known.length) return values;
  const lowest = Math.min(0, ...known);
  const largest = Math.max(0, ...known);
  // Batch correction pushes a few unlogged values slightly below zero.
  const negativeShare = known.filter((value) => value < 0).length / values.length;
  const few = negativeShare < RULES.few_negative && lowest > -RULES.slightly_negative * largest;
  if (lowest < 0 && !few && !(lowest >= -1 && largest > RULES.largest_log)) {
    const { id, label } = featureField(position, values.indexOf(lowest));
    const message = `${printed(lowest)} is negative. Give counts or intensities, not logged.`;
    findings.refuse(id, label, message);
  }
  const isCounted = MODEL.transform === "log_cpm";
  if (isCounted && !(total > 0 && total >= sum(known) * (1 - 1e-6))) {
    const message = "give the sample’s total, which is at least the sum of the counts here.";
    findings.refuse("total", FIELD_BY_ID.get("total").label, message);
  }
  return values.map((value) => Math.log2(Math.max(value, 0) * (isCounted ? 1e6 / total : 1) + 1));
}

/** A block's values against its limits: the profile as a whole, and then one by one. */
function checkLimits(position, values, findings) {
  const { limits } = MODEL.blocks[position];
  const label = BLOCK_LABELS[position];
  const z = values.map((value, j) => (value - limits.centre[j]) / limits.spread[j]);
  const known = z.filter(isKnown);
  const medians = { distance: median(known.map(Math.abs)), shift: median(known) };
  const failed = [...limits.profile, ...limits.alone].find(
    (own) => known.length >= own.fewest && isOutside(medians[own.median], [own.low, own.high]),
  );
  if (values.length >= limits.fewest_alike && values.every((value) => value === values[0])) {
    findings.warn(label, `${worded(limits.alike, { value: printed(values[0]) })}.`);
  }
  if (failed) {
    const finding = worded(failed.message, { value: medians[failed.median].toFixed(2) });
    findings.anotherScale(label, `${RULES.another_scale}${finding}.`);
    return;
  }
  // In the unit of the form, which takes genes before any logarithm.
  const isLogged = MODEL.blocks[position].name === "expression" && MODEL.transform !== "none";
  const unit = isLogged && MODEL.transform === "log_cpm" ? " per million" : "";
  const shown = (value, digits = 6) =>
    printed(Number((isLogged ? Math.max(2 ** value - 1, 0) : value).toPrecision(digits))) + unit;
  const wild = [...z.keys()].filter((j) => isOutside(z[j], [limits.low[j], limits.high[j]]));
  wild.sort((a, b) => Math.abs(z[b]) - Math.abs(z[a]));
  for (const j of wild.slice(0, RULES.most_named)) {
    const [low, high] = [limits.low[j], limits.high[j]].map((limit) =>
      shown(limits.centre[j] + limit * limits.spread[j], 3),
    );
    const message = ofValue(limits.message, { value: shown(values[j]), low, high });
    findings.warn(featureField(position, j).label, `${message}.`);
  }
  if (wild.length > RULES.most_named) {
    findings.warn(label, `${worded(limits.more, { value: wild.length - RULES.most_named })}.`);
  }
}

function checkContinuous(position, values, findings) {
  const block = MODEL.blocks[position];
  const label = BLOCK_LABELS[position];
  const lacking = values.flatMap((value, j) => (isKnown(value) ? [] : [featureField(position, j)]));
  if (lacking.length) {
    const weight = sum(block.weight.filter((_, feature) => !isKnown(values[feature])));
    const finding =
      `no value for ${listing(lacking.map((own) => own.label))},` +
      ` with ${(100 * weight).toFixed(0)}% of the model’s weight.`;
    if (findings.allowed.has("allow-missing")) {
      findings.warn(label, `${finding} The training means are used.`);
    } else {
      const fix = "Add what is missing, or tick the box to use the training means.";
      findings.refuse("allow-missing", label, `${finding} ${fix}`, lacking);
    }
  }
  checkLimits(position, values, findings);
}

/** How copy number seems to be given, or null if these values cannot tell. */
function codingOf(known) {
  if (known.some((value) => value % 1)) return "ratios";
  if (known.length < RULES.fewest_to_tell_coding) return null;
  const count = (call) => known.filter((value) => value === call).length;
  const [commonest] = [...known].sort((a, b) => count(b) - count(a) || a - b);
  if (Math.min(...known) >= 0 && commonest >= RULES.diploid) return "copies";
  return known.every((value) => Math.abs(value) <= RULES.largest_call) ? "calls" : null;
}

function checkCopyNumber(position, values, findings) {
  const { coding } = MODEL.blocks[position];
  if (!coding) return;
  const words = RULES.coding_in_words;
  const found = codingOf(values.filter(isKnown));
  if (found && found !== coding) {
    findings.anotherScale(
      BLOCK_LABELS[position],
      `the values seem to be ${words[found]}, where training had ${words[coding]}.`,
    );
  }
  checkLimits(position, values, findings);
}

/** 2 may be a number of mutations, but 9 or 99 may mean unknown. */
function mutationCalls(position, counts, findings) {
  counts.forEach((count, feature) => {
    if (count > 1) {
      const message = `${count} counts as mutant. If it means unknown, choose “Not sequenced”.`;
      findings.warn(featureField(position, feature).label, message);
    }
  });
  return counts.map((count) => Math.min(count, 1));
}

/** The block's values, on the scale of its training means. One rule holds for one gap or all. */
function checkedBlock(position, entered, total, findings) {
  const { name, kind } = MODEL.blocks[position];
  const label = BLOCK_LABELS[position];
  const lacking = entered.flatMap((value, feature) =>
    isKnown(value) ? [] : [featureField(position, feature)],
  );
  if (kind === "continuous") {
    const faultsBefore = findings.errors.length;
    const isLogged = name === "expression" && MODEL.transform !== "none";
    const values = isLogged ? loggedExpression(position, entered, total, findings) : entered;
    if (findings.errors.length === faultsBefore) checkContinuous(position, values, findings);
    return values;
  }
  if (lacking.length) {
    const names = listing(lacking.map((field) => field.label));
    findings.warn(label, `no value for ${names}, so the training average is used.`);
  }
  if (kind === "mutation") return mutationCalls(position, entered, findings);
  checkCopyNumber(position, entered, findings);
  return entered;
}

/** The value of each field that has a cell, by id. */
function readCells(cells, findings) {
  const fields = FIELDS.filter(({ id }) => cells.has(id));
  const numeric = fields.filter((field) => field.kind === "number");
  const marks = decimalMarks(numeric.map((field) => cells.get(field.id)));
  const read = (field) => findings.attempt(field, () => readCell(field, cells.get(field.id), marks));
  return new Map(fields.map((field) => [field.id, read(field)]));
}

/**
 * From the text of each field, by id. The patient has `variables`, each a number or a level's
 * position, the values of `blocks`, and any reason for `noInterval`. An error voids them all.
 */
function checkedPatient(cells, findings) {
  const entered = readCells(cells, findings);
  if (findings.errors.length) return null; // an unread value must not also count as missing
  if (FIELDS.length && ![...entered.values()].some(isKnown)) {
    findings.refuse(FIELDS[0].id, "Patient", "every field is empty.");
    return null;
  }
  const variables = MODEL.variables.map((_, position) => entered.get(variableField(position).id));
  variables.forEach((value, position) => checkVariable(position, value, findings));
  const blocks = MODEL.blocks.map((block, position) => {
    const values = block.features.map((_, feature) =>
      entered.get(featureField(position, feature).id),
    );
    return checkedBlock(position, values, entered.get("total"), findings);
  });
  const lost = (values, k) => sum(MODEL.blocks[k].gap_weight.filter((_, j) => !isKnown(values[j])));
  const lacks = !variables.every(isKnown) || Math.max(...blocks.map(lost)) > RULES.most_missing;
  const noInterval = MODEL.no_intervals || (lacks && MODEL.posterior ? RULES.for_gaps : "");
  return { variables, blocks, entered, noInterval };
}
