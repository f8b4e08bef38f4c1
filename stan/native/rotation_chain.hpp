// One chain under the scaled hyperprior: split Hamiltonian Monte Carlo (Shahbaba and others, 2014).
//
// In the model's coordinates the posterior is nearly a standard normal, whose motion is a rotation
// of position and momentum. That is done exactly, so the step is limited only by the force that
// remains, however many genes there are. A quarter turn gives an independent draw.
//
// A trajectory's inner forces come from the 16-bit copy of X. Those at its two ends, and the
// energies that decide whether it is accepted, come from the exact one. With far more genes than
// patients, all forces are rounded ones, and the effect SD jumps as patient_space.hpp proposes.
// Large effects stand still in a trajectory, and move before each as large_effects.hpp proposes.
#pragma once

#include <optional>
#include <stan/mcmc/stepsize_adaptation.hpp>

#include "large_effects.hpp"
#include "patient_space.hpp"

namespace bencox {

constexpr double kLongestStep = 0.9, kShortStepShare = 0.2;
constexpr double kDivergentAbove = 1000;  // in energy, as for Stan's NUTS

class RotationChain {
 public:
  explicit RotationChain(Data& data)
      : data_(data),
        posterior_(data),
        adapted_(posterior_.hyperparameters + posterior_.covariates),
        held_(posterior_.design().patient_columns ? posterior_.hyperparameters : 0),
        step_size_(data.number("step_size")),
        most_steps_(1 << int(data.number("max_treedepth"))) {
    std::seed_seq seeds{int(data.number("seed")), int(data.number("chain"))};
    rng_.seed(seeds);
    if (held_) patient_space_.emplace(data, posterior_);
    if (data.vector("large").size()) {
      large_effects_.emplace(data, posterior_);
      follow_large_effects();
    }
    const int few = adapted_ + posterior_.directions;
    centre_ = Eigen::ArrayXd::Zero(few), sd_ = Eigen::ArrayXd::Ones(few);
    centre_.head(adapted_) = data.vector("centre").head(adapted_);
    sd_.head(adapted_) = data.vector("inv_metric").head(adapted_).cwiseSqrt();

    const Eigen::VectorXd start = data.vector("position");
    Coordinates& at = state_.position;
    at.bulk = Eigen::VectorXf::Zero(posterior_.design().columns());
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
    stan::mcmc::stepsize_adaptation adaptation;
    adaptation.set_delta(data_.number("adapt_delta"));
    adaptation.set_gamma(0.2);  // calmer than Stan's, since one acceptance is a noisy guide
    adaptation.set_mu(std::log(step_size_));
    adapt_step_size(adaptation, phases[0]);
    // The first phase is far from the posterior. The other two are alike, and count together.
    adaptation.restart();
    adaptation.set_mu(std::log(step_size_));
    const Eigen::ArrayXXd seen = adapt_step_size(adaptation, phases[1]);
    const Eigen::ArrayXd mean = seen.rowwise().mean();
    const Eigen::ArrayXd variance = (seen.colwise() - mean).square().rowwise().mean();
    // The starting values come from a Laplace fit. They count as 30 draws, and for less where
    // the draws lie SDs away.
    const Eigen::ArrayXd gap = mean - centre_.head(adapted_);
    const Eigen::ArrayXd trust =
        phases[1] / (phases[1] + 30 / (1 + (gap / sd_.head(adapted_)).square()));
    centre_.head(adapted_) += trust * gap;
    sd_.head(adapted_) = (trust * variance + (1 - trust) * sd_.head(adapted_).square()).sqrt();
    adapt_step_size(adaptation, phases[2]);
  }

  void sample(std::ostream& file) {
    const int draws = data_.number("draws"), thin = data_.number("thin");
    for (int draw = 0; draw < draws; ++draw) {
      Statistics statistics;
      for (int step = 0; step < thin; ++step) transition(statistics);
      write(file, &statistics);
      const Eigen::VectorXf large = large_state().cast<float>();
      write(file, large.data(), large.size());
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
            joined(centre_, Eigen::VectorXd::Zero(genes)), large_state()};
  }

 private:
  struct State {
    Coordinates position, gradient;
    double log_likelihood = 0;
    double log_density = 0;  // with the bulk's prior; only at the ends of a trajectory
    Eigen::VectorXf draw;
  };

