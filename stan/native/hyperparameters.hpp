// scaled_hyperparameters of functions/scaled.stan, for one block, with its derivatives.
#pragma once

#include <cmath>
#include <stdexcept>

namespace bencox {

struct BlockHyperparameters {
  BlockHyperparameters(double sd_score, double share_score, double mean_effect_sd,
                       double log_least_share) {
    effect_sd = -mean_effect_sd * std::log(upper_tail(sd_score));
    sd_per_score = mean_effect_sd * bell(sd_score) / upper_tail(sd_score);
    const double below = upper_tail(-share_score), above = upper_tail(share_score);
    if (log_least_share < 0) {  // a horseshoe
      const double log_share = above * log_least_share, rest = -std::expm1(log_share);
      share = std::exp(log_share);
      shape = 2 * (log_share - std::log(rest));
      shape_per_score = -2 * log_least_share * bell(share_score) / rest;
    } else {
      share = below;
      shape = std::log(below / above);
      shape_per_score = bell(share_score) / (below * above);
    }
    if (!std::isfinite(effect_sd + shape)) throw std::domain_error("a hyperparameter overflows");
  }

  double effect_sd, share, shape, sd_per_score, shape_per_score;

 private:
  static double upper_tail(double score) { return std::erfc(score * M_SQRT1_2) / 2; }
  static double bell(double score) { return std::exp(-score * score / 2) / std::sqrt(2 * M_PI); }
};

}  // namespace bencox
