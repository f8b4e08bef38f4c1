// BEN-Cox as one would first write it in Stan: beta non-centred, and a log_sum_exp loop.
data {
  int<lower=1> n;
  int<lower=1> p;
  matrix[n, p] X; // sorted by descending time
  vector[n] event;
  vector[n] events_closed; // at the last row of each tied time
}
parameters {
  vector[p] beta_raw;
  vector<lower=0>[p] z;
  real<lower=0> lambda1;
  real<lower=0> lambda2;
}
transformed parameters {
  vector[p] beta = beta_raw .* inv_sqrt(inv(z) + lambda2);
}
model {
  vector[n] eta = X * beta;
  vector[n] log_risk_set;
  log_risk_set[1] = eta[1];
  for (i in 2 : n) {
    log_risk_set[i] = log_sum_exp(log_risk_set[i - 1], eta[i]);
  }
  target += dot_product(event, eta) - dot_product(events_closed, log_risk_set);
  beta_raw ~ std_normal();
  z ~ exponential(square(lambda1) / 2);
  lambda1 ~ cauchy(0, 5);
  lambda2 ~ cauchy(0, 5);
}