  void evaluate(State& state, bool rounded) {
    const Density found = posterior_.evaluate(state.position, rounded, state.gradient, state.draw);
    state.log_likelihood = found.log_likelihood, state.log_density = found.log_posterior;
    if (!rounded) state.log_density -= state.position.bulk_squares() / 2;
  }

  Eigen::VectorXd large_state() const {
    return large_effects_ ? large_effects_->state() : Eigen::VectorXd();
  }

  void follow_large_effects() {
    const Eigen::VectorXd shifts = large_effects_->shifts();
    posterior_.follow(shifts);
    if (patient_space_) patient_space_->follow(shifts);
  }

  void move_large_effects() {
    const auto proposed = large_effects_->sweep(state_.position, rng_);
    if (!proposed) return;
    follow_large_effects();
    if (accepts(*proposed)) return;
    large_effects_->undo_sweep();
    follow_large_effects();
  }

  Eigen::ArrayXXd adapt_step_size(stan::mcmc::stepsize_adaptation& adaptation, int iterations) {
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
    for (int j = 0; j < posterior_.genes; ++j) momentum_.bulk[j] = rng_.normal();
    momentum_.bulk_along = posterior_.along(momentum_.bulk);
    for (int k = 0; k < adapted_; ++k) momentum_.few[k] = rng_.normal();
    momentum_.few.tail(posterior_.directions) = momentum_.bulk_along;
    for (int k = 0; k < held_; k += 2) momentum_.few[k] = 0;
  }

  double energy(const State& state) const {
    return (momentum_.bulk_squares() + momentum_.few.squaredNorm()) / 2 - state.log_density;
  }

  void kick_and_rotate(State& state, double kick, double angle) {
    const auto move = kick_and_rotation(kick, angle);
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
    // Effect SDs that move by jumps are held here, which allows longer steps.
    Eigen::VectorXd moved = centre_ + sd_ * standard.array();
    for (int k = 0; k < held_; k += 2) momentum_.few[k] = 0, moved[k] = state.position.few[k];
    state.position.few = moved;
  }

  bool jump() {
    return accepts(patient_space_->propose(posterior_.point_of(state_.position), centre_, sd_, rng_));
  }

  // Only the stand-in's error in the likelihood can refuse its proposal.
  bool accepts(const Proposal& proposed) {
    try {
      posterior_.move_to(proposed.point, (proposal_ = state_).position);
      evaluate(proposal_, false);
    } catch (const std::domain_error&) {
      return false;
    }
    const bool taken = rng_.accepts(proposal_.log_likelihood - state_.log_likelihood - proposed.gain);
    if (taken) std::swap(state_, proposal_);
    return taken;
  }

  // At large effect SDs the likelihood is steeper, and a chain with one step size sticks there.
  // A step may depend on the effect SD only if the trajectory leaves that alone.
  double next_angle() {
    if (!patient_space_)
      return step_size_ * (rng_.uniform(0, 1) < kShortStepShare ? 0.5 : rng_.uniform(0.8, 1.2));
    double usual = 0, now = 0;
    for (int k = 0; k < held_; k += 2) {
      usual = std::hypot(usual, posterior_.hyper(k / 2, centre_[k], 0).effect_sd);
      now = std::hypot(now, state_.draw[k]);
    }
    return std::min(step_size_ * std::sqrt(usual / now), kLongestStep) * rng_.uniform(0.8, 1.2);
  }

  void transition(Statistics& statistics) {
    report_iteration(++iteration_);
    if (large_effects_) move_large_effects();
    if (patient_space_) statistics.jumps += jump();
    const double angle = next_angle();
    const int steps = std::clamp<double>(rng_.steps_of(angle), 1, most_steps_);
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
    const bool taken = rng_.accepts(before - after);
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
  std::optional<PatientSpace> patient_space_;
  std::optional<LargeEffects> large_effects_;
  const int adapted_;  // the hyperparameters and the covariates
  const int held_;     // every second coordinate before this is an effect SD that moves by jumps
  double step_size_;
  const int most_steps_;
  Random rng_;
  Eigen::ArrayXd centre_, sd_;
  State state_, proposal_;
  Coordinates momentum_;
  int iteration_ = 0;
};

}  // namespace bencox
