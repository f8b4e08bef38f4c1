// The scan down the design's risk sets that gives each row its weight.
#pragma once

#include <algorithm>
#include <cmath>

#include "design.hpp"

namespace bencox {

// What one block adds. The gradient is sum(event * x) - sum(events * mean), where mean is the
// hazard-weighted mean of x over a risk set. All weights are shares, so none can overflow.
struct BlockWeights {
  float row_in_gradient[kMostBlockRows], row_in_mean[kMostBlockRows];
  float old_mean_in_gradient, old_mean_in_mean;
};

// A polynomial, highest power first. A loop over the terms would stop the caller's vectorising.
template <typename... Terms>
[[gnu::always_inline]] inline float horner(float x, float value, Terms... terms) {
  return ((value = value * x + terms), ...);
}

// exp(-|x|) to single precision, in a form that the compiler vectorises.
[[gnu::always_inline]] inline float decay(float x) {
  // Comparing bit patterns clamps at -80 without a branch: their order follows the magnitude's.
  x = -__builtin_bit_cast(float, std::min(__builtin_bit_cast(int, std::abs(x)),
                                          __builtin_bit_cast(int, 80.f)));
  const int power = int(x * 1.44269504f - 0.5f);
  const float r = x - power * 0.693359375f + power * 2.12194440e-4f;
  const float series = horner(r, 1 / 5040.f, 1 / 720.f, 1 / 120.f, 1 / 24.f, 1 / 6.f, 0.5f, 1, 1);
  return series * __builtin_bit_cast(float, (power + 127) << 23);
}

// log(x) for x > 0, to about 3e-8, likewise.
[[gnu::always_inline]] inline double logarithm(float x) {
  const int power = (__builtin_bit_cast(int, x * 1.41421356f) >> 23) - 127;
  const float near_one = __builtin_bit_cast(float, __builtin_bit_cast(int, x) - (power << 23));
  const float r = (near_one - 1) / (near_one + 1);
  return power * M_LN2 + r * horner(r * r, 2 / 9.f, 2 / 7.f, 2 / 5.f, 2 / 3.f, 2);
}

// The running sum of hazards, kept relative to the largest linear predictor in the risk set.
// Each loop is either vectorised or a short dependency chain, which is why there are several.
class RiskSetScan {
 public:
  [[gnu::always_inline]] void advance(const Design& design, int first, int count, const float* eta,
                                      BlockWeights& weights) {
    const int *event = &design.event[first], *closed = &design.events_closed[first];
    const int* starts = &design.starts_stratum[first];
    using Column = float[kMostBlockRows];
    Column old_shift, shift, own, own_share, earlier_share, closing, later_events, share_at_end;
    double kept[kMostBlockRows], sum[kMostBlockRows];

    float largest = largest_;
    for (int i = 0; i < count; ++i) {
      if (__builtin_expect(starts[i], 0)) largest = -INFINITY;
      old_shift[i] = largest;
      largest = std::max(largest, eta[i]);
    }
    largest_ = largest;
    for (int i = 0; i < count; ++i) shift[i] = std::max(old_shift[i], eta[i]);
    for (int i = 0; i < count; ++i) {
      sum[i] = own[i] = decay(eta[i] - shift[i]);
      kept[i] = decay(old_shift[i] - shift[i]);
    }

    double running = sum_, total = 0;
    for (int i = 0; i < count; ++i) sum[i] = running = running * kept[i] + sum[i];
    sum_ = running;
#pragma omp simd reduction(+ : total)
    for (int i = 0; i < count; ++i) {
      total += event[i] * double(eta[i]) - closed[i] * (shift[i] + logarithm(sum[i]));
      own_share[i] = own[i] / float(sum[i]);
      earlier_share[i] = 1 - own_share[i];
      closing[i] = closed[i] * earlier_share[i];
    }
    log_likelihood_ += total;

    float events = 0, share = 1;
    for (int i = count - 1; i >= 0; --i) {
      later_events[i] = events, share_at_end[i] = share;
      events = events * earlier_share[i] + closing[i];
      share *= earlier_share[i];
    }
    weights = {{}, {}, -events, share};
    for (int i = 0; i < count; ++i) {
      weights.row_in_gradient[i] = event[i] - own_share[i] * (later_events[i] + closed[i]);
      weights.row_in_mean[i] = own_share[i] * share_at_end[i];
    }
  }

  double log_likelihood() const { return log_likelihood_; }

 private:
  float largest_ = 0;
  double sum_ = 0, log_likelihood_ = 0;
};

// The log partial likelihood under Breslow's ties, and its gradient in eta: the martingale residuals.
[[gnu::always_inline]] inline double breslow_residuals(const Design& design, const float* eta,
                                                       float* residuals) {
  const auto rows_from = [&](int first) { return std::min(kMostBlockRows, design.rows - first); };
  std::vector<BlockWeights> blocks((design.rows + kMostBlockRows - 1) / kMostBlockRows);
  RiskSetScan scan;
  for (int block = 0, first = 0; first < design.rows; ++block, first += kMostBlockRows)
    scan.advance(design, first, rows_from(first), eta + first, blocks[block]);

  float later = 0;  // the weight that all later blocks give to the mean over the rows so far
  for (int block = blocks.size() - 1; block >= 0; --block) {
    const BlockWeights& weights = blocks[block];
    const int first = block * kMostBlockRows, count = rows_from(first);
    for (int i = 0; i < count; ++i)
      residuals[first + i] = weights.row_in_gradient[i] + later * weights.row_in_mean[i];
    later = weights.old_mean_in_gradient + later * weights.old_mean_in_mean;
  }
  return scan.log_likelihood();
}

}  // namespace bencox
