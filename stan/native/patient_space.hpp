// A stand-in for the posterior, where one block has far more genes than there are patients.
//
// The patients' genes span few directions, V = A X. The scores' part along those is so small a part
// of each score that the coefficients are nearly linear in it. With the rest of the scores held, a
// gradient then takes patients x patients operations, however many genes there are. Several
// studies' deviations may be a second block, whose coefficients are exactly linear in their scores.
#pragma once

#include "rotation.hpp"
#include "scaled_posterior.hpp"

namespace bencox {

constexpr int kCheapTrajectories = 2;

class PatientSpace {
 public:
  PatientSpace(const Data& data, ScaledPosterior& posterior)
      : posterior_(posterior),
        design_(posterior.design()),
        following_(data, "patient_"),
        directions_(following_.directions),
        blocks_(posterior.hyperparameters / 2),
        block_of_direction_(data.vector("patient_direction_block").cast<int>().array() - 1),
        turns_(data.number("patient_turns")),
        steps_(data.vector("patient_steps")),
        weights_{design_.by_patient, design_.padded_rows(), design_.patient_columns},
        loadings_{weights_.cells + std::size_t(weights_.rows) * weights_.width, weights_.rows,
                  weights_.width} {
    posterior.use_rounded_forces();
  }

  void follow(const Eigen::VectorXd& shifts) { following_.follow(shifts, posterior_.directions); }

