// Section 2.3 of the paper, line for line. The tests check ben_cox.stan against it.
// It mixes too slowly for real use.
data {
  int<lower=1> n;
  int<lower=1> p;
  matrix[n, p] X;
  vector[n] y;
  array[n] int<lower=0, upper=1> delta;
}
parameters {
  vector[p] beta;
  vector<lower=0>[p] z;
  real<lower=0> lambda1;
  real<lower=0> lambda2;
}
model {
  vector[n] eta = X * beta;
  for (i in 1 : n) {
    if (delta[i]) {
      real log_risk_set = eta[i];
      for (j in 1 : n) {
        if (j != i && y[j] >= y[i]) {
          log_risk_set = log_sum_exp(log_risk_set, eta[j]);
        }
      }
      target += eta[i] - log_risk_set;
    }
  }
  beta ~ normal(0, inv_sqrt(inv(z) + lambda2));
  z ~ exponential(square(lambda1) / 2);
  lambda1 ~ cauchy(0, 5);
  lambda2 ~ cauchy(0, 5);
}
