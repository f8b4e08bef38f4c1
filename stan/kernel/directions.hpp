// The products with V, whose orthonormal rows are the directions in which the data say most.
// A vector of scores is padded with zeros to design.columns(), and one of weights to whole groups.
#pragma once

#include "tiles.hpp"

namespace bencox {

// weights = V scores
inline void project(const Design& design, const float* scores, float* weights) {
  vectorised([&](auto width) {
    multiply_tile<typename decltype(width)::Lanes>(design.directions, design.padded_directions(),
                                                   design.columns(), scores, weights);
  });
}

// scores += V' weights
inline void add_directions(const Design& design, const float* weights, float* scores) {
  vectorised([&](auto width) {
    for (int first = 0; first < design.padded_directions(); first += kRowGroup)
      add_rows<typename decltype(width)::Lanes>(
          design.directions + std::size_t(first) * design.columns(), design.columns(),
          weights + first, scores);
  });
}

}  // namespace bencox
