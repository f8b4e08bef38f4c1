// The products with a tile of the design, for either copy of it and any width of vector.
#pragma once

#include "risk_sets.hpp"
#include "vectors.hpp"

namespace bencox {

using Words8 = int __attribute__((vector_size(32), aligned(4), may_alias));
using Words16 = int __attribute__((vector_size(64), aligned(4), may_alias));

template <typename Lanes>
constexpr int kLanes = sizeof(Lanes) / sizeof(float);

// Columns are handled in runs of 32. A run's pairs are its columns k and k + 16.
template <typename Lanes>
struct Pairs {
  Lanes left, right;
};

// The column that pair number `pair` starts with.
[[gnu::always_inline]] inline int column_of(int pair) { return pair / 16 * 32 + pair % 16; }

template <typename Lanes>
[[gnu::always_inline]] inline Pairs<Lanes> load(const float* row, int pair) {
  const float* left = row + column_of(pair);
  return {*reinterpret_cast<const Lanes*>(left), *reinterpret_cast<const Lanes*>(left + 16)};
}

// A rounded pair shares a 32-bit word. The right cell was rounded with the left one as its lowest
// bits, so it needs no masking.
template <typename Lanes>
[[gnu::always_inline]] inline Pairs<Lanes> load(const std::int16_t* row, int pair) {
  const auto words = [at = row + 2 * pair]() __attribute__((always_inline)) {
    if constexpr (kLanes<Lanes> == 16) return *reinterpret_cast<const Words16*>(at);
    else return *reinterpret_cast<const Words8*>(at);
  }();
  return {__builtin_convertvector(words << 16, Lanes), __builtin_convertvector(words, Lanes)};
}

// One rounded cell.
inline float cell(const std::int16_t* row, int column) {
  int word;
  __builtin_memcpy(&word, row + column / 32 * 32 + column % 16 * 2, sizeof word);
  return column % 32 < 16 ? int(unsigned(word) << 16) : word;
}

// Lane i of the result is the sum of the lanes of sum[i].
template <typename Lanes>
[[gnu::always_inline]] inline Floats8 lane_totals(const Lanes (&sum)[kRowGroup]) {
  constexpr Words8 even = {0, 2, 8, 10, 4, 6, 12, 14}, odd = {1, 3, 9, 11, 5, 7, 13, 15};
  constexpr Words8 low = {0, 1, 2, 3, 8, 9, 10, 11}, high = {4, 5, 6, 7, 12, 13, 14, 15};
  Floats8 total[kRowGroup];
#pragma GCC unroll 8
  for (int i = 0; i < kRowGroup; ++i) {
    const Lanes whole = sum[i];
    const Floats8* halves = reinterpret_cast<const Floats8*>(&whole);
    total[i] = kLanes<Lanes> == 8 ? halves[0] : halves[0] + halves[1];
  }
#pragma GCC unroll 2
  for (int left_over = 4; left_over > 1; left_over /= 2)
#pragma GCC unroll 4
    for (int i = 0; i < left_over; ++i)
      total[i] = __builtin_shuffle(total[2 * i], total[2 * i + 1], even) +
                 __builtin_shuffle(total[2 * i], total[2 * i + 1], odd);
  return __builtin_shuffle(total[0], total[1], low) + __builtin_shuffle(total[0], total[1], high);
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
    *reinterpret_cast<Floats8*>(eta + row) = lane_totals(sum);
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
    *reinterpret_cast<Lanes*>(gradient + column_of(pair)) = sum.left;
    *reinterpret_cast<Lanes*>(gradient + column_of(pair) + 16) = sum.right;
  }
}

template <typename Lanes, typename Cell>
[[gnu::always_inline]] inline void accumulate_tile(const Cell* tile, int rows, int width,
                                                   const BlockWeights& weights, float* gradient,
                                                   float* mean) {
  constexpr int lanes = kLanes<Lanes>, bytes_a_step = 4 * lanes * sizeof(Cell);
  // This loop waits on arithmetic, so the next tile's trip from memory hides behind it.
  const char* ahead = reinterpret_cast<const char*>(tile + std::size_t(rows) * width);
  for (int column = 0; column < width; column += 4 * lanes) {
    const auto vector = [column](float* values, int k) __attribute__((always_inline)) {
      return reinterpret_cast<Lanes*>(values + column + column_of(k / 2 * lanes) + k % 2 * 16);
    };
    Lanes g[4], m[4];
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) {
      g[k] = weights.old_mean_in_gradient * *vector(mean, k);
      m[k] = weights.old_mean_in_mean * *vector(mean, k);
    }
#pragma GCC unroll 2
    for (int row = 0; row < rows; ++row, ahead += bytes_a_step) {
#pragma GCC unroll 4
      for (int line = 0; line < bytes_a_step; line += 64) __builtin_prefetch(ahead + line, 0, 2);
#pragma GCC unroll 2
      for (int k = 0; k < 4; k += 2) {
        const auto x = load<Lanes>(tile + std::size_t(row) * width + column, k / 2 * lanes);
        g[k] += weights.row_in_gradient[row] * x.left;
        m[k] += weights.row_in_mean[row] * x.left;
        g[k + 1] += weights.row_in_gradient[row] * x.right;
        m[k + 1] += weights.row_in_mean[row] * x.right;
      }
    }
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) {
      *vector(gradient, k) += g[k];
      *vector(mean, k) = m[k];
    }
  }
}

}  // namespace bencox
