// One chain under the scaled hyperprior: split Hamiltonian Monte Carlo (Shahbaba and others, 2014).
//
// In the model's coordinates the posterior is nearly a standard normal, whose motion is a rotation
// of position and momentum. That is done exactly, so the step is limited only by the force that
// remains, however many genes there are. A quarter turn gives an independent draw.
//
// A trajectory's inner forces come from the 16-bit copy of X. Those at its two ends, and the
// energies that decide whether it is accepted, come from the exact one.
#pragma once

#include <boost/random/normal_distribution.hpp>
#include <random>
#include <stan/mcmc/stepsize_adaptation.hpp>

#include "scaled_posterior.hpp"

namespace bencox {

constexpr double kShortestTurn = 1.3, kLongestTurn = 2.1;  // in radians
constexpr double kLongestStep = 0.9, kShortStepShare = 0.2;
constexpr double kDivergentAbove = 1000;  // in energy, as for Stan's NUTS

class RotationChain {
 public:
  explicit RotationChain(Data& data)
      : data_(data),
        posterior_(data),
        adapted_(posterior_.hyperparameters + posterior_.covariates),
        step_size_(data.number("step_size")),
        most_steps_(1 << int(data.number("max_treedepth"))) {
    std::seed_seq seeds{int(data.number("seed")), int(data.number("chain"))};
    rng_.seed(seeds);
    const int few = adapted_ + posterior_.directions;
    centre_ = Eigen::ArrayXd::Zero(few), sd_ = Eigen::ArrayXd::Ones(few);
    centre_.head(adapted_) = data.vector("centre").head(adapted_);
    sd_.head(adapted_) = data.vector("inv_metric").head(adapted_).cwiseSqrt();

    const Eigen::VectorXd start = data.vector("position");
    Coordinates& at = state_.position;
    at.bulk = Eigen::VectorXf::Zero(posterior_.columns());
    at.few.resize(few);
    momentum_ = state_.gradient = at;
    at.bulk.head(posterior_.genes) = start.tail(posterior_.genes).cast<float>();
    at.bulk_along = posterior_.along(at.bulk);
    at.few << start.head(adapted_), at.bulk_along;
    evaluate(state_, false);
  }

  // The step size adapts throughout. The middle phase also finds the hyperparameters' and the
  // covariates' centres and SDs.
  void warm_up() {
    const Eigen::VectorXd phases = data_.vector("warmup_phases");
    if (phases.sum() == 0) return;
    adapt_step_size(phases[0]);
    const Eigen::ArrayXXd seen = adapt_step_size(phases[1]);
    const Eigen::ArrayXd mean = seen.rowwise().mean();
    const Eigen::ArrayXd variance = (seen.colwise() - mean).square().rowwise().mean();
    // The starting values come from a Laplace fit, and count as 30 draws.
    const double trust = phases[1] / (phases[1] + 30);
    centre_.head(adapted_) += trust * (mean - centre_.head(adapted_));
    sd_.head(adapted_) = (trust * variance + (1 - trust) * sd_.head(adapted_).square()).sqrt();
    adapt_step_size(phases[2]);
  }

  void sample(std::ostream& file) {
    const int draws = data_.number("draws"), thin = data_.number("thin");
    for (int draw = 0; draw < draws; ++draw) {
      Statistics statistics;
      for (int step = 0; step < thin; ++step) transition(statistics);
      write(file, &statistics);
      write(file, state_.draw.data(), state_.draw.size());
    }
  }

  ChainState state() const {
    Eigen::VectorXf scores;
    posterior_.fill_in(state_.position, state_.position.few.tail(posterior_.directions), scores);
    const int genes = posterior_.genes;
    const auto joined = [&](const Eigen::VectorXd& few, const Eigen::VectorXd& of_genes) {
      return stan::math::append_row(few.head(adapted_).eval(), of_genes);
    };
    return {step_size_, joined(state_.position.few, scores.head(genes).cast<double>()),
            joined(sd_.square(), Eigen::VectorXd::Ones(genes)),
            joined(centre_, Eigen::VectorXd::Zero(genes))};
  }

 private:
  struct State {
    Coordinates position, gradient;
    double log_density = 0;  // with the bulk's prior; only at the ends of a trajectory
    Eigen::VectorXf draw;
  };

  double uniform(double low, double high) { return low + (high - low) * (rng_() >> 11) * 0x1p-53; }

  void evaluate(State& state, bool rounded) {
    state.log_density = posterior_.evaluate(state.position, rounded, state.gradient, state.draw);
    if (!rounded) state.log_density -= state.position.bulk_squares() / 2;
  }

