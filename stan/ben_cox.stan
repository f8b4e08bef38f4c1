// The Bayesian elastic-net Cox model, in the coordinates that docs/method.md derives.
// reference.stan is the paper's posterior, written plainly.
functions {
  #include functions/kernel.stan
  #include functions/penalties.stan
  #include functions/scaled.stan
}
data {
  int<lower=1> patients;
  int<lower=0> genes;
  int<lower=0> covariates;

  // The predictors stay in a binary file. Stan has no strings, so its path comes as bytes.
  int<lower=1> path_length;
  array[path_length] int design_path;
  int<lower=0, upper=1> rounded; // see native/nuts_chain.hpp
  array[3] int<lower=1> tiling; // panels, columns per panel, rows per block
  int<lower=0, upper=1> fused; // whether to take the single pass over X
  int<lower=1> threads;
  int<lower=0> patient_columns; // of the file's last two matrices; see native/patient_space.hpp
  // Each patient's event, the events closed at their row, and whether they start a stratum. With
  // delayed entry or Efron's ties also the first event that they are at risk for, the first that
  // they no longer are, and the events closed that take Efron's weights.
  int<lower=3, upper=6> risk_set_rows;
  array[risk_set_rows, patients] int<lower=0> risk_sets;

  int<lower=4> score_knots;
  int<lower=4> spline_columns;
  matrix[score_knots, spline_columns] quantile_spline; // each prior's table, side by side
  vector[5] quantile_grid;

  int<lower=1> blocks;
  array[2, blocks] int<lower=0> block_layout; // how many genes, and how many tables come before its own

  int<lower=0, upper=1> scaled; // which hyperprior
  real<lower=0> hyperprior_scale;
  array[2] int<lower=0, upper=1> learned;

  // For the paper's hyperprior.
  vector<lower=0>[2] fixed_penalties;
  real<lower=0> peak_excess;
  vector<lower=0>[2] information; // roughly: per coefficient, and the share of directions it reaches

  // For the scaled one.
  vector<lower=0>[blocks] block_units; // a coefficient's prior SD, per unit of its block's effect SD
  vector<upper=0>[blocks] log_least_share; // of large effects, for a horseshoe; otherwise 0

  // And a quadratic approximation of the log likelihood along each direction.
  int<lower=0> directions;
  array[directions] int<lower=1, upper=blocks> direction_block;
  vector<lower=0>[directions] direction_curvature;
  vector[directions] direction_slope;
  vector[covariates * directions] covariate_drift; // how the covariates' estimate moves along them

  vector[covariates] covariate_centre;
  matrix[covariates, covariates] covariate_whitening;
  real<lower=0> covariate_prior_sd;
}
transformed data {
  array[7] int layout = append_array(tiling, {fused, threads, directions, patient_columns});
  matrix[covariates, directions] drift = to_matrix(covariate_drift, covariates, directions);
}
parameters {
  vector[blocks * sum(learned)] hyper_raw;
  vector[covariates] covariate_raw;
  vector[genes] gene_raw;
}
model {
  vector[covariates] gamma = covariate_centre + covariate_whitening * covariate_raw;
  if (scaled) {
    matrix[2, blocks] hyper = scaled_hyperparameters(hyper_raw, hyperprior_scale, log_least_share);
    vector[directions] effect_sd = hyper[1, direction_block]';
    vector[directions] spreads = direction_spreads(effect_sd, direction_curvature);
    vector[directions] standard = along_directions(gene_raw, design_path, layout, risk_sets);
    vector[directions] leading = direction_scores(standard, effect_sd, spreads, direction_slope);
    vector[genes] scores
        = gene_raw + sum_of_directions(leading - standard, genes, design_path, layout, risk_sets);
    if (covariates && directions) {
      gamma += drift * (effect_sd .* leading);
    }
    hyper_raw ~ std_normal();
    target += sum(log(spreads));
    target += cox_with_gene_prior(scores, scaled_geometry(hyper, block_units), gamma, design_path,
                                  rounded, layout, risk_sets, block_layout, quantile_spline,
                                  quantile_grid);
  } else {
    vector[3] penalty = log_penalties(hyper_raw, learned, fixed_penalties, peak_excess);
    for (k in 1 : 2) {
      if (learned[k]) {
        target += log_half_cauchy(penalty[k], hyperprior_scale);
      }
    }
    target += penalty[3];
    target += cox_with_gene_prior(gene_raw,
                                  prior_geometry(penalty[1], penalty[2], peak_excess, information),
                                  gamma, design_path, rounded, layout, risk_sets, block_layout,
                                  quantile_spline, quantile_grid);
  }
  gamma ~ normal(0, covariate_prior_sd);
}
generated quantities {
  vector[2 * blocks] hyperparameters; // each block's effect SD and share, or lambda1 and lambda2
  vector[genes] beta;
  vector[covariates] gamma = covariate_centre + covariate_whitening * covariate_raw;
  if (scaled) {
    matrix[2, blocks] hyper = scaled_hyperparameters(hyper_raw, hyperprior_scale, log_least_share);
    vector[directions] effect_sd = hyper[1, direction_block]';
    vector[directions] standard = along_directions(gene_raw, design_path, layout, risk_sets);
    vector[directions] leading = direction_scores(
        standard, effect_sd, direction_spreads(effect_sd, direction_curvature), direction_slope);
    for (b in 1 : blocks) {
      hyperparameters[2 * b - 1] = hyper[1, b];
      hyperparameters[2 * b] = inv_logit(log_least_share[b] < 0 ? hyper[2, b] / 2 : hyper[2, b]);
    }
    beta = gene_coefficients(
        gene_raw + sum_of_directions(leading - standard, genes, design_path, layout, risk_sets),
        scaled_geometry(hyper, block_units), block_layout, quantile_spline, quantile_grid);
    if (covariates && directions) {
      gamma += drift * (effect_sd .* leading);
    }
  } else {
    vector[3] penalty = log_penalties(hyper_raw, learned, fixed_penalties, peak_excess);
    hyperparameters = exp(penalty[1 : 2]);
    beta = gene_coefficients(gene_raw,
                             prior_geometry(penalty[1], penalty[2], peak_excess, information),
                             block_layout, quantile_spline, quantile_grid);
  }
}
