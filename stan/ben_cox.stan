// The Bayesian elastic-net Cox model, in the coordinates that docs/method.md derives.
// reference.stan is the same posterior, written plainly.
functions {
  #include functions/kernel.stan
  #include functions/penalties.stan
}
data {
  int<lower=1> patients;
  int<lower=0> genes;
  int<lower=0> covariates;

  // The predictors stay in a binary file. Stan has no strings, so its path comes as bytes.
  int<lower=1> path_length;
  array[path_length] int design_path;
  int<lower=0, upper=1> rounded; // see native/chain.hpp
  array[3] int<lower=1> tiling; // panels, columns per panel, rows per block
  int<lower=0, upper=1> fused; // whether to take the single pass over X
  int<lower=1> threads;
  array[3, patients] int<lower=0> risk_sets; // event, events closed at this row, starts a stratum

  int<lower=4> score_knots;
  int<lower=4> shape_knots;
  matrix[score_knots, shape_knots] quantile_spline;
  vector[4] quantile_grid;
  real<lower=0> peak_excess;

  array[2] int<lower=0, upper=1> learned;
  vector<lower=0>[2] fixed_penalties;
  real<lower=0> hyperprior_scale;
  vector<lower=0>[2] information; // roughly: per coefficient, and the share of directions it reaches

  vector[covariates] covariate_centre;
  matrix[covariates, covariates] covariate_whitening;
  real<lower=0> covariate_prior_sd;
}
transformed data {
  array[5] int layout = append_array(tiling, {fused, threads});
}
parameters {
  vector[sum(learned)] hyper_raw;
  vector[covariates] covariate_raw;
  vector[genes] gene_raw;
}
model {
  vector[3] penalty = log_penalties(hyper_raw, learned, fixed_penalties, peak_excess);
  vector[3] geometry = prior_geometry(penalty[1], penalty[2], peak_excess, information);
  vector[covariates] gamma = covariate_centre + covariate_whitening * covariate_raw;

  for (k in 1 : 2) {
    if (learned[k]) {
      target += log_half_cauchy(penalty[k], hyperprior_scale);
    }
  }
  target += penalty[3];
  gamma ~ normal(0, covariate_prior_sd);
  target += cox_with_gene_prior(gene_raw, geometry, gamma, design_path, rounded, layout, risk_sets,
                                quantile_spline, quantile_grid);
}
generated quantities {
  vector[2] hyperparameters // lambda1 and lambda2
      = exp(log_penalties(hyper_raw, learned, fixed_penalties, peak_excess)[1 : 2]);
  vector[genes] beta;
  vector[covariates] gamma = covariate_centre + covariate_whitening * covariate_raw;
  {
    vector[3] geometry = prior_geometry(log(hyperparameters[1]), log(hyperparameters[2]), peak_excess,
                                        information);
    beta = gene_coefficients(gene_raw, geometry, quantile_spline, quantile_grid);
  }
}
