/**
 * (effect SD, shape) from two standard normal scores. The effect SD is then exponential with the
 * given mean, and the lasso's share, inv_logit(shape), is uniform.
 */
vector scaled_hyperparameters(vector raw, real mean_effect_sd) {
  vector[3] log_tails = log(erfc([raw[1], raw[2], -raw[2]]' / sqrt2()) / 2);
  return [-mean_effect_sd * log_tails[1], log_tails[3] - log_tails[2]]';
}

/** In a Gaussian approximation, the posterior SD of the scores along each leading direction. */
vector direction_spreads(real effect_sd, vector curvature) {
  return inv_sqrt(1 + square(effect_sd) * curvature);
}

/** The scores along those directions: that approximation's mean, plus `standard` of its SDs. */
vector direction_scores(vector standard, real effect_sd, vector spreads, vector slope) {
  return spreads .* standard + effect_sd * slope .* square(spreads);
}
