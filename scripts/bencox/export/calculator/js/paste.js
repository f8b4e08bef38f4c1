// Pasted text as one patient's cells. It is read both as a table and as a list, and the reading
// that fits the model better is taken. If they fit equally well, the text is refused.

const SEPARATORS = ["\t", ";", ","];
const MOST_WORDS = 50; // in a name; a pasted row may have a transcriptome's cells

const FIELDS_BY_NAME = new Map();
for (const field of FIELDS) {
  for (const key of new Set(field.names.map(nameKey))) {
    FIELDS_BY_NAME.set(key, [...(FIELDS_BY_NAME.get(key) ?? []), field]);
  }
}

/** More than one only if, say, a gene and a covariate share a name, and its case does not decide. */
function fieldsNamed(name) {
  const key = nameKey(name);
  // A gene may come with an id, as in TP53|7157, and an Ensembl id with its version.
  const bare = key.replace(/\|\d+$/, "").replace(/^(ens[a-z]*\d+)\.\d+$/, "$1");
  const found = FIELDS_BY_NAME.get(key) ?? FIELDS_BY_NAME.get(bare) ?? [];
  const exact = found.filter((field) => field.names[0] === name);
  return exact.length === 1 ? exact : found;
}

const isName = (name) => fieldsNamed(name).length > 0;

/** A cell in double quotes may hold the separator, and doubles its own quotes. */
function splitCells(line, separator) {
  const cell = new RegExp(` *"((?:[^"]|"")*)" *(?=${separator}|$)|[^${separator}]*`, "y");
  const cells = [];
  for (; cell.lastIndex <= line.length; cell.lastIndex += 1) {
    const [whole, withinQuotes] = cell.exec(line);
    cells.push((withinQuotes?.replaceAll('""', '"') ?? whole).trim());
  }
  return cells;
}

// Each of the two readings has `pairs` of a name and a value, the text that it `skipped`, and a
// `fault` if it cannot be used.

/** A row of names, and below it a row of values. */
function readAsTable(lines) {
  let best = { known: 0 };
  lines.forEach((line, row) => {
    const present = SEPARATORS.filter((separator) => line.includes(separator));
    for (const separator of present.length ? present : ["\t", " "]) {
      const split = (text) =>
        splitCells(separator === " " ? text.trim().replace(/ +/g, " ") : text, separator);
      const known = split(line).filter(isName).length;
      if (known > best.known) best = { known, row, split };
    }
  });
  if (!best.known) return { pairs: [], skipped: [] };

  const [names, values = [], ...more] = lines.slice(best.row).map(best.split);
  const pairs = names.map((name, column) => [name, values[column] ?? ""]);
  let fault;
  if (!values.length) {
    fault = "it has a row of names, and no row of values below it.";
  } else if (more.length) {
    fault = `it has ${more.length + 1} rows of values. Paste the names, and one patient’s row.`;
  } else if (values.length !== names.length) {
    fault =
      `its row of names has ${names.length} cells, and its row of values ${values.length}.` +
      " Copy the same columns of both. Between commas, a decimal comma needs quotes.";
  }
  return {
    pairs: pairs.filter(([name]) => isName(name)),
    skipped: [...lines.slice(0, best.row), ...names.filter((name) => name && !isName(name))],
    fault,
  };
}

/** The name that starts a line and the values after it, or null if it starts with none. */
function nameAndValues(line) {
  for (const separator of [...SEPARATORS, "="]) {
    const [name, ...values] = splitCells(line, separator);
    const bare = name.replace(/:$/, "");
    if (values.length && (isName(name) || isName(bare))) {
      while (values.at(-1) === "") values.pop();
      return [isName(name) ? name : bare, values];
    }
  }
  // A name may itself hold colons and spaces, so the longest that fits is taken.
  for (const { 0: mark, index } of [...line.matchAll(/[:\s]|$/g)].slice(0, MOST_WORDS).reverse()) {
    const name = line
      .slice(0, index)
      .trim()
      .replace(/^"(.*)"$/, "$1");
    const value = line.slice(index + 1).trim();
    // "age group old" gives no age.
    const isLevel = (field) => field.choices.some(([level]) => labelKey(level) === labelKey(value));
    const fits = mark === ":" || NUMBER.test(value) || !/[\s,;=:]/.test(value);
    if (isName(name) && (fits || fieldsNamed(name).some(isLevel))) return [name, [value]];
  }
  return null;
}

/** A name and a value on each line. */
function readAsList(lines) {
  const reading = { pairs: [], skipped: [] };
  for (const line of lines) {
    const [name, values] = nameAndValues(line) ?? [];
    if (!name) {
      reading.skipped.push(line.trim().replace(/\s+/g, " "));
      continue;
    }
    reading.pairs.push([name, values[0] ?? ""]);
    if (values.length > 1) {
      reading.fault ??=
        `the line ${quoted(line.trim())} has ${values.length} values.` +
        " Give one patient’s. Between commas, a decimal comma needs quotes.";
    }
  }
  return reading;
}

function canBeRead([name, cell]) {
  const [field] = fieldsNamed(name);
  if (field.kind === "number") return NUMBER.test(cell);
  try {
    return isKnown(readCell(field, cell, []));
  } catch (error) {
    if (error instanceof InputError) return false;
    throw error;
  }
}

function betterReading(table, list) {
  const readable = (reading) => reading.pairs.filter(canBeRead).length;
  const lead = table.pairs.length - list.pairs.length || readable(table) - readable(list);
  if (lead) return lead > 0 ? table : list;
  if (!table.pairs.length) {
    const names = listing(FIELDS.map((field) => field.label));
    throw new InputError(`it has none of the model’s names, which are ${names}.`);
  }
  if (readable(table)) {
    throw new InputError(
      "its values may be beside the names or below them. Leave out what the model does not need.",
    );
  }
  return list.fault ? table : list;
}

/** `cells` by field id, and the text that was `skipped`. */
function readPasted(text) {
  const lines = text.split(/\r\n?|\n/).map((line) => line.replace(/^\uFEFF/, ""));
  const filled = lines.filter((line) => /[^\s,;]/.test(line));
  const { pairs, skipped, fault } = betterReading(readAsTable(filled), readAsList(filled));
  if (fault) throw new InputError(fault);
  const cells = new Map();
  for (const [name, cell] of pairs) {
    const [field, other] = fieldsNamed(name);
    if (other) {
      throw new InputError(
        `${quoted(name)} may be ${field.label} or ${other.label}. Type those values into the form.`,
      );
    }
    if (cells.has(field.id) && cells.get(field.id) !== cell) {
      throw new InputError(
        `it gives ${field.label} twice, as ${quoted(cells.get(field.id))} and ${quoted(cell)}.` +
          " Keep one.",
      );
    }
    cells.set(field.id, cell);
  }
  return { cells, skipped };
}
