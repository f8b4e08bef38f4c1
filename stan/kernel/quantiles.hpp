// The prior's quantile function, from the bicubic spline that bencox.sampling.prior tabulates:
// quantile(x) = sign(x) * (|x| + pivot)^2 * height(|x| / (|x| + pivot), shape).
#pragma once

#include <algorithm>
#include <array>
#include <vector>

namespace bencox {

struct QuantileGrid {
  double score_pivot, score_step, shape_start, shape_step;
};

// The height, and its derivatives by position and by shape.
using Height = float __attribute__((vector_size(16)));

// The spline cut at one shape: after that, a coefficient costs one cubic and no exp or log.
class QuantileCurve {
 public:
  QuantileCurve(const double* spline, int score_knots, int shape_knots, QuantileGrid grid,
                double shape)
      : pivot(grid.score_pivot), cells_per_unit(1 / grid.score_step), pieces_(score_knots - 3) {
    // Past either end of the grid the prior is Gaussian or Laplace to rounding error.
    const double wanted = (shape - grid.shape_start) / grid.shape_step;
    const double position = std::clamp(wanted, 0.0, double(shape_knots - 3));
    const double per_shape = position == wanted ? 1 / grid.shape_step : 0;
    const int cell = std::min(int(position), shape_knots - 4);
    const double t = position - cell;
    std::vector<double> value(score_knots), change(score_knots);
    for (int k = 0; k < score_knots; ++k) {
      const auto [a, b, c, d] = powers(spline + cell * score_knots + k, score_knots);
      value[k] = a + t * (b + t * (c + t * d));
      change[k] = (b + t * (2 * c + 3 * t * d)) * per_shape;
    }
    for (std::size_t k = 0; k < pieces_.size(); ++k) {
      const auto height = powers(&value[k], 1), by_shape = powers(&change[k], 1);
      for (int n = 0; n < 4; ++n)
        pieces_[k][n] = Height{float(height[n]), n < 3 ? float((n + 1) * height[n + 1]) : 0,
                               float(by_shape[n])};
    }
  }

  double largest_score() const {
    return pivot * pieces_.size() / (cells_per_unit - pieces_.size());
  }

  [[gnu::always_inline]] Height at(float position) const {
    const int cell = std::min(int(position), int(pieces_.size()) - 1);
    const auto& [a, b, c, d] = pieces_[cell];
    const float t = position - cell;
    return a + t * (b + t * (c + t * d));
  }

  const float pivot, cells_per_unit;

 private:
  // One piece's polynomial, from four consecutive coefficients of a uniform B-spline.
  static std::array<double, 4> powers(const double* knot, int stride) {
    const double a = knot[0], b = knot[stride], c = knot[2 * stride], d = knot[3 * stride];
    return {(a + 4 * b + c) * (1. / 6), (c - a) / 2, (a + c) / 2 - b,
            (d - a) * (1. / 6) + (b - c) / 2};
  }

  std::vector<std::array<Height, 4>> pieces_;
};

}  // namespace bencox
