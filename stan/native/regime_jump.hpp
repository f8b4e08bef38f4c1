// A Metropolis move between the lasso-like and the ridge-like regime. With thousands of genes, the
// hyperprior's valley between them is too deep for NUTS to cross often.
//
// The shape coordinate is driven to its mirror image while the coefficients follow by leapfrog
// steps (Nilmeier and others, 2011). That map keeps volume and is its own reverse, so the valley's
// depth never enters the acceptance.
#pragma once

#include <optional>
#include <stan/mcmc/sample.hpp>
#include <stan/model/gradient.hpp>
#include <stan/model/model_base.hpp>

namespace bencox {

constexpr int kLogPrecision = 0, kShape = 1;  // in hyper_raw
constexpr double kShallowBelow = 8;           // in log precision; there, NUTS needs no help
constexpr double kJumpDuration = 12;          // about two periods of a score
constexpr int kMostJumpSteps = 256;

// From 1 to -1, and slowest in the middle, where the prior changes most.
inline double jump_path(double progress) {
  const double s = 1 - 2 * progress;
  return s * (0.35 + 0.65 * s * s);
}

inline std::optional<stan::mcmc::sample> jump_regime(const stan::model::model_base& model,
                                                     const stan::mcmc::sample& from,
                                                     Eigen::VectorXd inv_metric, double step_size,
                                                     stan::rng_t& rng) {
  Eigen::VectorXd point = from.cont_params(), momentum(point.size()), gradient;
  if (point[kLogPrecision] < kShallowBelow) return {};
  // A jump to the ridge is tried about as rarely as the hyperprior would let it succeed.
  const double shape = point[kShape], log_rarity = std::log(3) - point[kLogPrecision] / 2;
  const auto log_uniform = [&] { return std::log(stan::math::uniform_rng(0, 1, rng)); };
  if (shape > 0 && log_uniform() > log_rarity) return {};

  for (int i = 0; i < point.size(); ++i)
    momentum[i] = stan::math::std_normal_rng(rng) / std::sqrt(inv_metric[i]);
  inv_metric[kLogPrecision] = inv_metric[kShape] = 0;
  double density;
  const auto energy = [&] { return momentum.cwiseAbs2().dot(inv_metric) / 2 - density; };
  const int steps = std::min<double>(std::ceil(kJumpDuration / step_size), kMostJumpSteps);
  stan::model::gradient(model, point, density, gradient);
  const double first_energy = energy();
  try {
    for (int step = 1; step <= steps; ++step) {
      momentum += step_size / 2 * gradient;
      point += step_size * inv_metric.cwiseProduct(momentum);
      point[kShape] = shape * jump_path(double(step) / steps);
      stan::model::gradient(model, point, density, gradient);
      momentum += step_size / 2 * gradient;
    }
  } catch (const std::domain_error&) {
    return {};
  }
  if (!(log_uniform() < first_energy - energy() + (shape > 0 ? -log_rarity : log_rarity)))
    return {};
  return stan::mcmc::sample(point, density, from.accept_stat());
}

}  // namespace bencox
