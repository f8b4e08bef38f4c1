/**
 * Each block's (effect SD, shape), from two standard normal scores per block. The effect SD is
 * exponential with the given mean. For an elastic net, the lasso's share, inv_logit(shape), is
 * uniform. For a horseshoe, the share of large effects, inv_logit(shape / 2), is log-uniform.
 */
matrix scaled_hyperparameters(vector raw, real mean_effect_sd, vector log_least_share) {
  matrix[2, rows(log_least_share)] hyper;
  for (b in 1 : cols(hyper)) {
    vector[3] tails = erfc([raw[2 * b - 1], raw[2 * b], -raw[2 * b]]' / sqrt2()) / 2;
    hyper[1, b] = -mean_effect_sd * log(tails[1]);
    if (log_least_share[b] < 0) {
      real log_share = tails[2] * log_least_share[b];
      hyper[2, b] = 2 * (log_share - log1m_exp(log_share));
    } else {
      hyper[2, b] = log(tails[3] / tails[2]);
    }
  }
  return hyper;
}

/** Each block's (spread, scale, shape), as the kernel takes them. */
vector scaled_geometry(matrix hyper, vector block_units) {
  return to_vector([rep_row_vector(1, cols(hyper)), hyper[1] .* block_units', hyper[2]]);
}

/** In a Gaussian approximation, the posterior SD of the scores along each leading direction. */
vector direction_spreads(vector effect_sd, vector curvature) {
  return inv_sqrt(1 + square(effect_sd) .* curvature);
}

/** The scores along those directions: that approximation's mean, plus `standard` of its SDs. */
vector direction_scores(vector standard, vector effect_sd, vector spreads, vector slope) {
  return spreads .* standard + effect_sd .* slope .* square(spreads);
}
