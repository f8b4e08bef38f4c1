// The Cox log partial likelihood and its gradient in the coefficients.
#pragma once

#include <iostream>
#include <memory>

#include "directions.hpp"
#include "fused_pass.hpp"
#include "three_parts.hpp"

namespace bencox {

class Likelihood {
 public:
  explicit Likelihood(Design mapped)
      : design(std::move(mapped)),
        offset(design.padded_rows()),
        storage_(3 * design.columns() + 16),
        partial_eta_(design.panels * design.padded_rows()) {
    void* start = storage_.data();
    std::size_t room = storage_.size() * sizeof(float);
    beta = static_cast<float*>(std::align(64, 3 * design.columns() * sizeof(float), start, room));
    by_beta = beta + design.columns();
  }

  // Neither engine's output counts warm-up, so the count is printed as the program ends.
  ~Likelihood() { std::cout << gradients << " gradients" << std::endl; }

  // Uses up beta, and leaves the gradient in by_beta.
  double evaluate(bool rounded) {
    const bool rounded_gradient = rounded || (rounded_forces && !design.fused);
    if (rounded) times_units(beta);
    float* const mean = by_beta + design.columns();
    const double value =
        design.fused
            ? run_team(FusedPass{design, rounded, beta, offset.data(), by_beta, mean}, design.threads)
            : run_team(ThreeParts{design, rounded, rounded_gradient, beta, offset.data(), by_beta,
                                  partial_eta_.data()},
                       design.threads);
    if (rounded_gradient) times_units(by_beta);
    return value;
  }

  // Without the gradient, and so in half the time.
  double rounded_value() {
    times_units(beta);
    std::vector<float> eta = offset, part(eta.size());
    for (int panel = 0; panel < design.panels; ++panel) {
      rounded_panel(design, panel).multiply(beta + panel * design.width, part.data());
      for (int i = 0; i < design.rows; ++i) eta[i] += part[i];
    }
    return vectorised([&](auto) { return residuals_of(design, eta.data(), part.data()); });
  }

  const Design design;
  std::vector<float> offset;  // in each row's linear predictor, beside X beta
  float *beta, *by_beta;
  long gradients = 0;
  bool rounded_forces = false;  // also beside an exact value; any force gives the same posterior

 private:
  void times_units(float* values) const {
    for (int j = 0; j < design.columns(); ++j) values[j] *= design.units[j];
  }

  std::vector<float> storage_, partial_eta_;
};

// One per process, which runs one chain on one data set.
inline Likelihood& likelihood(const std::vector<int>& path, const std::vector<int>& layout,
                              const std::vector<std::vector<int>>& risk_sets) {
  static Likelihood only(Design(path, layout, risk_sets));
  return only;
}

}  // namespace bencox
