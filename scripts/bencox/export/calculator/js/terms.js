// A patient's row of one cause's predictors, and their stratum. After the modules of prepare/.

/** x, and one more term for each inner knot. */
function restrictedCubic(x, knots) {
  const [beforeLast, last] = knots.slice(-2);
  const cube = (knot) => Math.max(x - knot, 0) ** 3 / (last - knots[0]) ** 2;
  const curved = (knot) =>
    cube(knot) +
    (cube(last) * (beforeLast - knot) - cube(beforeLast) * (last - knot)) / (last - beforeLast);
  return [x, ...knots.slice(0, -2).map(curved)];
}

const indicators = (variable, level) => variable.levels.map((_, own) => Number(own === level));

/** The terms in their natural units. */
function basis(variable, value) {
  if (variable.levels.length) return indicators(variable, value).slice(1);
  if (variable.knots.length) return restrictedCubic(value, variable.knots);
  return [variable.logged ? Math.log(value + variable.shift) : value];
}

function variableTerms(variable, value) {
  return basis(variable, value).map(
    (x, term) => (x - variable.centre[term]) / variable.scale[term],
  );
}

/** A missing value, from the other variables as they were entered. */
function imputed(rule, values) {
  const scores = [...rule.intercept];
  rule.inputs.forEach((position, input) => {
    const [other, value] = [MODEL.variables[position], values[position]];
    if (!isKnown(value)) return;
    const xs = other.levels.length ? indicators(other, value) : [variableTerms(other, value)[0]];
    xs.forEach((x, row) => {
      rule.weights[input][row].forEach((weight, score) => (scores[score] += x * weight));
    });
  });
  const variable = MODEL.variables[rule.variable];
  if (variable.levels.length) return rule.levels[scores.indexOf(Math.max(...scores))];
  const sds = clip(scores[0], -RULES.most_imputed_sds, RULES.most_imputed_sds);
  const term = sds * variable.scale[0] + variable.centre[0];
  return variable.logged ? Math.exp(term) - variable.shift : term;
}

function filledVariables(cause, values) {
  return values.map((value, position) => {
    if (isKnown(value)) return value;
    const rule = cause.imputation.find((own) => own.variable === position);
    return rule ? imputed(rule, values) : MODEL.variables[position].fill;
  });
}

/** Flat beyond its ends. */
function brokenLine(x, knots, heights) {
  let height = heights[0];
  for (let knot = 1; knot < knots.length; knot++) {
    const width = knots[knot] - knots[knot - 1];
    const climbed = width > 0 ? clip(x - knots[knot - 1], 0, width) / width : 0;
    height += climbed * (heights[knot] - heights[knot - 1]);
  }
  return height;
}

function featureTerm(block, feature, value) {
  if (!isKnown(value)) return 0; // the training mean
  if (!block.rank_values) return (value - block.mean[feature]) / block.sd[feature];
  return brokenLine(value, block.rank_values[feature], block.rank_scores[feature]);
}

function interactionTerms({ first, second, centre }, values) {
  const [firsts, seconds] = [first, second].map((position) => {
    const variable = MODEL.variables[position];
    return (variable.levels.length ? basis : variableTerms)(variable, values[position]);
  });
  const products = firsts.flatMap((a) => seconds.map((b) => a * b));
  return products.map((product, term) => product - centre[term]);
}

/**
 * The terms `x`, with the ids of the fields that each is `from`; the `variables` with their gaps
 * filled; and the `stratum`, with its `baseline` if it has one.
 */
function designOf(cause, patient) {
  const variables = filledVariables(cause, patient.variables);
  const design = { cause, patient, variables, x: [], from: [], stratum: 0 };
  const add = (terms, ...fields) => {
    design.x.push(...terms);
    design.from.push(...terms.map(() => fields.map((field) => field.id)));
  };
  for (const block of cause.blocks) {
    for (const feature of cause.features[block]) {
      const term = featureTerm(MODEL.blocks[block], feature, patient.blocks[block][feature]);
      add([term], featureField(block, feature));
    }
  }
  for (const position of cause.covariates) {
    add(variableTerms(MODEL.variables[position], variables[position]), variableField(position));
  }
  for (const pair of cause.interactions) {
    add(interactionTerms(pair, variables), variableField(pair.first), variableField(pair.second));
  }
  for (const position of cause.strata) {
    design.stratum = design.stratum * MODEL.variables[position].levels.length + variables[position];
  }
  design.baseline = cause.baselines.find(({ stratum }) => stratum === design.stratum);
  return design;
}

/** The sum of x times the coefficients, over all the terms or from `start` to `stop`. */
function linearPredictor(x, coefficients, start = 0, stop = x.length) {
  let total = 0;
  for (let term = start; term < stop; term++) total += x[term] * coefficients[term];
  return total;
}
