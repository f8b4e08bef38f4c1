/** Log density of log(lambda) when lambda is half-Cauchy(0, scale), less a constant. */
real log_half_cauchy(real log_lambda, real scale) {
  real centred = log_lambda - log(scale);
  return centred - log1p_exp(2 * centred);
}

/**
 * Log of the prior's precision over lambda1^2 / 2 + lambda2, roughly: zero for a pure lasso or
 * ridge, largest between them. It only straightens the posterior, so any peak is correct.
 */
real log_precision_excess(real shape, real peak_excess) {
  return log1p(peak_excess / cosh(shape / 2));
}

/**
 * (log lambda1, log lambda2, log Jacobian) from the sampled coordinates.
 *
 * With both penalties learned, these are the prior's log precision, which the data pin down, and
 * its shape, log(lambda1^2 / 2 / lambda2). The hyperprior has a lasso-like and a ridge-like mode
 * in the shape, which drift apart as the precision grows; stretching the shape by that gap keeps them together.
 */
vector log_penalties(vector raw, array[] int learned, vector fixed, real peak_excess) {
  if (sum(learned) < 2) {
    return [learned[1] ? raw[1] : log(fixed[1]), learned[2] ? raw[1] : log(fixed[2]), 0]';
  }
  real gap = log1p_exp(raw[1] - 4);
  real side = tanh(raw[2]);
  real shape = raw[2] + gap * side;
  real log_total = raw[1] - log_precision_excess(shape, peak_excess);
  return [(log(2) + log_total + log_inv_logit(shape)) / 2, log_total + log1m_inv_logit(shape),
          log1p(gap * (1 - square(side)))]';
}

/**
 * (spread, scale, shape) of the coefficients' prior. The spread is about the posterior SD of a
 * score: 1 where the data say little (non-centred), smaller where they say much (centred). With
 * more genes than events, the data reach only a share of the directions, however much they say.
 */
vector prior_geometry(real log_lambda1, real log_lambda2, real peak_excess, vector information) {
  real log_lasso = 2 * log_lambda1 - log(2);
  real shape = log_lasso - log_lambda2;
  real log_total = log_sum_exp(log_lasso, log_lambda2);
  real variance = exp(-log_total - log_precision_excess(shape, peak_excess));
  real data_over_prior = information[1] * variance, share = information[2];
  return [sqrt(1 - share + square(share) / (share + data_over_prior)), exp(-log_total / 2), shape]';
}
