// Risks over time, for each draw and then summarised. After model/risk.py.

/** Each draw's hazard of one cause over the days (start, end], which lie within one period. */
function hazardBetween({ cause, baseline, etas }, start, end) {
  const eta = etas[cause.cut_days.filter((cut) => cut < end).length];
  // On the log scale, since a linear predictor or a baseline alone may overflow.
  const hazard = new Float64Array(eta.length);
  const [least, most] = RULES.log_hazard_range;
  baseline.time.forEach((last, span) => {
    const first = baseline.time[span - 1] ?? 0;
    const [from, to] = [start, end].map((day) => clip((day - first) / (last - first), 0, 1));
    for (let draw = 0; to > from && draw < eta.length; draw++) {
      const tilt = baseline.tilt[span][draw] || 1e-12;
      const logShare = tilt * from + Math.log(Math.expm1(tilt * (to - from)) / Math.expm1(tilt));
      const logHazard = eta[draw] + baseline.log_hazard[span][draw] + logShare;
      hazard[draw] += Math.exp(clip(logHazard, least, most));
    }
  });
  return hazard;
}

const addDraws = (rows) => rows.reduce((a, b) => a.map((value, draw) => value + b[draw]));

/** Those who leave in a step are shared among its causes, so the risks sum to 1 - survival. */
function advance(incidence, causes, start, end) {
  const hazards = causes.map((own) => hazardBetween(own, start, end));
  const total = addDraws(hazards);
  const gone = addDraws(incidence);
  return incidence.map((soFar, cause) =>
    soFar.map((risk, draw) => {
      if (!total[draw]) return risk;
      const leaving = Math.max(1 - gone[draw], 0) * -Math.expm1(-total[draw]);
      return risk + (leaving * hazards[cause][draw]) / total[draw];
    }),
  );
}

/** With one cause, any steps give the same risks. Competing causes take those of the model. */
function stepEnds(model, designs, days) {
  if (designs.length === 1) return [...designs[0].cause.cut_days, ...days].sort((a, b) => a - b);
  const fits = ({ strata }) => designs.every(({ stratum }, cause) => stratum === strata[cause]);
  return model.steps.find(fits).ends;
}

function lastSupportedDay(designs) {
  return Math.min(...designs.map(({ baseline }) => baseline?.last_day ?? -Infinity));
}

/**
 * For each of OUTCOMES and each of the ascending `days`: the `mean` risk, its `lower` and its
 * `upper` limit. Each is NaN where the training data cannot give it.
 */
function predictRisks(model, designs, days) {
  const risks = OUTCOMES.map(() => days.map(() => ({ mean: NaN, lower: NaN, upper: NaN })));
  const supported = days.filter((day) => day <= lastSupportedDay(designs));
  if (!supported.length) return risks;

  const causes = designs.map(({ cause, baseline, x }) => {
    const etas = cause.draws.map((draws) => draws.map((draw) => linearPredictor(x, draw)));
    return { cause, baseline, etas };
  });
  const earlyDays = designs.map(({ baseline }) => baseline.early_day);
  if (designs.length > 1) earlyDays.unshift(Math.min(...earlyDays));
  const ends = [-1, ...stepEnds(model, designs, supported)];
  let incidence = causes.map(({ etas }) => new Float64Array(etas[0].length));
  let step = 0;
  supported.forEach((day, position) => {
    for (; ends[step + 1] <= day; step++) {
      incidence = advance(incidence, causes, ends[step], ends[step + 1]);
    }
    const now = advance(incidence, causes, ends[step], day);
    if (now.length > 1) now.unshift(addDraws(now).map((risk) => Math.min(risk, 1)));
    now.forEach((draws, outcome) => {
      const interval = intervalOf(draws, designs[0].patient.noInterval);
      risks[outcome][position] = { mean: sum(draws) / draws.length, ...interval };
      if (day < earlyDays[outcome]) risks[outcome][position].lower *= 0;
    });
  });
  return risks;
}
