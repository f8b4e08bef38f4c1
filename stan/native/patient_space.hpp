// A stand-in for the posterior, where one block has far more genes than there are patients.
//
// The patients' genes span few directions, V = A X. The scores' part along those is so small a part
// of each score that the coefficients are nearly linear in it. With the rest of the scores held, a
// gradient then takes patients x patients operations, however many genes there are.
#pragma once

#include "rotation.hpp"
#include "scaled_posterior.hpp"

namespace bencox {

constexpr int kCheapTrajectories = 2;
constexpr double kShortestCheapStep = 0.1, kLongestCheapStep = 0.5;

class PatientSpace {
 public:
  PatientSpace(const Data& data, ScaledPosterior& posterior)
      : posterior_(posterior),
        design_(posterior.design()),
        following_(data, "patient_"),
        directions_(following_.directions),
        weights_{design_.by_patient, design_.padded_rows(), design_.patient_columns},
        loadings_{weights_.cells + std::size_t(weights_.rows) * weights_.width, weights_.rows,
                  weights_.width} {
    posterior.use_rounded_forces();
  }

  struct Proposal {
    Point point;
    double gain;  // in the stand-in's log likelihood
  };

  // Reversible for the stand-in. The effect SD's score has roughly this centre and SD.
  Proposal propose(const Point& from, double score_centre, double score_sd, Random& random) {
    Eigen::VectorXd at = enter(from), gradient, to, pull;
    const Density start = evaluate(at, gradient);
    Density here = start, there;
    Eigen::ArrayXd centre = Eigen::ArrayXd::Zero(at.size()), sd = Eigen::ArrayXd::Ones(at.size());
    centre[0] = score_centre, sd[0] = score_sd;
    for (int trajectory = 0; trajectory < kCheapTrajectories; ++trajectory) {
      const double angle = random.uniform(kShortestCheapStep, kLongestCheapStep);
      Eigen::ArrayXd standard = (at.array() - centre) / sd, momentum(at.size());
      for (double& own : momentum) own = random.normal();
      const double before = momentum.square().sum() / 2 - here.log_posterior;
      Eigen::ArrayXd force = sd * gradient.array() + standard;
      try {
        for (int step = 1, steps = random.steps_of(angle); step <= steps; ++step) {
          kick_and_rotation(step == 1 ? angle / 2 : angle, angle)(standard, momentum, force);
          there = evaluate(to = centre + sd * standard, pull);
          force = sd * pull.array() + standard;
        }
      } catch (const std::domain_error&) {  // it flew off, and is refused
        continue;
      }
      kick_and_rotation(angle / 2, 0)(standard, momentum, force);
      if (random.accepts(before - momentum.square().sum() / 2 + there.log_posterior))
        at = to, gradient = pull, here = there;
    }
    return {leave(at), here.log_likelihood - start.log_likelihood};
  }

 private:
  // Holds the rest of this point, and returns its coordinates here: the effect SD's, the
  // covariates' and the directions'.
  Eigen::VectorXd enter(Point point) {
    const Eigen::ArrayXd scores = along(point.scores);
    add(-scores, point.scores);
    rest_ = point;
    const Eigen::VectorXf quantiles = posterior_.quantiles(rest_);
    offset_ = along(quantiles);
    stretch_ = quantiles.dot(rest_.scores) / rest_.scores.squaredNorm();
    Eigen::VectorXd at(1 + following_.covariates + directions_);
    at[0] = point.hyperparameters[0];
    following_.locate(Eigen::ArrayXd::Constant(directions_, hyper(at).effect_sd), scores,
                      point.gamma, at);
    return at;
  }

  Point leave(const Eigen::VectorXd& at) {
    following_.forward(Eigen::ArrayXd::Constant(directions_, hyper(at).effect_sd), at);
    Point point = rest_;
    point.hyperparameters[0] = at[0], point.gamma = following_.gamma;
    add(following_.scores, point.scores);
    return point;
  }

  Density evaluate(const Eigen::VectorXd& at, Eigen::VectorXd& gradient) {
    const BlockHyperparameters own = hyper(at);
    following_.forward(Eigen::ArrayXd::Constant(directions_, own.effect_sd), at);
    const Eigen::ArrayXd effects = offset_ + stretch_ * following_.scores;
    const int covariates = following_.covariates;
    Eigen::VectorXf theta = Eigen::VectorXf::Zero(loadings_.width), by_theta = theta;
    theta.head(directions_ + covariates) << (own.effect_sd * effects).cast<float>(),
        following_.gamma.cast<float>();
    Eigen::VectorXf eta(loadings_.rows), residuals = Eigen::VectorXf::Zero(loadings_.rows);
    loadings_.multiply(theta.data(), eta.data());
    const double fit =
        vectorised([&](auto) { return residuals_of(design_, eta.data(), residuals.data()); });
    loadings_.add(residuals.data(), by_theta.data());

    const Eigen::ArrayXd by_effects = by_theta.head(directions_).cast<double>();
    gradient.resize(at.size());
    const Eigen::ArrayXd by_effect_sd =
        following_.backward(own.effect_sd * stretch_ * by_effects,
                            by_theta.segment(directions_, covariates).cast<double>(), gradient);
    gradient[0] = (by_effect_sd + by_effects * effects).sum() * own.sd_per_score - at[0];
    return {fit, fit + following_.log_prior() - at[0] * at[0] / 2};
  }

  BlockHyperparameters hyper(const Eigen::VectorXd& at) const {
    return posterior_.hyper(0, at[0], rest_.hyperparameters[1]);
  }

  // The 16-bit copy of X will do, since its errors cancel over so many genes.
  Tile<std::int16_t> panel(int number) const {
    return {design_.rounded + design_.offset(number, 0), design_.padded_rows(), design_.width};
  }
  auto units() const { return Eigen::ArrayXf::Map(design_.units, design_.columns()); }

  // V scores
  Eigen::ArrayXd along(const Eigen::VectorXf& scores) const {
    const Eigen::VectorXf scaled = scores.array() * units();
    Eigen::VectorXf by_patient(weights_.rows), found = Eigen::VectorXf::Zero(weights_.width);
    for (int k = 0; k < design_.panels; ++k) {
      panel(k).multiply(scaled.data() + k * design_.width, by_patient.data());
      weights_.add(by_patient.data(), found.data());
    }
    return found.head(directions_).cast<double>();
  }

  // scores += V' amounts
  void add(const Eigen::ArrayXd& amounts, Eigen::VectorXf& scores) const {
    Eigen::VectorXf padded = Eigen::VectorXf::Zero(weights_.width), by_patient(weights_.rows);
    padded.head(directions_) = amounts.cast<float>();
    weights_.multiply(padded.data(), by_patient.data());
    Eigen::ArrayXf sum = Eigen::ArrayXf::Zero(design_.columns());
    for (int k = design_.panels - 1; k >= 0; --k)
      panel(k).add(by_patient.data(), sum.data() + k * design_.width);
    scores.head(posterior_.genes).array() += (sum * units()).head(posterior_.genes);
  }

  ScaledPosterior& posterior_;
  const Design& design_;
  Following following_;
  const int directions_;
  const Tile<float> weights_, loadings_;  // A', and X V' in its block's unit beside the covariates
  Point rest_;
  Eigen::ArrayXd offset_;  // along the directions, of the coefficients that the rest alone gives
  double stretch_ = 1;     // the mean slope of a coefficient in its score
};

}  // namespace bencox
