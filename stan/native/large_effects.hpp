// A few large effects, each of one feature or one module, beside the dense coefficients. See docs/method.md.
//
// Each of a fixed number of slots holds one candidate's effect, or is empty. A slot's next content is
// proposed among all of them at once, from a quadratic log likelihood in which the dense part is
// integrated out. The dense part and the covariates then give way, as their mean would under that
// approximation. That is a translation, so the posterior alone accepts or refuses it.
#pragma once

#include <numeric>
#include <optional>

#include "rotation.hpp"
#include "scaled_posterior.hpp"

namespace bencox {

// Sizes are proposed from a logistic distribution, whose tails forgive a poor approximation; and
// some from their prior, since the likelihood of a skewed feature is flat on one side.
constexpr double kLogisticScale = 0.6, kFromPrior = 0.15;
// A block whose effect SD is below what the approximation assumes gives way no further than this.
constexpr double kMostGivingWay = 1.5;

class LargeEffects {
 public:
  LargeEffects(const Data& data, ScaledPosterior& posterior)
      : posterior_(posterior),
        candidates_(data.number("large_candidates")),
        first_dense_(data.number("large_first_dense")),
        odds_(data.vector("large_odds")),
        prior_(data.vector("large_prior").cast<float>()),
        slab_(data.vector("large_slab").cast<float>()),
        levels_(data.vector("large_levels")),
        variances_(data.vector("large_axis_variances")),
        usual_sds_(data.vector("large_usual_sds")),
        usual_shifts_(data.vector("large_usual_shifts")),
        loadings_{nullptr, int(variances_.size()), int(data.number("large_width"))} {
    // The file runs as bencox.sampling.proposals writes it.
    const std::size_t count = candidates_, axes = loadings_.rows, width = loadings_.width;
    const std::size_t sizes[] = {width, axes * width / 2, 2 * levels_.size() * count,
                                 axes * usual_shifts_.size(), count * posterior.design().rows};
    const std::vector<int> path = data.vals_i("design_path");
    units_ = map_file(std::string(path.begin(), path.end()) + ".large",
                      4 * std::accumulate(std::begin(sizes), std::end(sizes), std::size_t(0)));
    loadings_.cells = reinterpret_cast<const std::int16_t*>(units_ + sizes[0]);
    by_level_ = units_ + sizes[0] + sizes[1];
    shifts_ = by_level_ + sizes[2];
    values_ = shifts_ + sizes[3];

    const Eigen::VectorXd start = data.vector("large");
    for (int k = 0; k < start.size(); k += 2) slots_.push_back({int(start[k]), start[k + 1]});
    set_offset();
  }

  // Each slot's candidate, or -1, and its effect.
  Eigen::VectorXd state() const {
    Eigen::VectorXd found(2 * slots_.size());
    for (std::size_t k = 0; k < slots_.size(); ++k)
      found.segment(2 * k, 2) << slots_[k].candidate, slots_[k].size;
    return found;
  }

  // What Following::follow takes: for the covariates, the leading directions, and the patients'.
  Eigen::VectorXd shifts() const {
    Eigen::VectorXf along = Eigen::VectorXf::Zero(loadings_.rows);
    for (const Effect& own : slots_)
      if (own) along += own.size * loadings_of(own.candidate);
    const auto by_axis = Eigen::MatrixXf::Map(shifts_, usual_shifts_.size(), loadings_.rows);
    return (by_axis * along).cast<double>() - usual_shifts_;
  }

