// What the reader must know about the fit, filled gaps, and risks that are lacking.
// After model/support.py.

const NOT_CONVERGED = "The model did not converge, so its risks and intervals may be wrong.";

const inYears = (years) => `${printed(years)} ${years === 1 ? "year" : "years"}`;

/** A level by its label, or a number. */
function valueInWords(field, value) {
  if (field.kind === "number") return printed(value);
  return field.choices[field.kind === "mutation" ? Math.min(value, 1) : value][1];
}

function imputationWarnings(patient, designs) {
  return patient.variables.flatMap((value, position) => {
    if (isKnown(value)) return [];
    const field = variableField(position);
    const users = designs.filter(({ cause }) =>
      [...cause.covariates, ...cause.strata].includes(position),
    );
    return users.map(({ cause, variables }) => {
      let source = field.kind === "level" ? "the commonest level" : "the training median";
      if (cause.imputation.some((rule) => rule.variable === position)) {
        source = "what the model expects from the other clinical values";
      }
      const filled = valueInWords(field, Number(variables[position].toPrecision(4)));
      return `${field.label}: missing, so it is set to ${filled}, ${source}.`;
    });
  });
}

function inStratum({ cause, variables }) {
  const levels = cause.strata.map((position) => {
    const field = variableField(position);
    return `${field.label}: ${valueInWords(field, variables[position])}`;
  });
  return levels.length ? ` in the stratum “${levels.join(", ")}”` : "";
}

function timeWarnings(design, years) {
  const { baseline, cause } = design;
  const where = inStratum(design);
  const label = outcomeLabel(cause.cause);
  const event = cause.cause === "all" ? "an event" : `an event of the cause “${label}”`;
  if (!baseline) return [`No risk is given, since no training patient${where} had ${event}.`];

  const beyond = years.find((time) => time * RULES.days_per_year > baseline.last_day);
  if (beyond === undefined) return [];
  return [
    `${inYears(beyond)} is beyond the training follow-up of ${baseline.follow_up}${where},` +
      " so no risk is given from there.",
  ];
}

function supportWarnings(patient, designs, years) {
  const aboutTimes = designs.flatMap((design) => timeWarnings(design, years));
  const aboutFit = MODEL.converged === false ? [NOT_CONVERGED] : [];
  return [...new Set([...aboutFit, ...imputationWarnings(patient, designs), ...aboutTimes])];
}
