// The functions that functions/kernel.stan declares. Each is one autodiff node.
#pragma once

#include <stan/math.hpp>

#include "coefficients.hpp"
#include "directions.hpp"
#include "likelihood.hpp"

namespace bencox {

constexpr int kSpread = 0, kScale = 1, kShapeOfBlock = 2;  // the rows of a geometry

// Sets beta from `raw`. The blocks keep `scores` for their gradient, so it must outlive that.
inline void set_coefficients(std::vector<Coefficients>& blocks, const Eigen::VectorXd& raw,
                             const Eigen::MatrixXd& geometry, Eigen::VectorXf& scores, float* beta) {
  scores.resize(raw.size());
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    const int first = blocks[b].first, count = blocks[b].genes;
    scores.segment(first, count) = (geometry(kSpread, b) * raw.segment(first, count)).cast<float>();
    blocks[b].forward(scores.data(), geometry(kScale, b), geometry(kShapeOfBlock, b), beta);
  }
}

inline Eigen::VectorXf padded(const Eigen::VectorXd& values, int size) {
  Eigen::VectorXf floats = Eigen::VectorXf::Zero(size);
  floats.head(values.size()) = values.cast<float>();
  return floats;
}

inline Eigen::VectorXd times_directions(const Design& design, const Eigen::VectorXd& scores) {
  Eigen::VectorXf weights(design.padded_directions());
  directions_of(design).multiply(padded(scores, design.columns()).data(), weights.data());
  return weights.head(design.direction_count).cast<double>();
}

inline Eigen::VectorXd times_transpose(const Design& design, const Eigen::VectorXd& weights,
                                       int genes) {
  Eigen::VectorXf scores = Eigen::VectorXf::Zero(design.columns());
  directions_of(design).add(padded(weights, design.padded_directions()).data(), scores.data());
  return scores.head(genes).cast<double>();
}

// A linear map, whose transpose carries the gradient back.
template <typename Vector, typename Map, typename Transpose>
auto linear_node(const Vector& operand, Map map, Transpose transpose) {
  using Result = Eigen::Matrix<stan::return_type_t<Vector>, Eigen::Dynamic, 1>;
  if constexpr (stan::is_var<stan::return_type_t<Vector>>::value) {
    stan::arena_t<Result> input = operand, output = map(input.val());
    stan::math::reverse_pass_callback(
        [input, output, transpose]() mutable { input.adj() += transpose(output.adj()); });
    return Result(output);
  } else {
    return Result(map(operand));
  }
}

}  // namespace bencox

template <typename Raw, typename Geometry, typename Gamma, typename Spline, typename Grid>
stan::return_type_t<Raw, Geometry, Gamma> cox_with_gene_prior(
    const Raw& gene_raw, const Geometry& geometry, const Gamma& gamma,
    const std::vector<int>& design_path, int rounded, const std::vector<int>& layout,
    const std::vector<std::vector<int>>& risk_sets, const std::vector<std::vector<int>>& block_layout,
    const Spline& spline, const Grid& grid, std::ostream*) {
  using namespace stan::math;
  check_finite("cox_with_gene_prior", "geometry", geometry);
  const int genes = gene_raw.size(), covariates = gamma.size();
  auto& likelihood = bencox::likelihood(design_path, layout, risk_sets);
  static auto blocks = bencox::blocks_of(block_layout, spline.data(), spline.rows(), grid.data());

  const Eigen::VectorXd raw = value_of(gene_raw), flat = value_of(geometry);
  const Eigen::MatrixXd shared = flat.reshaped(3, blocks.size());
  Eigen::VectorXf scores;
  bencox::set_coefficients(blocks, raw, shared, scores, likelihood.beta);
  Eigen::VectorXf::Map(likelihood.beta + genes, covariates) =
      value_of(gamma).template cast<float>();
  double density = likelihood.evaluate(rounded);
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    const double spread = shared(bencox::kSpread, b);
    density += blocks[b].genes * std::log(spread) -
               spread * spread * raw.segment(blocks[b].first, blocks[b].genes).squaredNorm() / 2;
  }

  if constexpr (stan::is_var<stan::return_type_t<Raw, Geometry, Gamma>>::value) {
    ++likelihood.gradients;
    Eigen::VectorXf by_score(genes);
    stan::arena_t<Eigen::VectorXd> gradient(genes + shared.size() + covariates);
    for (std::size_t b = 0; b < blocks.size(); ++b) {
      const auto slopes = blocks[b].backward(likelihood.by_beta, by_score.data());
      const int first = blocks[b].first, count = blocks[b].genes;
      const double spread = shared(bencox::kSpread, b);
      const auto own = raw.segment(first, count);
      const Eigen::VectorXd by_own = by_score.segment(first, count).cast<double>() - spread * own;
      gradient.segment(first, count) = spread * by_own;
      gradient.segment(genes + 3 * b, 3) << count / spread + own.dot(by_own), slopes.by_scale,
          slopes.by_shape;
    }
    gradient.tail(covariates) =
        Eigen::VectorXf::Map(likelihood.by_beta + genes, covariates).cast<double>();
    stan::arena_t<Eigen::Matrix<var, Eigen::Dynamic, 1>> operands(gradient.size());
    operands << gene_raw, geometry, gamma;
    return make_callback_var(density, [operands, gradient](auto& result) mutable {
      operands.adj() += result.adj() * gradient;
    });
  } else {
    return density;
  }
}

template <typename Raw, typename Geometry, typename Spline, typename Grid>
Eigen::VectorXd gene_coefficients(const Raw& gene_raw, const Geometry& geometry,
                                  const std::vector<std::vector<int>>& block_layout,
                                  const Spline& spline, const Grid& grid, std::ostream*) {
  auto blocks = bencox::blocks_of(block_layout, spline.data(), spline.rows(), grid.data());
  const Eigen::VectorXd flat = geometry;
  Eigen::VectorXf scores, beta(gene_raw.size());
  bencox::set_coefficients(blocks, gene_raw, flat.reshaped(3, blocks.size()), scores, beta.data());
  return beta.cast<double>();
}

template <typename Scores>
Eigen::Matrix<stan::return_type_t<Scores>, Eigen::Dynamic, 1> along_directions(
    const Scores& scores, const std::vector<int>& design_path, const std::vector<int>& layout,
    const std::vector<std::vector<int>>& risk_sets, std::ostream*) {
  const auto* design = &bencox::likelihood(design_path, layout, risk_sets).design;
  const int genes = scores.size();
  return bencox::linear_node(
      scores, [=](const auto& values) { return bencox::times_directions(*design, values); },
      [=](const auto& slopes) { return bencox::times_transpose(*design, slopes, genes); });
}

template <typename Weights>
Eigen::Matrix<stan::return_type_t<Weights>, Eigen::Dynamic, 1> sum_of_directions(
    const Weights& weights, int genes, const std::vector<int>& design_path,
    const std::vector<int>& layout, const std::vector<std::vector<int>>& risk_sets, std::ostream*) {
  const auto* design = &bencox::likelihood(design_path, layout, risk_sets).design;
  return bencox::linear_node(
      weights, [=](const auto& values) { return bencox::times_transpose(*design, values, genes); },
      [=](const auto& slopes) { return bencox::times_directions(*design, slopes); });
}