  // One Metropolis-Hastings step for each slot, on the 16-bit copy of X. Either order of the slots
  // is as likely, so the whole is reversible for that copy. Returns nothing if nothing moved.
  std::optional<Proposal> sweep(const Coordinates& at, Random& random) {
    if (random.uniform(0, 1) < 0.5) std::reverse(slots_.begin(), slots_.end());
    before_ = slots_;
    approximate(at.few);
    std::optional<Point> point;
    double first = 0, log_likelihood = 0;
    bool moved = false, weighed = false;
    for (Effect& slot : slots_) {
      Effect old = std::exchange(slot, {});
      if (old) slope_ += old.size * old.column.head(candidates_);
      if (old || !weighed) weigh();
      slot = proposal(random);
      weighed = !old && !slot;
      if (weighed) continue;

      if (!point) {  // the offset is still that of the start
        point = posterior_.point_of(at);
        first = log_likelihood = posterior_.rounded_log_likelihood(*point);
      }
      if (slot) slot.column = slot.candidate == old.candidate ? old.column : column_of(slot.candidate);
      Point next = *point;
      give_way(old, -1, next), give_way(slot, 1, next);
      set_offset();
      const double reached = posterior_.rounded_log_likelihood(next);
      const double gain = reached - log_likelihood + posterior_.prior_gain(*point, next);
      if (random.accepts(gain + prior_over_proposal(slot) - prior_over_proposal(old)))
        point = std::move(next), log_likelihood = reached, moved = true;
      else
        slot = std::move(old);
      if (slot) slope_ -= slot.size * slot.column.head(candidates_);
    }
    set_offset();
    // The columns are of no further use, and would be copied.
    for (Effect& own : slots_) own.column.resize(0);
    if (!moved) return std::nullopt;
    return Proposal{*point, log_likelihood - first};
  }

  void undo_sweep() {
    slots_ = before_;
    set_offset();
  }

 private:
  struct Effect {
    int candidate = -1;
    double size = 0;
    Eigen::ArrayXf column;  // see column_of
    explicit operator bool() const { return candidate >= 0; }
  };

  // The approximation at these hyperparameters: a candidate's effect a adds about
  // slope a - curvature a^2 / 2 to the log likelihood, given the other large effects.
  void approximate(const Eigen::VectorXd& few) {
    const Eigen::ArrayXd sds = posterior_.block_sds(few);
    const double level = std::clamp(sds.matrix().norm(), levels_[0], levels_[levels_.size() - 1]);
    const double place = std::log(level / levels_[0]) / std::log(levels_[1] / levels_[0]);
    const int below = std::min<int>(place, levels_.size() - 2);
    const auto table = Eigen::ArrayXXf::Map(by_level_, 2 * candidates_, levels_.size());
    const auto between = (below + 1 - place) * table.col(below) + (place - below) * table.col(below + 1);
    slope_ = between.head(candidates_);
    variance_ = (between.tail(candidates_) + slab_.square().inverse()).inverse();
    base_weight_ = prior_ * variance_.sqrt() / slab_;
    kept_ = (1 + level * level * variances_).inverse().cast<float>();
    giving_way_ = ((level * usual_sds_).square() / sds).min(kMostGivingWay * sds) * posterior_.units;
    for (Effect& own : slots_)
      if (own) slope_ -= own.size * (own.column = column_of(own.candidate)).head(candidates_);
  }

  Eigen::VectorXf loadings_of(int candidate) const {
    Eigen::VectorXf found(loadings_.rows);
    for (int k = 0; k < loadings_.rows; ++k)
      found[k] = units_[candidate] * cell(loadings_.cells + std::size_t(k) * loadings_.width, candidate);
    return found;
  }

  // The information that a candidate shares with each column, once the dense part has given way.
  // In the covariates' places, how far they follow its effect.
  Eigen::ArrayXf column_of(int candidate) const {
    const Eigen::ArrayXf weights = kept_ * loadings_of(candidate).array();
    Eigen::ArrayXf found = Eigen::ArrayXf::Zero(loadings_.width);
    loadings_.add(weights.data(), found.data());
    return found * Eigen::ArrayXf::Map(units_, loadings_.width);
  }

