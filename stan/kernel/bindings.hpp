// The functions that functions/kernel.stan declares. Each is one autodiff node.
#pragma once

#include <stan/math.hpp>

#include "coefficients.hpp"
#include "directions.hpp"
#include "likelihood.hpp"

namespace bencox {

template <typename Spline, typename Grid>
Coefficients coefficients_of(const Spline& spline, const Grid& grid, int genes) {
  return {spline.data(), int(spline.rows()), int(spline.cols()),
          {grid[0], grid[1], grid[2], grid[3]}, genes};
}

inline Eigen::VectorXf padded(const Eigen::VectorXd& values, int size) {
  Eigen::VectorXf floats = Eigen::VectorXf::Zero(size);
  floats.head(values.size()) = values.cast<float>();
  return floats;
}

inline Eigen::VectorXd times_directions(const Design& design, const Eigen::VectorXd& scores) {
  Eigen::VectorXf weights(design.padded_directions());
  project(design, padded(scores, design.columns()).data(), weights.data());
  return weights.head(design.direction_count).cast<double>();
}

inline Eigen::VectorXd times_transpose(const Design& design, const Eigen::VectorXd& weights,
                                       int genes) {
  Eigen::VectorXf scores = Eigen::VectorXf::Zero(design.columns());
  add_directions(design, padded(weights, design.padded_directions()).data(), scores.data());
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
    const std::vector<std::vector<int>>& risk_sets, const Spline& spline, const Grid& grid,
    std::ostream*) {
  using namespace stan::math;
  check_finite("cox_with_gene_prior", "geometry", geometry);
  const int genes = gene_raw.size(), covariates = gamma.size();
  auto& likelihood = bencox::likelihood(design_path, layout, risk_sets);
  static bencox::Coefficients coefficients = bencox::coefficients_of(spline, grid, genes);

  const Eigen::VectorXd raw = value_of(gene_raw), shared = value_of(geometry);
  const double spread = shared[0], squares = raw.squaredNorm();
  const Eigen::VectorXf scores = (spread * raw).cast<float>();
  coefficients.forward(scores.data(), shared[1], shared[2], likelihood.beta);
  Eigen::VectorXf::Map(likelihood.beta + genes, covariates) =
      value_of(gamma).template cast<float>();
  const double density =
      likelihood.evaluate(rounded) + genes * std::log(spread) - spread * spread * squares / 2;

  if constexpr (stan::is_var<stan::return_type_t<Raw, Geometry, Gamma>>::value) {
    ++likelihood.gradients;
    Eigen::VectorXf by_score(genes);
    const auto slopes = coefficients.backward(likelihood.by_beta, by_score.data());
    stan::arena_t<Eigen::VectorXd> gradient(genes + 3 + covariates);
    gradient << spread * (by_score.cast<double>() - spread * raw),
        genes / spread - spread * squares + raw.dot(by_score.cast<double>()), slopes.by_scale,
        slopes.by_shape, Eigen::VectorXf::Map(likelihood.by_beta + genes, covariates).cast<double>();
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
                                  const Spline& spline, const Grid& grid, std::ostream*) {
  const Eigen::VectorXf scores = (geometry[0] * gene_raw).template cast<float>();
  Eigen::VectorXf beta(scores.size());
  bencox::coefficients_of(spline, grid, beta.size())
      .forward(scores.data(), geometry[1], geometry[2], beta.data());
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
