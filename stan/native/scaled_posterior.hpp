// The posterior under the scaled hyperprior, with its gradient written out. It is the density of
// ben_cox.stan, without the cost of automatic differentiation.
#pragma once

#include "../kernel/coefficients.hpp"
#include "../kernel/directions.hpp"
#include "../kernel/likelihood.hpp"
#include "following.hpp"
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

// A position without the directions: the hyperparameters' and the genes' scores, and the covariates.
struct Point {
  Eigen::VectorXd hyperparameters, gamma;
  Eigen::VectorXf scores;
};

// From a move that is reversible for a stand-in with the same prior.
struct Proposal {
  Point point;
  double gain;  // in the stand-in's log likelihood
};

struct Density {
  double log_likelihood = 0, log_posterior = 0;
};

class ScaledPosterior {
 public:
  explicit ScaledPosterior(const Data& data)
      : genes(data.number("genes")),
        covariates(data.number("covariates")),
        directions(data.number("directions")),
        hyperparameters(2 * data.number("blocks")),
        units(data.vector("block_units")),
        spline_(data.vals_r("quantile_spline")),
        blocks_(blocks_of(data.rows("block_layout", 2), spline_.data(), data.number("score_knots"),
                          data.vector("quantile_grid").data())),
        likelihood_(design_of(data)),
        mean_effect_sd_(data.number("hyperprior_scale")),
        log_least_share_(data.vector("log_least_share")),
        block_of_direction_(data.vector("direction_block").cast<int>().array() - 1),
        following_(data, "") {}

  const Design& design() const { return likelihood_.design; }

  const Coefficients& block(int number) const { return blocks_[number]; }
  void use_rounded_forces() { likelihood_.rounded_forces = true; }

  BlockHyperparameters hyper(int block, double sd_score, double share_score) const {
    return {sd_score, share_score, mean_effect_sd_, log_least_share_[block]};
  }

  Eigen::ArrayXd block_sds(const Eigen::VectorXd& few) const {
    Eigen::ArrayXd found(blocks_.size());
    for (int b = 0; b < found.size(); ++b) found[b] = hyper(b, few[2 * b], 0).effect_sd;
    return found;
  }

  // The large effects enter through these two.
  float* offset() { return likelihood_.offset.data(); }
  void follow(const Eigen::VectorXd& shifts) { following_.follow(shifts, 0); }

  double rounded_log_likelihood(const Point& point) {
    try {
      set_coefficients(hypers(point.hyperparameters), point.scores, point.gamma);
    } catch (const std::domain_error&) {  // a score so far out that the prior rules it out
      return -INFINITY;
    }
    return likelihood_.rounded_value();
  }

  // In the log prior, between two points with the same hyperparameters.
  double prior_gain(const Point& from, const Point& to) const {
    return (from.scores - to.scores).dot(from.scores + to.scores) / 2 +
           following_.covariate_log_prior(to.gamma) - following_.covariate_log_prior(from.gamma);
  }

  Eigen::VectorXd along(const Eigen::VectorXf& bulk) const {
    Eigen::VectorXf weights(likelihood_.design.padded_directions());
    directions_of(design()).multiply(bulk.data(), weights.data());
    return weights.head(directions).cast<double>();
  }

  // `at.bulk`, with `leading` in place of its part along the directions.
  void fill_in(const Coordinates& at, const Eigen::VectorXd& leading, Eigen::VectorXf& scores) const {
    Eigen::VectorXf weights = Eigen::VectorXf::Zero(likelihood_.design.padded_directions());
    weights.head(directions) = (leading - at.bulk_along).cast<float>();
    scores = at.bulk;
    directions_of(design()).add(weights.data(), scores.data());
  }

  Point point_of(const Coordinates& at) {
    following_.forward(effect_sds(hypers(at.few)), at.few);
    Point point{at.few.head(hyperparameters), following_.gamma};
    fill_in(at, following_.scores, point.scores);
    return point;
  }

