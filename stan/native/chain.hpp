// One chain of the native engine.
//
// A gradient's cost is reading X, so Stan's NUTS moves on the copy that is rounded to 16 bits.
// Its moves are reversible, so one Metropolis step each, on the unrounded X, restores the posterior.
#pragma once

#include <iostream>
#include <stan/callbacks/logger.hpp>
#include <stan/io/json/json_data.hpp>
#include <stan/mcmc/hmc/nuts/adapt_diag_e_nuts.hpp>
#include <stan/model/model_base.hpp>
#include <stan/services/util/create_rng.hpp>

#include "regime_jump.hpp"

stan::model::model_base& new_model(stan::io::var_context&, unsigned int seed, std::ostream*);

namespace bencox {

// The model's data and the sampler's settings. One file makes both models.
struct Data : stan::json::json_data {
  using json_data::json_data;

  stan::model::model_base& model(bool of_rounded_copy) {
    rounded = of_rounded_copy;
    return new_model(*this, 0, &std::cerr);
  }
  std::vector<int> vals_i(const std::string& name) const override {
    return name == "rounded" ? std::vector<int>{rounded} : json_data::vals_i(name);
  }

  bool rounded = false;
};

class Chain {
 public:
  explicit Chain(Data& data)
      : data_(data),
        exact_(data.model(false)),
        rounded_(data.model(true)),
        rng_(stan::services::util::create_rng(setting("seed"), setting("chain"))),
        nuts_(rounded_, rng_),
        state_(vector("start"), 0, 0) {}

  void warm_up() {
    const Eigen::VectorXd phases = vector("warmup_phases");
    const int warmup = phases.sum();
    nuts_.set_metric(vector("inv_metric"));
    nuts_.set_max_depth(setting("max_treedepth"));
    nuts_.set_nominal_stepsize(setting("step_size"));
    nuts_.get_stepsize_adaptation().set_mu(std::log(10 * setting("step_size")));
    nuts_.get_stepsize_adaptation().set_delta(setting("adapt_delta"));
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
    const int draws = setting("draws"), thin = setting("thin");
    error_ = rounding_error(state_);
    for (int draw = 0; draw < draws; ++draw) {
      Tally tally;
      for (int step = 0; step < thin; ++step) {
        tally.refusals += !accept_or_reject(propose());
        tally.divergences += nuts_.divergent_;
        if (const auto jump = propose_jump()) tally.jumps += accept_or_reject(*jump);
      }
      write_draw(file, tally);
    }
  }

 private:
  struct Tally {  // since the last stored draw
    double refusals = 0, jumps = 0, divergences = 0;
  };

  double setting(const std::string& name) const { return data_.vals_r(name).at(0); }
  Eigen::VectorXd vector(const std::string& name) const {
    return stan::math::to_vector(data_.vals_r(name));
  }

  stan::mcmc::sample propose() {
    if (++iteration_ % 10 == 0) std::cout << iteration_ << std::endl;
    return nuts_.transition(state_, quiet_);
  }

  std::optional<stan::mcmc::sample> propose_jump() {
    if (vector("learned").sum() < 2) return {};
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

  // A row of floats: the statistics that bencox.sampling.request names, then generated quantities.
  void write_draw(std::ostream& file, const Tally& tally) {
    const std::vector<double> statistics{
        state_.log_prob(),            state_.accept_stat(), tally.refusals,
        tally.jumps,                  tally.divergences,    nuts_.get_current_stepsize(),
        double(nuts_.depth_), double(nuts_.n_leapfrog_), nuts_.energy_};
    Eigen::VectorXd point = state_.cont_params(), values;
    exact_.write_array(rng_, point, values);
    const int generated = values.size() - point.size();
    Eigen::VectorXf row(statistics.size() + generated);
    row << stan::math::to_vector(statistics).cast<float>(), values.tail(generated).cast<float>();
    file.write(reinterpret_cast<const char*>(row.data()), row.size() * sizeof(float));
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
