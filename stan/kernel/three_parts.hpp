// The likelihood in three parts: eta = X beta; the risk sets' value and residuals r; and X'r.
// Only the middle part knows what kind of survival model this is.
#pragma once

#include "intervals.hpp"
#include "team.hpp"
#include "tiles.hpp"

namespace bencox {

[[gnu::always_inline]] inline double residuals_of(const Design& design, const float* eta,
                                                  float* residuals) {
  return design.plain() ? breslow_residuals(design, eta, residuals)
                        : interval_residuals(design, eta, residuals);
}

struct ThreeParts {
  const Design& design;
  bool rounded, rounded_gradient;
  const float *beta, *offset;
  float* gradient;
  float* partial_eta;  // panels x padded rows
  SpinBarrier barrier;

  template <typename Lanes, typename Cell>
  [[gnu::always_inline]] double run(const Cell* x, int member, int team) {
    const int begin = design.panels * member / team, end = design.panels * (member + 1) / team;
    const int width = design.width, rows = design.padded_rows();

    for (int panel = begin; panel < end; ++panel)
      multiply_tile<Lanes>(x + design.offset(panel, 0), rows, width, beta + panel * width,
                           partial_eta + panel * rows);
    if (team > 1) barrier.wait_for(team);
    std::vector<float> eta(offset, offset + rows), residuals(rows);
    for (int panel = 0; panel < design.panels; ++panel)
      for (int i = 0; i < rows; ++i) eta[i] += partial_eta[panel * rows + i];

    const double value = residuals_of(design, eta.data(), residuals.data());

    // Backwards, since the last rows that were read are the likeliest to be in cache.
    const auto add_up = [&](const auto* cells) __attribute__((always_inline)) {
      for (int panel = end - 1; panel >= begin; --panel) {
        std::fill_n(gradient + panel * width, width, 0.f);
        for (int first = rows - kRowGroup; first >= 0; first -= kRowGroup)
          add_rows<Lanes>(cells + design.offset(panel, first), width, &residuals[first],
                          gradient + panel * width);
      }
    };
    rounded_gradient ? add_up(design.rounded) : add_up(x);
    return value;
  }
};

}  // namespace bencox