  // The approximate posterior of one empty slot, up to a factor.
  void weigh() {
    weights_ = slope_.square() * variance_ / 2;
    int others = 0;
    for (const Effect& own : slots_)
      if (own) weights_[own.candidate] = 0, ++others;
    const float top = weights_.maxCoeff();
    vectorised([&](auto) {
      float* weights = weights_.data();
      const float* base = base_weight_.data();
      const int count = candidates_;
#pragma omp simd
      for (int j = 0; j < count; ++j) weights[j] = base[j] * decay(weights[j] - top);
    });
    for (const Effect& own : slots_)
      if (own) weights_[own.candidate] = 0;
    total_weight_ = weights_.cast<double>().sum();
    // The number of effects has the prior, and every choice of their slots is as likely.
    empty_weight_ = std::exp(-double(top)) * (slots_.size() - others) / (others + 1) / odds_[others];
  }

  Effect proposal(Random& random) const {
    double left = random.uniform(-empty_weight_, total_weight_);
    for (int j = 0; left >= 0 && j < candidates_; ++j)
      if ((left -= weights_[j]) < 0) {
        const double share = random.uniform(0x1p-53, 1), v = variance_[j];
        const double logistic = kLogisticScale * std::log(share / (1 - share));
        if (random.uniform(0, 1) < kFromPrior) return {j, slab_[j] * logistic};
        return {j, slope_[j] * v + std::sqrt(v) * logistic};
      }
    return {};
  }

  // On the log scale, and relative to that of an empty slot.
  double prior_over_proposal(const Effect& own) const {
    if (!own) return 0;
    const double slope = slope_[own.candidate], v = variance_[own.candidate];
    const double slab = slab_[own.candidate];
    const auto logistic = [](double from_centre, double sd) {
      const double tail = std::exp(-std::abs(from_centre) / (kLogisticScale * sd));
      return tail / ((1 + tail) * (1 + tail) * kLogisticScale * sd);
    };
    const double proposed = (1 - kFromPrior) * logistic(own.size - slope * v, std::sqrt(v)) +
                            kFromPrior * logistic(own.size, slab);
    return -(std::pow(own.size / slab, 2) + slope * slope * v) / 2 -
           std::log(proposed * std::sqrt(2 * M_PI * v));
  }

  void give_way(const Effect& own, int sign, Point& point) const {
    if (!own) return;
    const double size = sign * own.size;
    const auto shared = own.column.tail(loadings_.width - first_dense_);
    for (int b = 0; b < giving_way_.size(); ++b) {
      const Coefficients& block = posterior_.block(b);
      point.scores.segment(block.first, block.genes).array() -=
          float(size * giving_way_[b]) * shared.segment(block.first, block.genes);
    }
    point.gamma.array() += size * shared.segment(posterior_.genes, posterior_.covariates).cast<double>();
  }

  void set_offset() {
    const std::size_t rows = posterior_.design().rows;
    Eigen::Map<Eigen::VectorXf> offset(posterior_.offset(), rows);
    offset.setZero();
    for (const Effect& own : slots_)
      if (own) offset += own.size * Eigen::VectorXf::Map(values_ + own.candidate * rows, rows);
  }

  ScaledPosterior& posterior_;
  const int candidates_, first_dense_;  // the loadings' columns start with the candidates
  const Eigen::ArrayXd odds_;               // a priori, of one effect more than 0, 1, ...
  const Eigen::ArrayXf prior_, slab_;       // each candidate's chance, and its effect's prior SD
  // The effect SDs of all blocks together at which slopes and curvatures are tabulated; and where
  // that is 1, each axis's prior variance and each block's effect SD.
  const Eigen::ArrayXd levels_, variances_, usual_sds_;
  const Eigen::VectorXd usual_shifts_;
  Tile<std::int16_t> loadings_;  // axes x columns, in `units_`
  const float *units_, *by_level_, *shifts_, *values_;

  std::vector<Effect> slots_, before_;
  Eigen::ArrayXf slope_, variance_, base_weight_, weights_;  // by candidate
  Eigen::ArrayXf kept_;        // the share of an effect, along each axis, that the dense part leaves
  Eigen::ArrayXd giving_way_;  // by block
  double total_weight_ = 0, empty_weight_ = 0;
};

}  // namespace bencox
