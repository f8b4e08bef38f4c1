// From standard normal scores to coefficients, beta = scale * quantile(score, shape), and back for
// the gradient.
#pragma once

#include <cmath>
#include <stdexcept>

#include "quantiles.hpp"
#include "vectors.hpp"

namespace bencox {

// Those of one block: `genes` of them, from number `first`.
class Coefficients {
 public:
  Coefficients(const double* spline, int score_knots, QuantileGrid grid, int first, int genes)
      : first(first),
        genes(genes),
        curve_(spline, score_knots, grid.shape_knots, grid),
        cell_(genes),
        within_(genes),
        heights_(genes) {}

  void forward(const float* scores, double scale, double shape, float* beta) {
    scores += first, beta += first;
    scores_ = scores, scale_ = scale;
    vectorised([&](auto) {
      curve_.cut_at(shape);
      const int genes = this->genes, last_cell = curve_.cells() - 1;
      const float pivot = curve_.pivot, cells_per_unit = curve_.cells_per_unit;
      const float limit = curve_.largest_score(), factor = scale;
      int *cell = cell_.data(), outside = 0;
      float* within = within_.data();
#pragma omp simd reduction(+ : outside)
      for (int j = 0; j < genes; ++j) {
        const float size = std::abs(scores[j]), position = size / (size + pivot) * cells_per_unit;
        const int below = position;
        cell[j] = below < last_cell ? below : last_cell;
        within[j] = position - cell[j];
        outside += !(size < limit);
      }
      if (outside) throw std::domain_error("a score is beyond the prior's table");
      const QuantileCurve::Piece* pieces = curve_.pieces();
      Height* found = heights_.data();
      for (int j = 0; j < genes; ++j) found[j] = QuantileCurve::at(pieces[cell[j]], within[j]);
      const float* heights = reinterpret_cast<float*>(found);
#pragma omp simd
      for (int j = 0; j < genes; ++j) {
        const float shifted = std::abs(scores[j]) + pivot;
        beta[j] = factor * heights[4 * j] * std::copysign(shifted * shifted, scores[j]);
      }
    });
  }

  struct Slopes {
    double by_scale, by_shape;
  };

  // For a function whose gradient in the coefficients of the last `forward` is by_beta.
  Slopes backward(const float* by_beta, float* by_score) const {
    by_beta += first, by_score += first;
    return vectorised([&](auto) {
      const int genes = this->genes;
      const float pivot = curve_.pivot, stretch = pivot * curve_.cells_per_unit, factor = scale_;
      const float *heights = reinterpret_cast<const float*>(heights_.data()), *scores = scores_;
      float by_scale = 0, by_shape = 0;
#pragma omp simd reduction(+ : by_scale, by_shape)
      for (int j = 0; j < genes; ++j) {
        const float shifted = std::abs(scores[j]) + pivot;
        const float by_height = by_beta[j] * std::copysign(shifted * shifted, scores[j]);
        by_scale += by_height * heights[4 * j];
        by_shape += by_height * heights[4 * j + 2];
        by_score[j] =
            factor * by_beta[j] * (2 * shifted * heights[4 * j] + stretch * heights[4 * j + 1]);
      }
      return Slopes{by_scale, scale_ * by_shape};
    });
  }

  const int first, genes;

 private:
  QuantileCurve curve_;
  std::vector<int> cell_;
  std::vector<float> within_;
  std::vector<Height> heights_;
  const float* scores_ = nullptr;
  double scale_ = 0;
};

// `layout` has each block's number of genes, and the number of its table in `spline`.
inline std::vector<Coefficients> blocks_of(const std::vector<std::vector<int>>& layout,
                                           const double* spline, int score_knots,
                                           const double* grid) {
  const QuantileGrid cells{grid[0], grid[1], grid[2], grid[3], int(grid[4])};
  std::vector<Coefficients> blocks;
  for (int block = 0, first = 0; block < int(layout[0].size()); first += layout[0][block++])
    blocks.emplace_back(spline + layout[1][block] * score_knots * cells.shape_knots, score_knots,
                        cells, first, layout[0][block]);
  return blocks;
}

}  // namespace bencox
