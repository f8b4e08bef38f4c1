// The posterior under the scaled hyperprior, with its gradient written out. It is the density of
// ben_cox.stan, without the cost of automatic differentiation.
#pragma once

#include "../kernel/coefficients.hpp"
#include "../kernel/directions.hpp"
#include "../kernel/likelihood.hpp"
#include "data.hpp"

namespace bencox {

// A position, a momentum or a force. Only the part of `bulk` outside the leading directions counts.
// Its part along them is carried beside it and taken off when needed, which saves two products with V.
struct Coordinates {
  Eigen::VectorXf bulk;
  Eigen::VectorXd bulk_along;  // V bulk
  Eigen::VectorXd few;         // two hyperparameters, the covariates, and the leading directions

  double bulk_squares() const {
    const double all = vectorised([&](auto) {
      const float* values = bulk.data();
      const int size = bulk.size();
      double sum = 0;
#pragma omp simd reduction(+ : sum)
      for (int j = 0; j < size; ++j) sum += double(values[j]) * values[j];
      return sum;
    });
    return all - bulk_along.squaredNorm();
  }
};

class ScaledPosterior {
 public:
  explicit ScaledPosterior(const Data& data)
      : genes(data.number("genes")),
        covariates(data.number("covariates")),
        directions(data.number("directions")),
        spline_(data.vals_r("quantile_spline")),
        coefficients_(spline_.data(), data.number("score_knots"), data.number("shape_knots"),
                      grid_of(data), genes),
        likelihood_(design_of(data)),
        mean_effect_sd_(data.number("hyperprior_scale")),
        covariate_precision_(std::pow(data.number("covariate_prior_sd"), -2)),
        curvature_(data.vector("direction_curvature")),
        slope_(data.vector("direction_slope")),
        centre_(data.vector("covariate_centre")),
        whitening_(data.vector("covariate_whitening").reshaped(covariates, covariates)),
        drift_(data.vector("covariate_drift").reshaped(covariates, directions)) {}

  int columns() const { return likelihood_.design.columns(); }

  Eigen::VectorXd along(const Eigen::VectorXf& bulk) const {
    Eigen::VectorXf weights(likelihood_.design.padded_directions());
    project(likelihood_.design, bulk.data(), weights.data());
    return weights.head(directions).cast<double>();
  }

  // `at.bulk`, with `leading` in place of its part along the directions.
  void fill_in(const Coordinates& at, const Eigen::VectorXd& leading, Eigen::VectorXf& scores) const {
    Eigen::VectorXf weights = Eigen::VectorXf::Zero(likelihood_.design.padded_directions());
    weights.head(directions) = (leading - at.bulk_along).cast<float>();
    scores = at.bulk;
    add_directions(likelihood_.design, weights.data(), scores.data());
  }

  // The log density and its gradient, both without the bulk's standard normal prior.
  // With the exact X, `draw` gets the hyperparameters and the coefficients.
  double evaluate(const Coordinates& at, bool rounded, Coordinates& gradient, Eigen::VectorXf& draw) {
    const double sd_score = at.few[0], share_score = at.few[1];
    const double effect_sd = -mean_effect_sd_ * std::log(upper_tail(sd_score));
    const double lasso = upper_tail(-share_score), ridge = upper_tail(share_score);
    const double shape = std::log(lasso / ridge);
    if (!std::isfinite(effect_sd + shape)) throw std::domain_error("a hyperparameter overflows");
    const Eigen::ArrayXd standard = at.few.tail(directions);
    const Eigen::ArrayXd variance = (1 + effect_sd * effect_sd * curvature_).inverse();
    const Eigen::ArrayXd spread = variance.sqrt();
    const Eigen::VectorXd leading = spread * standard + effect_sd * slope_ * variance;
    const Eigen::VectorXd drifted = drift_ * leading;
    const Eigen::VectorXd gamma =
        centre_ + whitening_ * at.few.segment(2, covariates) + effect_sd * drifted;

    fill_in(at, leading, scores_);
    coefficients_.forward(scores_.data(), effect_sd / std::sqrt(genes), shape, likelihood_.beta);
    Eigen::VectorXf::Map(likelihood_.beta + genes, covariates) = gamma.cast<float>();
    if (!rounded) {
      draw.resize(2 + genes + covariates);
      draw << effect_sd, lasso, Eigen::VectorXf::Map(likelihood_.beta, genes + covariates);
    }
    const double fit = likelihood_.evaluate(rounded);
    ++likelihood_.gradients;

    const auto slopes = coefficients_.backward(likelihood_.by_beta, gradient.bulk.data());
    gradient.bulk_along = along(gradient.bulk);
    const Eigen::VectorXd by_gamma =
        Eigen::VectorXf::Map(likelihood_.by_beta + genes, covariates).cast<double>() -
        covariate_precision_ * gamma;
    const Eigen::ArrayXd by_leading =
        gradient.bulk_along - leading + effect_sd * drift_.transpose() * by_gamma;
    const Eigen::ArrayXd log_spread_slope = -effect_sd * curvature_ * variance;
    const Eigen::ArrayXd leading_slope = spread * standard * log_spread_slope +
                                         slope_ * variance * (1 + 2 * effect_sd * log_spread_slope);
    const double by_effect_sd = slopes.by_scale / std::sqrt(genes) + by_gamma.dot(drifted) +
                                (by_leading * leading_slope + log_spread_slope).sum();
    gradient.few << by_effect_sd * mean_effect_sd_ * bell(sd_score) / upper_tail(sd_score) - sd_score,
        slopes.by_shape * bell(share_score) / (lasso * ridge) - share_score,
        whitening_.transpose() * by_gamma, by_leading * spread;
    return fit + spread.log().sum() -
           (leading.squaredNorm() + at.few.head(2).squaredNorm() +
            covariate_precision_ * gamma.squaredNorm()) / 2;
  }

  const int genes, covariates, directions;

 private:
  static double upper_tail(double score) { return std::erfc(score * M_SQRT1_2) / 2; }
  static double bell(double score) { return std::exp(-score * score / 2) / std::sqrt(2 * M_PI); }

  static QuantileGrid grid_of(const Data& data) {
    const Eigen::VectorXd grid = data.vector("quantile_grid");
    return {grid[0], grid[1], grid[2], grid[3]};
  }

  static Design design_of(const Data& data) {
    std::vector<int> layout = data.vals_i("tiling");
    for (const char* name : {"fused", "threads", "directions"}) layout.push_back(data.number(name));
    const std::vector<int> cells = data.vals_i("risk_sets");  // patient by patient
    std::vector<std::vector<int>> risk_sets(3);
    for (std::size_t k = 0; k < cells.size(); ++k) risk_sets[k % 3].push_back(cells[k]);
    return Design(data.vals_i("design_path"), layout, risk_sets);
  }

  const std::vector<double> spline_;
  Coefficients coefficients_;
  Likelihood likelihood_;
  const double mean_effect_sd_, covariate_precision_;
  const Eigen::ArrayXd curvature_, slope_;
  const Eigen::VectorXd centre_;
  const Eigen::MatrixXd whitening_, drift_;
  Eigen::VectorXf scores_;
};

}  // namespace bencox
