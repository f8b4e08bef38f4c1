// One chain under the paper's hyperprior: Stan's NUTS, with two Metropolis steps.
//
// A gradient's cost is reading X, so Stan's NUTS moves on the copy that is rounded to 16 bits.
// Its moves are reversible, so one Metropolis step each, on the unrounded X, restores the posterior.
#pragma once

#include <stan/callbacks/logger.hpp>
#include <stan/mcmc/hmc/nuts/adapt_diag_e_nuts.hpp>
#include <stan/services/util/create_rng.hpp>

#include "data.hpp"
#include "regime_jump.hpp"

namespace bencox {

class NutsChain {
 public:
  explicit NutsChain(Data& data)
      : data_(data),
        exact_(data.model(false)),
        rounded_(data.model(true)),
        rng_(stan::services::util::create_rng(data_.number("seed"), data_.number("chain"))),
        nuts_(rounded_, rng_),
        state_(data_.vector("position"), 0, 0) {}

  void warm_up() {
    const Eigen::VectorXd phases = data_.vector("warmup_phases");
    const int warmup = phases.sum();
    nuts_.set_metric(data_.vector("inv_metric"));
    nuts_.set_max_depth(data_.number("max_treedepth"));
    nuts_.set_nominal_stepsize(data_.number("step_size"));
    if (warmup == 0) return;
    nuts_.get_stepsize_adaptation().set_mu(std::log(10 * data_.number("step_size")));
    nuts_.get_stepsize_adaptation().set_delta(data_.number("adapt_delta"));
    nuts_.set_window_params(warmup, phases[0], phases[2], phases[1], quiet_);
    nuts_.engage_adaptation();
    nuts_.z().q = state_.cont_params();
    nuts_.init_stepsize(quiet_);
    while (iteration_ < warmup) {
      state_ = propose();
      state_ = propose_jump().value_or(state_);
    }
    nuts_.disengage_adaptation();
  }

  void sample(std::ostream& file) {
    const int draws = data_.number("draws"), thin = data_.number("thin");
    error_ = rounding_error(state_);
    for (int draw = 0; draw < draws; ++draw) {
      Statistics tally;
      for (int step = 0; step < thin; ++step) {
        tally.refusals += !accept_or_reject(propose());
        tally.divergences += nuts_.divergent_;
        if (const auto jump = propose_jump()) tally.jumps += accept_or_reject(*jump);
      }
      write_draw(file, tally);
    }
  }

  ChainState state() {
    return {nuts_.get_nominal_stepsize(), state_.cont_params(), nuts_.z().inv_e_metric_,
            data_.vector("centre")};
  }

 private:
  stan::mcmc::sample propose() {
    report_iteration(++iteration_);
    return nuts_.transition(state_, quiet_);
  }

  std::optional<stan::mcmc::sample> propose_jump() {
    if (data_.vector("learned").sum() < 2) return {};
    return jump_regime(rounded_, state_, nuts_.z().inv_e_metric_, nuts_.get_nominal_stepsize(), rng_);
  }

  // Takes a move that suits the rounded copy, with the chance that makes it suit the exact one.
  bool accept_or_reject(const stan::mcmc::sample& proposal) {
    const double error = rounding_error(proposal);
    const bool taken = std::log(stan::math::uniform_rng(0, 1, rng_)) < error_ - error;
    if (taken) state_ = proposal, error_ = error;
    return taken;
  }

  // In the log density, up to a constant.
  double rounding_error(const stan::mcmc::sample& state) const {
    Eigen::VectorXd point = state.cont_params();
    return state.log_prob() - exact_.log_prob_jacobian(point, nullptr);
  }

  // The statistics, and then the Stan program's generated quantities.
  void write_draw(std::ostream& file, Statistics statistics) {
    statistics.lp = state_.log_prob();
    statistics.acceptance_rate = state_.accept_stat();
    statistics.step_size = nuts_.get_current_stepsize();
    statistics.tree_depth = nuts_.depth_;
    statistics.n_steps = nuts_.n_leapfrog_;
    statistics.energy = nuts_.energy_;
    Eigen::VectorXd point = state_.cont_params(), values;
    exact_.write_array(rng_, point, values);
    const Eigen::VectorXf generated = values.tail(values.size() - point.size()).cast<float>();
    write(file, &statistics);
    write(file, generated.data(), generated.size());
  }

  const Data& data_;
  stan::model::model_base &exact_, &rounded_;
  stan::rng_t rng_;
  stan::mcmc::adapt_diag_e_nuts<stan::model::model_base, stan::rng_t> nuts_;
  stan::mcmc::sample state_;
  stan::callbacks::logger quiet_;
  int iteration_ = 0;
  double error_ = 0;
};

}  // namespace bencox
