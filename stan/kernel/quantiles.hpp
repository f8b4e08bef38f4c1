// The prior's quantile function, from the bicubic spline that bencox.sampling.prior_table tabulates:
// quantile(x) = sign(x) * (|x| + pivot)^2 * height(|x| / (|x| + pivot), shape).
#pragma once

#include <algorithm>
#include <array>
#include <vector>

namespace bencox {

struct QuantileGrid {
  double score_pivot, score_step, shape_start, shape_step;
  int shape_knots;
};

// The height, and its derivatives by position and by shape.
using Height = float __attribute__((vector_size(16)));

// The spline cut at one shape: after that, a coefficient costs one cubic and no exp or log.
class QuantileCurve {
 public:
  using Piece = std::array<Height, 4>;

  QuantileCurve(const double* spline, int score_knots, int shape_knots, QuantileGrid grid)
      : pivot(grid.score_pivot),
        cells_per_unit(1 / grid.score_step),
        spline_(spline),
        score_knots_(score_knots),
        shape_knots_(shape_knots),
        grid_(grid),
        pieces_(score_knots - 3) {}

  void cut_at(double shape) {
    // Past either end of the grid the prior is Gaussian or Laplace to rounding error.
    const double wanted = (shape - grid_.shape_start) / grid_.shape_step;
    const double position = std::clamp(wanted, 0.0, double(shape_knots_ - 3));
    const double per_shape = position == wanted ? 1 / grid_.shape_step : 0;
    const int cell = std::min(int(position), shape_knots_ - 4);
    const double t = position - cell;
    std::vector<double> value(score_knots_), change(score_knots_);
    for (int k = 0; k < score_knots_; ++k) {
      const auto [a, b, c, d] = powers(spline_ + cell * score_knots_ + k, score_knots_);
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

  int cells() const { return pieces_.size(); }
  const Piece* pieces() const { return pieces_.data(); }

  double largest_score() const {
    return pivot * pieces_.size() / (cells_per_unit - pieces_.size());
  }

  static Height at(const Piece& piece, float t) {
    return piece[0] + t * (piece[1] + t * (piece[2] + t * piece[3]));
  }

  const float pivot, cells_per_unit;

 private:
  // One piece's polynomial, from four consecutive coefficients of a uniform B-spline.
  static std::array<double, 4> powers(const double* knot, int stride) {
    const double a = knot[0], b = knot[stride], c = knot[2 * stride], d = knot[3 * stride];
    return {(a + 4 * b + c) * (1. / 6), (c - a) / 2, (a + c) / 2 - b,
            (d - a) * (1. / 6) + (b - c) / 2};
  }

  const double* spline_;
  const int score_knots_, shape_knots_;
  const QuantileGrid grid_;
  std::vector<Piece> pieces_;
};

}  // namespace bencox
