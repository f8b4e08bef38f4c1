// The products with a tile of the design, for either copy of it and any width of vector.
#pragma once

#include <type_traits>

#include "risk_sets.hpp"
#include "vectors.hpp"

namespace bencox {

// As many 32-bit integers as Lanes has floats.
template <typename Lanes>
using Words = decltype(Lanes{} < Lanes{});

template <typename Lanes>
constexpr int kLanes = sizeof(Lanes) / sizeof(float);

// Columns are handled in runs of 32. A run's pairs are its columns k and k + 16.
template <typename Lanes>
struct Pairs {
  Lanes left, right;
};

// The column that pair number `pair` starts with.
[[gnu::always_inline]] inline int column_of(int pair) { return pair / 16 * 32 + pair % 16; }

// An address need not be aligned to a whole vector. A template's argument would forget that.
template <typename Lanes>
[[gnu::always_inline]] inline Lanes fetch(const void* from) {
  typedef Lanes Unaligned __attribute__((aligned(4)));
  return *static_cast<const Unaligned*>(from);
}

// Not through memcpy, after which the compiler would read every pointer and size again.
template <typename Lanes>
[[gnu::always_inline]] inline void store(float* to, const Lanes& lanes) {
  typedef Lanes Unaligned __attribute__((aligned(4)));
  *reinterpret_cast<Unaligned*>(to) = lanes;
}

template <typename Lanes>
[[gnu::always_inline]] inline Pairs<Lanes> load(const float* row, int pair) {
  const float* left = row + column_of(pair);
  return {fetch<Lanes>(left), fetch<Lanes>(left + 16)};
}

// A rounded pair shares a 32-bit word. The right cell was rounded with the left one as its lowest
// bits, so it needs no masking.
template <typename Lanes>
[[gnu::always_inline]] inline Pairs<Lanes> load(const std::int16_t* row, int pair) {
  const auto words = fetch<Words<Lanes>>(row + 2 * pair);
  return {__builtin_convertvector(words << 16, Lanes), __builtin_convertvector(words, Lanes)};
}

// One rounded cell.
inline float cell(const std::int16_t* row, int column) {
  int word;
  __builtin_memcpy(&word, row + column / 32 * 32 + column % 16 * 2, sizeof word);
  return column % 32 < 16 ? int(unsigned(word) << 16) : word;
}

// The lanes with these numbers, of a's followed by b's.
template <int... numbers, typename Lanes>
[[gnu::always_inline]] inline Lanes pick(const Lanes& a, const Lanes& b) {
#if defined(__clang__)
  return __builtin_shufflevector(a, b, numbers...);
#else
  return __builtin_shuffle(a, b, Words<Lanes>{numbers...});
#endif
}

// Within each four lanes: the sums of a's two pairs of neighbours, and then b's.
template <typename Lanes>
[[gnu::always_inline]] inline Lanes add_neighbours(const Lanes& a, const Lanes& b) {
  if constexpr (kLanes<Lanes> == 4) return pick<0, 2, 4, 6>(a, b) + pick<1, 3, 5, 7>(a, b);
  else return pick<0, 2, 8, 10, 4, 6, 12, 14>(a, b) + pick<1, 3, 9, 11, 5, 7, 13, 15>(a, b);
}

// totals[i] is the sum of the lanes of sum[i].
template <typename Lanes>
[[gnu::always_inline]] inline void add_lanes(const Lanes (&sum)[kRowGroup], float* totals) {
  using Part = std::conditional_t<kLanes<Lanes> == 16, Floats8, Lanes>;
  Part total[kRowGroup];
#pragma GCC unroll 8
  for (int i = 0; i < kRowGroup; ++i) {
    const Lanes whole = sum[i];
    if constexpr (kLanes<Lanes> == 16) {
      const Floats8* halves = reinterpret_cast<const Floats8*>(&whole);
      total[i] = halves[0] + halves[1];
    } else {
      total[i] = whole;
    }
  }
#pragma GCC unroll 2
  for (int left_over = 4; left_over > 1; left_over /= 2)
#pragma GCC unroll 4
    for (int i = 0; i < left_over; ++i) total[i] = add_neighbours(total[2 * i], total[2 * i + 1]);
  if constexpr (kLanes<Lanes> == 4) store(totals, total[0]), store(totals + 4, total[1]);
  else
    store(totals, pick<0, 1, 2, 3, 8, 9, 10, 11>(total[0], total[1]) +
                      pick<4, 5, 6, 7, 12, 13, 14, 15>(total[0], total[1]));
}

template <typename Lanes, typename Cell>
[[gnu::always_inline]] inline void multiply_tile(const Cell* tile, int rows, int width,
                                                 const float* beta, float* eta) {
  for (int row = 0; row < rows; row += kRowGroup, tile += kRowGroup * width) {
    Lanes sum[kRowGroup] = {};
    for (int pair = 0; pair < width / 2; pair += kLanes<Lanes>) {
      const auto b = load<Lanes>(beta, pair);
#pragma GCC unroll 8
      for (int i = 0; i < kRowGroup; ++i) {
        const auto x = load<Lanes>(tile + i * width, pair);
        sum[i] += b.left * x.left;
        sum[i] += b.right * x.right;
      }
    }
    add_lanes(sum, eta + row);
  }
}

// Adds a group of rows to the gradient, each times its weight.
template <typename Lanes, typename Cell>
[[gnu::always_inline]] inline void add_rows(const Cell* rows, int width, const float* weights,
                                            float* gradient) {
  Lanes weight[kRowGroup];
#pragma GCC unroll 8
  for (int i = 0; i < kRowGroup; ++i) weight[i] = weights[i] - Lanes{};
  for (int pair = 0; pair < width / 2; pair += kLanes<Lanes>) {
    auto sum = load<Lanes>(gradient, pair);
#pragma GCC unroll 8
    for (int i = 0; i < kRowGroup; ++i) {
      const auto x = load<Lanes>(rows + i * width, pair);
      sum.left += weight[i] * x.left;
      sum.right += weight[i] * x.right;
    }
    store(gradient + column_of(pair), sum.left);
    store(gradient + column_of(pair) + 16, sum.right);
  }
}

template <typename Lanes, typename Cell>
[[gnu::always_inline]] inline void accumulate_tile(const Cell* tile, int rows, int width,
                                                   const BlockWeights& weights, float* gradient,
                                                   float* mean) {
  constexpr int lanes = kLanes<Lanes>, bytes_a_step = 4 * lanes * sizeof(Cell);
  // This loop waits on arithmetic, so the next tile's trip from memory hides behind it.
  const char* ahead = reinterpret_cast<const char*>(tile + std::size_t(rows) * width);
  // A step is two vectors of pairs: two runs, one, or half of one.
  for (int cells = 0; cells < width; cells += 4 * lanes) {
    const int run = lanes > 4 ? cells : cells / 32 * 32, pair = (cells - run) / 2;
    const auto column = [=](int k) __attribute__((always_inline)) {
      return run + column_of(pair + k / 2 * lanes) + k % 2 * 16;
    };
    Lanes g[4], m[4];
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) {
      g[k] = weights.old_mean_in_gradient * fetch<Lanes>(mean + column(k));
      m[k] = weights.old_mean_in_mean * fetch<Lanes>(mean + column(k));
    }
#pragma GCC unroll 2
    for (int row = 0; row < rows; ++row, ahead += bytes_a_step) {
#pragma GCC unroll 4
      for (int line = 0; line < bytes_a_step; line += 64) __builtin_prefetch(ahead + line, 0, 2);
#pragma GCC unroll 2
      for (int k = 0; k < 4; k += 2) {
        const auto x = load<Lanes>(tile + std::size_t(row) * width + run, pair + k / 2 * lanes);
        g[k] += weights.row_in_gradient[row] * x.left;
        m[k] += weights.row_in_mean[row] * x.left;
        g[k + 1] += weights.row_in_gradient[row] * x.right;
        m[k + 1] += weights.row_in_mean[row] * x.right;
      }
    }
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) {
      store(gradient + column(k), fetch<Lanes>(gradient + column(k)) + g[k]);
      store(mean + column(k), m[k]);
    }
  }
}

}  // namespace bencox
