// The sorted design, and the scan down its risk sets that gives each row its weight.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

namespace bencox {

constexpr int kMostBlockRows = 64;

struct Design {
  const float* x;  // [panel][row][column], padded with zeros to whole blocks
  int rows, panels, width, block_rows;
  const int *event, *events_closed, *starts_stratum;

  int padded_rows() const { return (rows + block_rows - 1) / block_rows * block_rows; }
  const float* tile(int panel, int row) const {
    return x + (std::size_t(panel) * padded_rows() + row) * width;
  }
};

// What one block adds. The gradient is sum(event * x) - sum(events * mean), where mean is the
// hazard-weighted mean of x over a risk set. All weights are shares, so none can overflow.
struct BlockWeights {
  float row_in_gradient[kMostBlockRows], row_in_mean[kMostBlockRows];
  float old_mean_in_gradient, old_mean_in_mean;
};

// exp(-|x|) to single precision, in a form that the compiler vectorises.
[[gnu::always_inline]] inline float decay(float x) {
  // Comparing bit patterns clamps at -80 without a branch: their order follows the magnitude's.
  x = -__builtin_bit_cast(float, std::min(__builtin_bit_cast(int, std::abs(x)),
                                          __builtin_bit_cast(int, 80.f)));
  const int power = int(x * 1.44269504f - 0.5f);
  const float r = x - power * 0.693359375f + power * 2.12194440e-4f;
  float series = 1 / 5040.f;
  for (float term : {1 / 720.f, 1 / 120.f, 1 / 24.f, 1 / 6.f, 0.5f, 1.f, 1.f})
    series = series * r + term;
  return series * __builtin_bit_cast(float, (power + 127) << 23);
}

// The running sum of hazards, kept relative to the largest linear predictor in the risk set.
// Each loop is either vectorised or a short dependency chain, which is why there are several.
class RiskSetScan {
 public:
  [[gnu::always_inline]] void advance(const Design& design, int first, const float* eta,
                                      BlockWeights& weights) {
    const int count = std::min(design.block_rows, design.rows - first);
    const int *event = design.event + first, *closed = design.events_closed + first;
    const int* starts = design.starts_stratum + first;
    float shift[kMostBlockRows], lead[kMostBlockRows], own[kMostBlockRows], kept[kMostBlockRows];
    double sum[kMostBlockRows], own_share[kMostBlockRows];

    float largest = largest_;
    for (int i = 0; i < count; ++i) {
      if (starts[i]) largest = -INFINITY;
      lead[i] = eta[i] - largest;
      shift[i] = largest = std::max(largest, eta[i]);
    }
    largest_ = largest;
    for (int i = 0; i < count; ++i) {
      own[i] = decay(eta[i] - shift[i]);
      kept[i] = decay((lead[i] + std::abs(lead[i])) / 2);
    }

    // A sum lies between 1 and the number of rows, so many risk sets can share one logarithm.
    double running = sum_, total = total_, product = product_;
    for (int i = 0; i < count; ++i) {
      sum[i] = running = running * kept[i] + own[i];
      total += event[i] * double(eta[i]) - closed[i] * double(shift[i]);
      const double powers[] = {1, running, running * running};
      product *= powers[closed[i] < 3 ? closed[i] : 0];
      if (closed[i] >= 3) total -= closed[i] * std::log(running);
      if (product > 1e250) total -= std::log(std::exchange(product, 1));
    }
    sum_ = running, total_ = total, product_ = product;
    for (int i = 0; i < count; ++i) own_share[i] = own[i] / sum[i];

    std::fill(weights.row_in_gradient + count, weights.row_in_gradient + design.block_rows, 0.f);
    std::fill(weights.row_in_mean + count, weights.row_in_mean + design.block_rows, 0.f);
    double later_events = 0, share_at_end = 1;
    for (int i = count - 1; i >= 0; --i) {
      const double earlier_share = 1 - own_share[i];
      weights.row_in_gradient[i] = event[i] - own_share[i] * (later_events + closed[i]);
      weights.row_in_mean[i] = own_share[i] * share_at_end;
      later_events = later_events * earlier_share + closed[i] * earlier_share;
      share_at_end *= earlier_share;
    }
    weights.old_mean_in_gradient = -later_events;
    weights.old_mean_in_mean = share_at_end;
  }

  double log_likelihood() const { return total_ - std::log(product_); }

 private:
  float largest_ = 0;
  double sum_ = 0, total_ = 0, product_ = 1;
};

}  // namespace bencox
