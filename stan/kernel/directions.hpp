// The products with V, whose orthonormal rows are the directions in which the data say most.
// A vector of scores is padded with zeros to design.columns(), and one of weights to whole groups.
#pragma once

#include "tiles.hpp"

namespace bencox {

// A matrix, row by row, padded to whole groups of rows and runs of columns.
template <typename Cell>
struct Tile {
  const Cell* cells;
  int rows, width;

  // by_row = M by_column
  void multiply(const float* by_column, float* by_row) const {
    vectorised([&](auto vector) {
      multiply_tile<typename decltype(vector)::Lanes>(cells, rows, width, by_column, by_row);
    });
  }

  // by_column += M' by_row
  void add(const float* by_row, float* by_column) const {
    vectorised([&](auto vector) {
      for (int first = 0; first < rows; first += kRowGroup)
        add_rows<typename decltype(vector)::Lanes>(cells + std::size_t(first) * width, width,
                                                   by_row + first, by_column);
    });
  }
};

inline Tile<std::int16_t> rounded_panel(const Design& design, int number) {
  return {design.rounded + design.offset(number, 0), design.padded_rows(), design.width};
}

inline Tile<float> directions_of(const Design& design) {
  return {design.directions, design.padded_directions(), design.columns()};
}

}  // namespace bencox