  Eigen::ArrayXXd adapt_step_size(int iterations) {
    stan::mcmc::stepsize_adaptation adaptation;
    adaptation.set_mu(std::log(step_size_));
    adaptation.set_delta(data_.number("adapt_delta"));
    adaptation.set_gamma(0.2);  // calmer than Stan's, since one acceptance is a noisy guide
    Eigen::ArrayXXd seen(adapted_, iterations);
    for (int k = 0; k < iterations; ++k) {
      Statistics statistics;
      transition(statistics);
      adaptation.learn_stepsize(step_size_, statistics.acceptance_rate);
      step_size_ = std::min(step_size_, kLongestStep);
      seen.col(k) = state_.position.few.head(adapted_);
    }
    adaptation.complete_adaptation(step_size_);
    step_size_ = std::min(step_size_, kLongestStep);
    return seen;
  }

  void refresh_momentum() {
    boost::random::normal_distribution<float> normal;
    for (int j = 0; j < posterior_.genes; ++j) momentum_.bulk[j] = normal(rng_);
    momentum_.bulk_along = posterior_.along(momentum_.bulk);
    for (int k = 0; k < adapted_; ++k) momentum_.few[k] = normal(rng_);
    momentum_.few.tail(posterior_.directions) = momentum_.bulk_along;
  }

  double energy(const State& state) const {
    return (momentum_.bulk_squares() + momentum_.few.squaredNorm()) / 2 - state.log_density;
  }

  // A kick by the force that the rotation leaves out, and then the rotation. That is three shears,
  // which keep volume exactly even with their factors rounded.
  void kick_and_rotate(State& state, double kick, double angle) {
    const float push = kick, slide = std::tan(angle / 2), pull = std::sin(angle);
    const auto move = [=](auto& position, auto& momentum, const auto& force) {
      momentum += push * force;
      position += slide * momentum;
      momentum -= pull * position;
      position += slide * momentum;
    };
    vectorised([&](auto) {
      float *position = state.position.bulk.data(), *momentum = momentum_.bulk.data();
      const float* force = state.gradient.bulk.data();
      const int genes = posterior_.genes;
#pragma omp simd
      for (int j = 0; j < genes; ++j) move(position[j], momentum[j], force[j]);
    });
    move(state.position.bulk_along, momentum_.bulk_along, state.gradient.bulk_along);
    Eigen::VectorXd standard = (state.position.few.array() - centre_) / sd_;
    const Eigen::VectorXd force = sd_ * state.gradient.few.array() + standard.array();
    move(standard, momentum_.few, force);
    state.position.few = centre_ + sd_ * standard.array();
  }

  void transition(Statistics& statistics) {
    report_iteration(++iteration_);
    // At large effect SDs the likelihood is steeper, and a chain with one step size sticks there.
    const double angle = step_size_ * (uniform(0, 1) < kShortStepShare ? 0.5 : uniform(0.8, 1.2));
    const int steps = std::clamp<double>(std::round(uniform(kShortestTurn, kLongestTurn) / angle),
                                         1, most_steps_);
    refresh_momentum();
    const double before = energy(state_);
    double after = INFINITY;
    proposal_ = state_;
    try {
      for (int step = 1; step <= steps; ++step) {
        kick_and_rotate(proposal_, step == 1 ? angle / 2 : angle, angle);
        evaluate(proposal_, step < steps);
      }
      kick_and_rotate(proposal_, angle / 2, 0);
      if (const double reached = energy(proposal_); !std::isnan(reached)) after = reached;
    } catch (const std::domain_error&) {  // the trajectory flew off, and is refused
    }
    const bool taken = std::log(uniform(0, 1)) < before - after;
    if (taken) std::swap(state_, proposal_);

    statistics.lp = state_.log_density;
    statistics.acceptance_rate = std::min(1.0, std::exp(before - after));
    statistics.refusals += !taken;
    statistics.divergences += after - before > kDivergentAbove;
    statistics.step_size = step_size_;
    statistics.tree_depth = std::floor(std::log2(steps));
    statistics.n_steps = steps;
    statistics.energy = taken ? after : before;
  }

  const Data& data_;
  ScaledPosterior posterior_;
  const int adapted_;  // the hyperparameters and the covariates
  double step_size_;
  const int most_steps_;
  std::mt19937_64 rng_;
  Eigen::ArrayXd centre_, sd_;
  State state_, proposal_;
  Coordinates momentum_;
  int iteration_ = 0;
};

}  // namespace bencox
