// The middle part of the likelihood with delayed entry or Efron's ties.
//
// Events are numbered down the rows. Row i is at risk for events first_event[i] to end_event[i] - 1,
// so it adds its hazard to a running sum at the one, and takes it off again at the other.
#pragma once

#include <vector>

#include "risk_sets.hpp"

namespace bencox {

// Double precision leaves a sum this share of all the hazards five digits after the subtractions.
constexpr double kSmallestSafeShare = 1e-11;

// The same, one event at a time, for hazards that differ too widely. Costs rows x events.
inline double interval_residuals_by_event(const Design& design, const float* eta, float* residuals) {
  std::vector<double> residual(design.event.begin(), design.event.end()), weight(design.rows);
  std::vector<double> tied_weight(design.event_rows.size(), 1.0);
  for (const auto [first, count] : design.ties)
    for (int j = 0; j < count; ++j) tied_weight[first + j] = 1 - double(j) / count;
  double value = 0;
  for (int event = 0; event < int(design.event_rows.size()); ++event) {
    const int own = design.event_rows[event];
    const auto at_risk = [&](int i) {
      return design.first_event[i] <= event && event < design.end_event[i];
    };
    double largest = -INFINITY, sum = 0;
    for (int i = 0; i < design.rows; ++i)
      if (at_risk(i)) largest = std::max<double>(largest, eta[i]);
    for (int i = 0; i < design.rows; ++i) {
      const bool tied = design.event[i] && design.first_event[i] == design.first_event[own];
      sum += weight[i] = at_risk(i) ? std::exp(eta[i] - largest) * (tied ? tied_weight[event] : 1) : 0;
    }
    value += eta[own] - largest - std::log(sum);
    for (int i = 0; i < design.rows; ++i) residual[i] -= weight[i] / sum;
  }
  std::copy(residual.begin(), residual.end(), residuals);
  return value;
}

// The log partial likelihood, and its gradient in eta: the martingale residuals.
[[gnu::always_inline]] inline double interval_residuals(const Design& design, const float* eta,
                                                        float* residuals) {
  const int rows = design.rows, events = design.event_rows.size();
  const int *first = design.first_event.data(), *end = design.end_event.data();
  const int *event = design.event.data(), *event_rows = design.event_rows.data();
  std::vector<double> storage(2 * (events + 1));
  double *__restrict__ sums = storage.data(), *__restrict__ exposure = sums + events + 1;
  float* const hazard = residuals;  // until the last step

  float shift = -INFINITY;
#pragma omp simd reduction(max : shift)
  for (int i = 0; i < rows; ++i) shift = shift > eta[i] ? shift : eta[i];
  double value = 0, total = 0;
#pragma omp simd reduction(+ : value, total)
  for (int i = 0; i < rows; ++i) {
    hazard[i] = decay(eta[i] - shift);
    total += hazard[i];
    value += event[i] * double(eta[i] - shift);
  }

  // Hazards that join go to `sums`, and those that leave to `exposure`, which is still free.
  // Two arrays let the processor make both additions at once.
  for (int i = 0; i < rows; ++i) sums[first[i]] += hazard[i], exposure[end[i]] += hazard[i];
  double running = 0;
  for (int e = 0; e < events; ++e) sums[e] = running += sums[e] - exposure[e];
  for (const auto [start, count] : design.ties) {
    double tied = 0;
    for (int j = 0; j < count; ++j) tied += hazard[event_rows[start + j]];
    for (int j = 1; j < count; ++j) sums[start + j] -= j * (tied / count);
  }

  int unsafe = 0;
#pragma omp simd reduction(+ : value, unsafe)
  for (int e = 0; e < events; ++e) {
    unsafe += !(sums[e] > kSmallestSafeShare * total);
    value -= logarithm(sums[e]);
    sums[e] = 1 / float(sums[e]);
  }
  if (unsafe) return interval_residuals_by_event(design, eta, residuals);

  exposure[0] = running = 0;
  for (int e = 0; e < events; ++e) exposure[e + 1] = running += sums[e];
  std::vector<float> spared(rows);  // the exposure that a tied event escapes, by Efron's weights
  for (const auto [start, count] : design.ties) {
    double gone = 0;
    for (int j = 1; j < count; ++j) gone += j * sums[start + j];
    for (int j = 0; j < count; ++j) spared[event_rows[start + j]] = gone / count;
  }
  for (int i = 0; i < rows; ++i)
    residuals[i] = event[i] - hazard[i] * (float(exposure[end[i]] - exposure[first[i]]) - spared[i]);
  return value;
}

}  // namespace bencox
