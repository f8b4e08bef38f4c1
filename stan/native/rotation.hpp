// One step of split Hamiltonian Monte Carlo, and a chain's random numbers.
#pragma once

#include <boost/random/normal_distribution.hpp>
#include <cmath>
#include <random>

namespace bencox {

constexpr double kShortestTurn = 1.3, kLongestTurn = 2.1;  // in radians

struct Random : std::mt19937_64 {
  float normal() { return boost::random::normal_distribution<float>()(*this); }
  double uniform(double low, double high) { return low + (high - low) * ((*this)() >> 11) * 0x1p-53; }
  // Effect SDs that trade off against each other move slowly, and take several `turns`.
  double steps_of(double angle, double turns = 1) {
    return std::round(uniform(kShortestTurn, kLongestTurn * turns) / angle);
  }
  bool accepts(double log_ratio) { return std::log(uniform(0, 1)) < log_ratio; }
};

// A kick by the force that the rotation leaves out, and then the rotation. That is three shears,
// which keep volume exactly even with their factors rounded.
inline auto kick_and_rotation(double kick, double angle) {
  const float push = kick, slide = std::tan(angle / 2), pull = std::sin(angle);
  return [=](auto& position, auto& momentum, const auto& force) {
    momentum += push * force;
    position += slide * momentum;
    momentum -= pull * position;
    position += slide * momentum;
  };
}

}  // namespace bencox
