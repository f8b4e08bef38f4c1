// What the export put into the page. A missing number is NaN throughout, and so is a missing level.
"use strict";

const {
  model: MODEL, // see export/description.py
  rules: RULES, // the limits and words of `bencox predict`
  fields: FIELDS,
  parts: PARTS, // for each cause, what has a contribution
  outcomes: OUTCOMES, // any event, and then each competing cause
  event: EVENT, // as in "death", or "the event" without a label
  origin: ORIGIN, // as in "diagnosis"; may be empty
  block_labels: BLOCK_LABELS,
} = JSON.parse(document.getElementById("data").textContent);

const FIELD_BY_ID = new Map(FIELDS.map((field) => [field.id, field]));
const variableField = (variable) => FIELD_BY_ID.get(`variable-${variable}`);
const featureField = (block, feature) => FIELD_BY_ID.get(`feature-${block}-${feature}`);
const outcomeLabel = (name) => OUTCOMES.find(({ cause }) => cause === name).label;

const isKnown = (value) => !Number.isNaN(value);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const clip = (value, low, high) => Math.min(Math.max(value, low), high);

/** Interpolated between the sorted values, as NumPy does. */
function quantiles(values, shares) {
  const sorted = Float64Array.from(values).sort();
  return shares.map((share) => {
    const position = share * (sorted.length - 1);
    const low = sorted[Math.floor(position)];
    return low + (sorted[Math.ceil(position)] - low) * (position % 1);
  });
}

const median = (values) => quantiles(values, [0.5])[0];

/** The 95% interval of the draws. A point estimate has none. */
function intervalOf(draws, withheld) {
  const given = MODEL.posterior && !withheld;
  const [lower, upper] = given ? quantiles(draws, RULES.interval) : [NaN, NaN];
  return { lower, upper };
}
