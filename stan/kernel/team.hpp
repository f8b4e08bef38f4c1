// Runs one evaluation on several threads.
//
// Threads share out the panels of columns. The tiling depends on the data's size alone, so every
// sum runs in the same order whatever the number of threads. Without OpenMP there is one.
#pragma once

#if defined(_OPENMP)
#include <omp.h>
#endif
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

template <typename Pass>
double run_member(Pass& pass, int member, int team) {
  return vectorised([&](auto width) {
    using Lanes = typename decltype(width)::Lanes;
    return pass.rounded ? pass.template run<Lanes>(pass.design.rounded, member, team)
                        : pass.template run<Lanes>(pass.design.exact, member, team);
  });
}

template <typename Pass>
double run_team(Pass&& pass, int threads) {
#if defined(_OPENMP)
  if (threads > 1) {
    double value = 0;
#pragma omp parallel num_threads(threads)
    {
      const double found = run_member(pass, omp_get_thread_num(), omp_get_num_threads());
      if (omp_get_thread_num() == 0) value = found;
    }
    return value;
  }
#endif
  return run_member(pass, 0, 1);
}

}  // namespace bencox
