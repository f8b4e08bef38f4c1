// The fast path of the plain likelihood, for a matrix too large for the cache: one pass over X.
//
// Rows are sorted by stratum, then by descending time, so a risk set is the rows so far. Each block
// of rows is read from memory once, for its linear predictors, and again from cache, for the gradient.
#pragma once

#include "team.hpp"
#include "tiles.hpp"

namespace bencox {

// beta, gradient and mean each hold design.columns() values, aligned to 64 bytes; mean is scratch.
struct FusedPass {
  const Design& design;
  bool rounded;
  const float *beta, *offset;
  float *gradient, *mean;
  // Two sets, so that a thread may start the next block while another still reads this one.
  alignas(64) float partial_eta[2][kMostPanels][kMostBlockRows];
  SpinBarrier barrier;

  template <typename Lanes, typename Cell>
  [[gnu::always_inline]] double run(const Cell* x, int member, int team) {
    const int begin = design.panels * member / team, end = design.panels * (member + 1) / team;
    const int width = design.width, rows = design.block_rows;
    std::fill(gradient + begin * width, gradient + end * width, 0.f);
    std::fill(mean + begin * width, mean + end * width, 0.f);
    RiskSetScan scan;
    BlockWeights weights;
    for (int first = 0, block = 0; first < design.rows; first += rows, ++block) {
      auto& partial = partial_eta[block % 2];
      for (int panel = begin; panel < end; ++panel)
        multiply_tile<Lanes>(x + design.offset(panel, first), rows, width, beta + panel * width,
                             partial[panel]);
      if (team > 1) barrier.wait_for(long(block + 1) * team);
      float eta[kMostBlockRows] = {};
      std::copy_n(offset + first, rows, eta);
      for (int panel = 0; panel < design.panels; ++panel)
        for (int i = 0; i < rows; ++i) eta[i] += partial[panel][i];
      scan.advance(design, first, std::min(rows, design.rows - first), eta, weights);
      for (int panel = begin; panel < end; ++panel)
        accumulate_tile<Lanes>(x + design.offset(panel, first), rows, width, weights,
                               gradient + panel * width, mean + panel * width);
    }
    return scan.log_likelihood();
  }
};

}  // namespace bencox
