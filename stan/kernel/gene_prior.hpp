// From the sampled scores to the genes' coefficients, and back for the gradient.
#pragma once

#include <cmath>
#include <memory>
#include <stdexcept>

#include "quantiles.hpp"

#if defined(__x86_64__)
#define BENCOX_VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define BENCOX_VECTORISED
#endif

namespace bencox {

// `values` and `gradient` both run (gene_raw, spread, scale, shape).
class GenePrior {
 public:
  GenePrior(QuantileCurve curve, const double* values, int genes)
      : curve_(std::move(curve)), values_(values), genes_(genes), heights_(new Height[genes]) {}

  // Writes the coefficients, and returns the log prior density of gene_raw.
  BENCOX_VECTORISED double forward(float* beta) {
    const int genes = genes_;
    const double *values = values_, spread = values[genes], scale = values[genes + 1];
    const float pivot = curve_.pivot, cells_per_unit = curve_.cells_per_unit;
    const float limit = curve_.largest_score();
    const float* heights = reinterpret_cast<float*>(heights_.get());

    double squares = 0;
    int outside = 0;
#pragma omp simd reduction(+ : squares, outside)
    for (int j = 0; j < genes; ++j) {
      const double score = spread * values[j];
      const float size = std::abs(float(score));
      beta[j] = size / (size + pivot) * cells_per_unit;  // its position on the curve, for now
      squares += score * score;
      outside += !(size < limit);
    }
    if (outside) throw std::domain_error("a score is beyond the prior's table");
    for (int j = 0; j < genes; ++j) heights_[j] = curve_.at(beta[j]);
#pragma omp simd
    for (int j = 0; j < genes; ++j) {
      const float score = spread * values[j], shifted = std::abs(score) + pivot;
      beta[j] = float(scale) * heights[4 * j] * std::copysign(shifted * shifted, score);
    }
    return genes * std::log(spread) - squares / 2;
  }

  // The gradient of the log prior plus a function whose gradient in the coefficients is by_beta.
  BENCOX_VECTORISED void backward(const float* by_beta, double* gradient) const {
    const int genes = genes_;
    const double *values = values_, spread = values[genes], scale = values[genes + 1];
    const float pivot = curve_.pivot, cells_per_unit = curve_.cells_per_unit;
    const float* heights = reinterpret_cast<float*>(heights_.get());

    double by_spread = genes / spread, by_scale = 0, by_shape = 0;
#pragma omp simd reduction(+ : by_spread, by_scale, by_shape)
    for (int j = 0; j < genes; ++j) {
      const float score = spread * values[j], shifted = std::abs(score) + pivot;
      const float slope = 2 * shifted * heights[4 * j] + heights[4 * j + 1] * pivot * cells_per_unit;
      const float by_height = by_beta[j] * std::copysign(shifted * shifted, score);
      const double by_score = scale * (by_beta[j] * slope) - spread * values[j];
      gradient[j] = spread * by_score;
      by_spread += values[j] * by_score;
      by_scale += by_height * heights[4 * j];
      by_shape += by_height * heights[4 * j + 2];
    }
    gradient[genes] = by_spread;
    gradient[genes + 1] = by_scale;
    gradient[genes + 2] = scale * by_shape;
  }

 private:
  const QuantileCurve curve_;
  const double* values_;
  const int genes_;
  const std::unique_ptr<Height[]> heights_;
};

}  // namespace bencox
