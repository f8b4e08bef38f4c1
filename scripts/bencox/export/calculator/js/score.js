// What makes up a patient's risk score, and their risk group.
// After model/contributions.py and model/risk_groups.py.

/** What the terms from `start` to `stop` add to the score. By default, the score itself. */
function contributionOf({ cause, x, from, patient }, start, stop) {
  const byPeriod = cause.draws.map((draws) =>
    draws.map((draw) => linearPredictor(x, draw, start, stop)),
  );
  const draws = addDraws(byPeriod).map((total) => total / byPeriod.length);
  const values = from.slice(start, stop).flatMap((ids) => ids.map((id) => patient.entered.get(id)));
  const withheld = !values.every(isKnown) || (start === undefined && MODEL.no_intervals);
  return { mean: linearPredictor(x, cause.mean, start, stop), ...intervalOf(draws, withheld) };
}

/** The largest first, each with the ids of the fields that it is `from`. */
function contributionsOf(design, parts) {
  const rows = parts.map(({ label, start, stop }) => ({
    label,
    from: design.from[start],
    ...contributionOf(design, start, stop),
  }));
  return rows.sort((a, b) => Math.abs(b.mean) - Math.abs(a.mean));
}

function valueToCut(rule, patient) {
  if (rule.of === "given_score") return patient.variables[0];
  // A recalibrated model keeps the groups of the model that it came from.
  const model = MODEL.grouped_by ?? MODEL;
  const designs = model.causes.map((cause) => designOf(cause, patient));
  if (rule.of === "risk") {
    const risks = predictRisks(model, designs, [rule.years * RULES.days_per_year]);
    return risks[OUTCOMES.findIndex(({ cause }) => cause === rule.cause)][0].mean;
  }
  const { x, cause } = designs.find((design) => design.cause.cause === rule.cause);
  return Number(linearPredictor(x, cause.mean).toFixed(10));
}

/** For each stored rule, the `value` that it cuts and the `group`: from 1, or NaN for none. */
function riskGroupsOf(patient) {
  return MODEL.risk_groups.map((rule) => {
    const value = valueToCut(rule, patient);
    const group = isKnown(value) ? 1 + rule.cuts.filter((cut) => cut < value).length : NaN;
    return { ...rule, value, group };
  });
}