  void move_to(const Point& point, Coordinates& at) {
    at.bulk = point.scores, at.bulk_along = along(point.scores);
    at.few.head(hyperparameters) = point.hyperparameters;
    following_.locate(effect_sds(hypers(at.few)), at.bulk_along, point.gamma, at.few);
  }

  // The coefficients, over their prior SD.
  Eigen::VectorXf quantiles(const Point& point) {
    Eigen::VectorXf found = Eigen::VectorXf::Zero(point.scores.size());
    const std::vector<BlockHyperparameters> hyper = hypers(point.hyperparameters);
    for (std::size_t b = 0; b < blocks_.size(); ++b)
      blocks_[b].forward(point.scores.data(), 1, hyper[b].shape, found.data());
    return found;
  }

  // The density and its gradient, both without the bulk's standard normal prior.
  // With the exact X, `draw` gets the hyperparameters and the coefficients.
  Density evaluate(const Coordinates& at, bool rounded, Coordinates& gradient, Eigen::VectorXf& draw) {
    const std::vector<BlockHyperparameters> hyper = hypers(at.few);
    following_.forward(effect_sds(hyper), at.few);
    fill_in(at, following_.scores, scores_);
    set_coefficients(hyper, scores_, following_.gamma);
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
      gradient.few.segment(2 * b, 2) << slopes.by_scale * units[b] * hyper[b].sd_per_score,
          slopes.by_shape * hyper[b].shape_per_score;
    }
    gradient.bulk_along = along(gradient.bulk);
    const Eigen::ArrayXd by_effect_sd = following_.backward(
        gradient.bulk_along,
        Eigen::VectorXf::Map(likelihood_.by_beta + genes, covariates).cast<double>(), gradient.few);
    for (int k = 0; k < directions; ++k) {
      const int block = block_of_direction_[k];
      gradient.few[2 * block] += by_effect_sd[k] * hyper[block].sd_per_score;
    }
    gradient.few.head(hyperparameters) -= at.few.head(hyperparameters);
    return {fit, fit + following_.log_prior() - at.few.head(hyperparameters).squaredNorm() / 2};
  }

  const int genes, covariates, directions, hyperparameters;
  const Eigen::ArrayXd units;  // a coefficient's prior SD, per unit of its block's effect SD

 private:
  static Design design_of(const Data& data) {
    std::vector<int> layout = data.vals_i("tiling");
    for (const char* name : {"fused", "threads", "directions", "patient_columns"})
      layout.push_back(data.number(name));
    return Design(data.vals_i("design_path"), layout,
                  data.rows("risk_sets", data.number("risk_set_rows")));
  }

  void set_coefficients(const std::vector<BlockHyperparameters>& hyper,
                        const Eigen::VectorXf& scores, const Eigen::VectorXd& gamma) {
    for (std::size_t b = 0; b < blocks_.size(); ++b)
      blocks_[b].forward(scores.data(), hyper[b].effect_sd * units[b], hyper[b].shape,
                         likelihood_.beta);
    Eigen::VectorXf::Map(likelihood_.beta + genes, covariates) = gamma.cast<float>();
  }

  std::vector<BlockHyperparameters> hypers(const Eigen::VectorXd& few) const {
    std::vector<BlockHyperparameters> found;
    for (std::size_t b = 0; b < blocks_.size(); ++b) found.push_back(hyper(b, few[2 * b], few[2 * b + 1]));
    return found;
  }

  Eigen::ArrayXd effect_sds(const std::vector<BlockHyperparameters>& hyper) const {
    return block_of_direction_.unaryExpr([&](int block) { return hyper[block].effect_sd; });
  }

  const std::vector<double> spline_;
  std::vector<Coefficients> blocks_;
  Likelihood likelihood_;
  const double mean_effect_sd_;
  const Eigen::ArrayXd log_least_share_;
  const Eigen::ArrayXi block_of_direction_;
  Following following_;
  Eigen::VectorXf scores_;
};

}  // namespace bencox
