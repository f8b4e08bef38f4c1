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

#include "risk_sets.hpp"

namespace bencox {

using Floats8 = float __attribute__((vector_size(32), aligned(4), may_alias));
using Floats16 = float __attribute__((vector_size(64), aligned(4), may_alias));
constexpr int kRowGroup = 8;       // divides the rows of a block
constexpr int kStripColumns = 32;  // divides the columns of a panel
constexpr int kMostPanels = 4;

template <typename Lanes>
[[gnu::always_inline]] inline void multiply_tile(const float* tile, int rows, int width,
                                                 const float* beta, float* eta) {
  for (int row = 0; row < rows; row += kRowGroup) {
    Lanes sum[kRowGroup] = {};
    const float* x = tile + std::size_t(row) * width;
    for (int column = 0; column < width; column += sizeof(Lanes) / sizeof(float)) {
      const Lanes b = *reinterpret_cast<const Lanes*>(beta + column);
#pragma GCC unroll 8
      for (int i = 0; i < kRowGroup; ++i)
        sum[i] += b * *reinterpret_cast<const Lanes*>(x + i * width + column);
    }
    Floats8 total[kRowGroup];
#pragma GCC unroll 8
    for (int i = 0; i < kRowGroup; ++i) {
      const Floats8* halves = reinterpret_cast<const Floats8*>(sum + i);
      total[i] = sizeof(Lanes) == sizeof(Floats8) ? halves[0] : halves[0] + halves[1];
    }
    // Three rounds of pairwise sums leave row i's total in lane i.
    using Index = int __attribute__((vector_size(32)));
    constexpr Index left = {0, 2, 8, 10, 4, 6, 12, 14}, right = {1, 3, 9, 11, 5, 7, 13, 15};
    constexpr Index low = {0, 1, 2, 3, 8, 9, 10, 11}, high = {4, 5, 6, 7, 12, 13, 14, 15};
#pragma GCC unroll 2
    for (int left_over = 4; left_over > 1; left_over /= 2)
#pragma GCC unroll 4
      for (int i = 0; i < left_over; ++i)
        total[i] = __builtin_shuffle(total[2 * i], total[2 * i + 1], left) +
                   __builtin_shuffle(total[2 * i], total[2 * i + 1], right);
    *reinterpret_cast<Floats8*>(eta + row) =
        __builtin_shuffle(total[0], total[1], low) + __builtin_shuffle(total[0], total[1], high);
  }
}

template <typename Lanes>
[[gnu::always_inline]] inline void accumulate_tile(const float* tile, int rows, int width,
                                                   const BlockWeights& weights, float* gradient,
                                                   float* mean) {
  constexpr int vectors = kStripColumns * sizeof(float) / sizeof(Lanes);
  // This loop waits on arithmetic, so the next tile's trip from memory hides behind it.
  const float* ahead = tile + std::size_t(rows) * width;
  for (int column = 0; column < width; column += kStripColumns) {
    Lanes* gradient_strip = reinterpret_cast<Lanes*>(gradient + column);
    Lanes* mean_strip = reinterpret_cast<Lanes*>(mean + column);
    Lanes g[vectors], m[vectors];
#pragma GCC unroll 4
    for (int k = 0; k < vectors; ++k) {
      g[k] = weights.old_mean_in_gradient * mean_strip[k];
      m[k] = weights.old_mean_in_mean * mean_strip[k];
    }
    for (int row = 0; row < rows; ++row, ahead += kStripColumns) {
      __builtin_prefetch(ahead, 0, 2);
      __builtin_prefetch(ahead + kStripColumns / 2, 0, 2);
      const Lanes* x = reinterpret_cast<const Lanes*>(tile + std::size_t(row) * width + column);
#pragma GCC unroll 4
      for (int k = 0; k < vectors; ++k) {
        g[k] += weights.row_in_gradient[row] * x[k];
        m[k] += weights.row_in_mean[row] * x[k];
      }
    }
#pragma GCC unroll 4
    for (int k = 0; k < vectors; ++k) {
      gradient_strip[k] += g[k];
      mean_strip[k] = m[k];
    }
  }
}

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
  const float* beta;
  float *gradient, *mean;
  // Two sets, so that a thread may start the next block while another still reads this one.
  alignas(64) float partial_eta[2][kMostPanels][kMostBlockRows];
  SpinBarrier barrier;

  template <typename Lanes>
  [[gnu::always_inline]] double run(int member, int team) {
    const int begin = design.panels * member / team, end = design.panels * (member + 1) / team;
    const int width = design.width, rows = design.block_rows;
    std::fill(gradient + begin * width, gradient + end * width, 0.f);
    std::fill(mean + begin * width, mean + end * width, 0.f);
    RiskSetScan scan;
    BlockWeights weights;
    for (int first = 0, block = 0; first < design.rows; first += rows, ++block) {
      auto& partial = partial_eta[block % 2];
      for (int panel = begin; panel < end; ++panel)
        multiply_tile<Lanes>(design.tile(panel, first), rows, width, beta + panel * width,
                             partial[panel]);
      if (team > 1) barrier.wait_for(long(block + 1) * team);
      float eta[kMostBlockRows] = {};
      for (int panel = 0; panel < design.panels; ++panel)
        for (int i = 0; i < rows; ++i) eta[i] += partial[panel][i];
      scan.advance(design, first, eta, weights);
      for (int panel = begin; panel < end; ++panel)
        accumulate_tile<Lanes>(design.tile(panel, first), rows, width, weights,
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

// beta, gradient and mean each hold panels * width values, aligned to 64 bytes; mean is scratch.
inline double log_partial_likelihood(const Design& design, const float* beta, float* gradient,
                                     float* mean, int threads) {
  Sweep sweep{design, beta, gradient, mean};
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
