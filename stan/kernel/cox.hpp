// The Cox log partial likelihood (Breslow ties) and its gradient, in one pass over X.
//
// Rows are sorted by stratum, then by descending time, so a risk set is the rows so far. Each block
// of rows is read from memory once, for its linear predictors, and again from cache, for the
// gradient. Columns are cut into panels, which threads share out. The tiling depends on the data's
// size alone, so every sum runs in the same order whatever the number of threads.
#pragma once

#include <omp.h>
#include <sched.h>

#include <atomic>

#include "tiles.hpp"

namespace bencox {

// Threads meet every few microseconds, which is too often for a barrier that sleeps.
class SpinBarrier {
 public:
  void wait_for(long arrivals) {
    ++arrived_;
    for (int spins = 0; arrived_.load(std::memory_order_acquire) < arrivals; ++spins)
      if (spins > 2000) sched_yield();
  }

 private:
  alignas(64) std::atomic<long> arrived_{0};
};

// What the threads of one evaluation share.
struct Sweep {
  const Design& design;
  bool rounded;
  const float* beta;
  float *gradient, *mean;
  // Two sets, so that a thread may start the next block while another still reads this one.
  alignas(64) float partial_eta[2][kMostPanels][kMostBlockRows];
  SpinBarrier barrier;

  template <typename Lanes>
  [[gnu::always_inline]] double run(int member, int team) {
    return rounded ? run<Lanes>(design.rounded, member, team)
                   : run<Lanes>(design.exact, member, team);
  }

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
      for (int panel = 0; panel < design.panels; ++panel)
        for (int i = 0; i < rows; ++i) eta[i] += partial[panel][i];
      scan.advance(design, first, eta, weights);
      for (int panel = begin; panel < end; ++panel)
        accumulate_tile<Lanes>(x + design.offset(panel, first), rows, width, weights,
                               gradient + panel * width, mean + panel * width);
    }
    return scan.log_likelihood();
  }
};

// The loader picks one of these for the node that runs the binary, not the one that built it.
#if defined(__x86_64__)
__attribute__((target("avx512f,fma"))) inline double run_sweep(Sweep& sweep, int member, int team) {
  return sweep.run<Floats16>(member, team);
}
__attribute__((target("avx2,fma"))) inline double run_sweep(Sweep& sweep, int member, int team) {
  return sweep.run<Floats8>(member, team);
}
__attribute__((target("default")))
#endif
inline double run_sweep(Sweep& sweep, int member, int team) {
  return sweep.run<Floats8>(member, team);
}

// beta, gradient and mean each hold design.columns() values, aligned to 64 bytes; mean is scratch.
inline double log_partial_likelihood(const Design& design, bool rounded, const float* beta,
                                     float* gradient, float* mean, int threads) {
  Sweep sweep{design, rounded, beta, gradient, mean};
  if (threads == 1) return run_sweep(sweep, 0, 1);
  double value = 0;
#pragma omp parallel num_threads(threads)
  {
    const double found = run_sweep(sweep, omp_get_thread_num(), omp_get_num_threads());
    if (omp_get_thread_num() == 0) value = found;
  }
  return value;
}

}  // namespace bencox