  // Reversible for the stand-in. The hyperparameters' scores have roughly these centres and SDs.
  Proposal propose(const Point& from, const Eigen::ArrayXd& centres, const Eigen::ArrayXd& sds,
                   Random& random) {
    Eigen::VectorXd at = enter(from), gradient, to, pull;
    const Density start = evaluate(at, gradient);
    Density here = start, there;
    Eigen::ArrayXd centre = Eigen::ArrayXd::Zero(at.size()), sd = Eigen::ArrayXd::Ones(at.size());
    for (int b = 0; b < blocks_; ++b) centre[b] = centres[2 * b], sd[b] = sds[2 * b];
    for (int trajectory = 0; trajectory < kCheapTrajectories; ++trajectory) {
      const double angle = random.uniform(steps_[0], steps_[1]);
      Eigen::ArrayXd standard = (at.array() - centre) / sd, momentum(at.size());
      for (double& own : momentum) own = random.normal();
      const double before = momentum.square().sum() / 2 - here.log_posterior;
      Eigen::ArrayXd force = sd * gradient.array() + standard;
      try {
        for (int step = 1, steps = random.steps_of(angle, turns_); step <= steps; ++step) {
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
  // Holds the rest of this point, and returns its coordinates here: the effect SDs', the
  // covariates' and the directions'.
  Eigen::VectorXd enter(Point point) {
    const Eigen::ArrayXd scores = along(point.scores);
    add(-scores, point.scores);
    rest_ = point;
    const Eigen::VectorXf quantiles = posterior_.quantiles(rest_);
    offset_ = along(quantiles);
    const int genes = posterior_.block(0).genes;
    const double slope =
        quantiles.head(genes).dot(rest_.scores.head(genes)) / rest_.scores.head(genes).squaredNorm();
    stretch_ = block_of_direction_.unaryExpr([&](int block) { return block ? 1 : slope; });
    Eigen::VectorXd at(blocks_ + following_.covariates + directions_);
    for (int b = 0; b < blocks_; ++b) at[b] = point.hyperparameters[2 * b];
    following_.locate(effect_sds(hypers(at)), scores, point.gamma, at);
    return at;
  }

  Point leave(const Eigen::VectorXd& at) {
    following_.forward(effect_sds(hypers(at)), at);
    Point point = rest_;
    for (int b = 0; b < blocks_; ++b) point.hyperparameters[2 * b] = at[b];
    point.gamma = following_.gamma;
    add(following_.scores, point.scores);
    return point;
  }

  Density evaluate(const Eigen::VectorXd& at, Eigen::VectorXd& gradient) {
    const std::vector<BlockHyperparameters> hyper = hypers(at);
    const Eigen::ArrayXd effect_sd = effect_sds(hyper);
    following_.forward(effect_sd, at);
    const Eigen::ArrayXd effects = offset_ + stretch_ * following_.scores;
    const int covariates = following_.covariates;
    Eigen::VectorXf theta = Eigen::VectorXf::Zero(loadings_.width), by_theta = theta;
    theta.head(directions_ + covariates) << (effect_sd * effects).cast<float>(),
        following_.gamma.cast<float>();

    Eigen::VectorXf eta(loadings_.rows), residuals = Eigen::VectorXf::Zero(loadings_.rows);
    loadings_.multiply(theta.data(), eta.data());
    eta += Eigen::VectorXf::Map(posterior_.offset(), loadings_.rows);
    const double fit =
        vectorised([&](auto) { return residuals_of(design_, eta.data(), residuals.data()); });
    loadings_.add(residuals.data(), by_theta.data());

    const Eigen::ArrayXd by_effects = by_theta.head(directions_).cast<double>();
    gradient.resize(at.size());
    const Eigen::ArrayXd by_effect_sd =
        following_.backward(effect_sd * stretch_ * by_effects,
                            by_theta.segment(directions_, covariates).cast<double>(), gradient) +
        by_effects * effects;
    for (int b = 0; b < blocks_; ++b)
      gradient[b] = within(b, by_effect_sd).sum() * hyper[b].sd_per_score - at[b];
    return {fit, fit + following_.log_prior() - at.head(blocks_).squaredNorm() / 2};
  }

  std::vector<BlockHyperparameters> hypers(const Eigen::VectorXd& at) const {
    std::vector<BlockHyperparameters> found;
    for (int b = 0; b < blocks_; ++b)
      found.push_back(posterior_.hyper(b, at[b], rest_.hyperparameters[2 * b + 1]));
    return found;
  }
  Eigen::ArrayXd effect_sds(const std::vector<BlockHyperparameters>& hyper) const {
    return block_of_direction_.unaryExpr([&](int block) { return hyper[block].effect_sd; });
  }
  // Zero in the other blocks' directions.
  Eigen::ArrayXd within(int block, const Eigen::ArrayXd& by_direction) const {
    return (block_of_direction_ == block).select(by_direction, 0);
  }

  // The 16-bit copy of X will do, since its errors cancel over so many genes.
  Tile<std::int16_t> panel(int number) const { return rounded_panel(design_, number); }
  auto units() const { return Eigen::ArrayXf::Map(design_.units, design_.columns()); }

  // The panels that hold a block's columns: the first, and the last.
  std::pair<int, int> panels_of(const Coefficients& block) const {
    return {block.first / design_.width, (block.first + block.genes - 1) / design_.width};
  }

  // V scores
  Eigen::ArrayXd along(const Eigen::VectorXf& scores) const {
    Eigen::ArrayXd all = Eigen::ArrayXd::Zero(directions_);
    for (int b = 0; b < blocks_; ++b) {
      const Coefficients& block = posterior_.block(b);
      Eigen::ArrayXf scaled = Eigen::ArrayXf::Zero(design_.columns());
      scaled.segment(block.first, block.genes) =
          (scores.array() * units()).segment(block.first, block.genes);
      Eigen::VectorXf by_patient(weights_.rows), found = Eigen::VectorXf::Zero(weights_.width);
      for (auto [k, last] = panels_of(block); k <= last; ++k) {
        panel(k).multiply(scaled.data() + k * design_.width, by_patient.data());
        weights_.add(by_patient.data(), found.data());
      }
      all += within(b, found.head(directions_).cast<double>());
    }
    return all;
  }

  // scores += V' amounts
  void add(const Eigen::ArrayXd& amounts, Eigen::VectorXf& scores) const {
    for (int b = 0; b < blocks_; ++b) {
      const Coefficients& block = posterior_.block(b);
      Eigen::VectorXf padded = Eigen::VectorXf::Zero(weights_.width), by_patient(weights_.rows);
      padded.head(directions_) = within(b, amounts).cast<float>();
      weights_.multiply(padded.data(), by_patient.data());
      Eigen::ArrayXf sum = Eigen::ArrayXf::Zero(design_.columns());
      for (auto [first, k] = panels_of(block); k >= first; --k)
        panel(k).add(by_patient.data(), sum.data() + k * design_.width);
      scores.segment(block.first, block.genes).array() +=
          (sum * units()).segment(block.first, block.genes);
    }
  }

  ScaledPosterior& posterior_;
  const Design& design_;
  Following following_;
  const int directions_, blocks_;
  const Eigen::ArrayXi block_of_direction_;
  const double turns_;
  const Eigen::VectorXd steps_;  // the shortest, and the longest
  const Tile<float> weights_, loadings_;  // A', and X V' in its block's unit beside the covariates
  Point rest_;
  Eigen::ArrayXd offset_;   // along the directions, of the coefficients that the rest alone gives
  Eigen::ArrayXd stretch_;  // the mean slope of a coefficient in its score
};

}  // namespace bencox
