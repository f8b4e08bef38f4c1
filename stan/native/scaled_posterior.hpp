// The posterior under the scaled hyperprior, with its gradient written out. It is the density of
// ben_cox.stan, without the cost of automatic differentiation.
#pragma once

#include "../kernel/coefficients.hpp"
#include "../kernel/directions.hpp"
#include "../kernel/likelihood.hpp"
#include "data.hpp"
#include "hyperparameters.hpp"

namespace bencox {

// A position, a momentum or a force. Only the part of `bulk` outside the leading directions counts.
// Its part along them is carried beside it and taken off when needed, which saves two products with V.
struct Coordinates {
  Eigen::VectorXf bulk;
  Eigen::VectorXd bulk_along;  // V bulk
  Eigen::VectorXd few;         // two hyperparameters per block, the covariates, and the leading directions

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
        hyperparameters(2 * data.number("blocks")),
        spline_(data.vals_r("quantile_spline")),
        blocks_(blocks_of(data.rows("block_layout", 2), spline_.data(), data.number("score_knots"),
                          data.vector("quantile_grid").data())),
        likelihood_(design_of(data)),
        mean_effect_sd_(data.number("hyperprior_scale")),
        covariate_precision_(std::pow(data.number("covariate_prior_sd"), -2)),
        units_(data.vector("block_units")),
        log_least_share_(data.vector("log_least_share")),
        block_of_direction_(data.vector("direction_block").cast<int>().array() - 1),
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
    std::vector<BlockHyperparameters> hyper;
    for (std::size_t b = 0; b < blocks_.size(); ++b)
      hyper.emplace_back(at.few[2 * b], at.few[2 * b + 1], mean_effect_sd_, log_least_share_[b]);
    const Eigen::ArrayXd effect_sd =
        block_of_direction_.unaryExpr([&](int block) { return hyper[block].effect_sd; });
    const Eigen::ArrayXd standard = at.few.tail(directions);
    const Eigen::ArrayXd variance = (1 + effect_sd * effect_sd * curvature_).inverse();
    const Eigen::ArrayXd spread = variance.sqrt();
    const Eigen::ArrayXd leading = spread * standard + effect_sd * slope_ * variance;
    const Eigen::VectorXd gamma = centre_ + whitening_ * at.few.segment(hyperparameters, covariates) +
                                  drift_ * (effect_sd * leading).matrix();

    fill_in(at, leading, scores_);
    for (std::size_t b = 0; b < blocks_.size(); ++b)
      blocks_[b].forward(scores_.data(), hyper[b].effect_sd * units_[b], hyper[b].shape,
                         likelihood_.beta);
    Eigen::VectorXf::Map(likelihood_.beta + genes, covariates) = gamma.cast<float>();
    if (!rounded) {
      draw.resize(hyperparameters + genes + covariates);
      for (std::size_t b = 0; b < blocks_.size(); ++b)
        draw.segment(2 * b, 2) << hyper[b].effect_sd, hyper[b].share;
      draw.tail(genes + covariates) = Eigen::VectorXf::Map(likelihood_.beta, genes + covariates);
    }
    const double fit = likelihood_.evaluate(rounded);
    ++likelihood_.gradients;

    for (std::size_t b = 0; b < blocks_.size(); ++b) {
      const auto slopes = blocks_[b].backward(likelihood_.by_beta, gradient.bulk.data());
      gradient.few.segment(2 * b, 2) << slopes.by_scale * units_[b] * hyper[b].sd_per_score,
          slopes.by_shape * hyper[b].shape_per_score;
    }
    gradient.bulk_along = along(gradient.bulk);
    const Eigen::VectorXd by_gamma =
        Eigen::VectorXf::Map(likelihood_.by_beta + genes, covariates).cast<double>() -
        covariate_precision_ * gamma;
    const Eigen::ArrayXd by_drift = drift_.transpose() * by_gamma;
    const Eigen::ArrayXd by_leading = gradient.bulk_along.array() - leading + effect_sd * by_drift;
    const Eigen::ArrayXd log_spread_slope = -effect_sd * curvature_ * variance;
    const Eigen::ArrayXd leading_slope = spread * standard * log_spread_slope +
                                         slope_ * variance * (1 + 2 * effect_sd * log_spread_slope);
    const Eigen::ArrayXd by_effect_sd =
        by_drift * leading + by_leading * leading_slope + log_spread_slope;
    for (int k = 0; k < directions; ++k) {
      const int block = block_of_direction_[k];
      gradient.few[2 * block] += by_effect_sd[k] * hyper[block].sd_per_score;
    }
    gradient.few.head(hyperparameters) -= at.few.head(hyperparameters);
    gradient.few.segment(hyperparameters, covariates) = whitening_.transpose() * by_gamma;
    gradient.few.tail(directions) = by_leading * spread;
    return fit + spread.log().sum() -
           (leading.square().sum() + at.few.head(hyperparameters).squaredNorm() +
            covariate_precision_ * gamma.squaredNorm()) / 2;
  }

  const int genes, covariates, directions, hyperparameters;

 private:
  static Design design_of(const Data& data) {
    std::vector<int> layout = data.vals_i("tiling");
    for (const char* name : {"fused", "threads", "directions"}) layout.push_back(data.number(name));
    return Design(data.vals_i("design_path"), layout,
                  data.rows("risk_sets", data.number("risk_set_rows")));
  }

  const std::vector<double> spline_;
  std::vector<Coefficients> blocks_;
  Likelihood likelihood_;
  const double mean_effect_sd_, covariate_precision_;
  const Eigen::ArrayXd units_, log_least_share_;
  const Eigen::ArrayXi block_of_direction_;
  const Eigen::ArrayXd curvature_, slope_;
  const Eigen::VectorXd centre_;
  const Eigen::MatrixXd whitening_, drift_;
  Eigen::VectorXf scores_;
};

}  // namespace bencox
