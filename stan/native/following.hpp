// The scores along some directions, and the covariates, in coordinates that follow the effect SD.
// See docs/method.md. The coordinates are those of the covariates, and then of the directions.
#pragma once

#include "data.hpp"

namespace bencox {

class Following {
 public:
  // The data's keys for these directions start with `prefix`.
  Following(const Data& data, const std::string& prefix)
      : covariates(data.number("covariates")),
        directions(data.number(prefix + "directions")),
        precision_(std::pow(data.number("covariate_prior_sd"), -2)),
        curvature_(data.vector(prefix + "direction_curvature")),
        usual_slope_(data.vector(prefix + "direction_slope")),
        usual_centre_(data.vector("covariate_centre")),
        whitening_(data.vector("covariate_whitening").reshaped(covariates, covariates)),
        drift_(data.vector(prefix + "covariate_drift").reshaped(covariates, directions)),
        slope_(usual_slope_),
        centre_(usual_centre_) {}

  // Large effects move the covariates' centre and the directions' slopes. The shifts of the former
  // come first, and those of these directions from number `first` of the rest.
  void follow(const Eigen::VectorXd& shifts, int first) {
    centre_ = usual_centre_ + shifts.head(covariates);
    slope_ = usual_slope_ + shifts.segment(covariates + first, directions).array();
  }

  // Sets `scores` and `gamma`, from each direction's effect SD and the last coordinates of `at`.
  void forward(const Eigen::ArrayXd& effect_sd, const Eigen::VectorXd& at) {
    set_effect_sd(effect_sd);
    standard_ = at.tail(directions);
    scores = spread_ * standard_ + sd_ * slope_ * variance_;
    gamma = centre_ + whitening_ * at.tail(covariates + directions).head(covariates) +
            drift_ * (sd_ * scores).matrix();
  }

  // The inverse: writes the last coordinates of `at`.
  void locate(const Eigen::ArrayXd& effect_sd, const Eigen::ArrayXd& scores,
              const Eigen::VectorXd& gamma, Eigen::VectorXd& at) {
    set_effect_sd(effect_sd);
    const Eigen::VectorXd rest = gamma - centre_ - drift_ * (sd_ * scores).matrix();
    at.tail(covariates + directions) << whitening_.triangularView<Eigen::Lower>().solve(rest),
        (scores - sd_ * slope_ * variance_) / spread_;
  }

  double covariate_log_prior(const Eigen::VectorXd& gamma) const {
    return -precision_ * gamma.squaredNorm() / 2;
  }

  // Of the coordinates, so with the Jacobian.
  double log_prior() const {
    return spread_.log().sum() - scores.square().sum() / 2 + covariate_log_prior(gamma);
  }

  // From the likelihood's gradient to the posterior's, in the last places of `gradient`.
  // Returns what each direction adds to the gradient in its effect SD.
  Eigen::ArrayXd backward(const Eigen::ArrayXd& by_scores, Eigen::VectorXd by_gamma,
                          Eigen::VectorXd& gradient) const {
    by_gamma -= precision_ * gamma;
    const Eigen::ArrayXd by_drift = drift_.transpose() * by_gamma;
    const Eigen::ArrayXd total = by_scores - scores + sd_ * by_drift;
    const Eigen::ArrayXd log_spread_slope = -sd_ * curvature_ * variance_;
    const Eigen::ArrayXd score_slope = spread_ * standard_ * log_spread_slope +
                                       slope_ * variance_ * (1 + 2 * sd_ * log_spread_slope);
    gradient.tail(covariates + directions) << whitening_.transpose() * by_gamma, total * spread_;
    return by_drift * scores + total * score_slope + log_spread_slope;
  }

  const int covariates, directions;
  Eigen::ArrayXd scores;
  Eigen::VectorXd gamma;

 private:
  void set_effect_sd(const Eigen::ArrayXd& effect_sd) {
    sd_ = effect_sd;
    variance_ = (1 + sd_ * sd_ * curvature_).inverse();
    spread_ = variance_.sqrt();
  }

  const double precision_;
  const Eigen::ArrayXd curvature_, usual_slope_;
  const Eigen::VectorXd usual_centre_;
  const Eigen::MatrixXd whitening_, drift_;
  Eigen::ArrayXd slope_, sd_, variance_, spread_, standard_;
  Eigen::VectorXd centre_;
};

}  // namespace bencox
