// The functions that functions/kernel.stan declares. Prior and likelihood are one autodiff node.
#pragma once

#include <stan/math.hpp>

#include "gene_prior.hpp"
#include "likelihood.hpp"

namespace bencox {

template <typename Spline, typename Grid>
GenePrior gene_prior(const double* values, int genes, const Spline& spline, const Grid& grid) {
  return {QuantileCurve(spline.data(), spline.rows(), spline.cols(),
                        {grid[0], grid[1], grid[2], grid[3]}, values[genes + 2]),
          values, genes};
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
  const int genes = gene_raw.size(), covariates = gamma.size(), size = genes + 3 + covariates;
  Eigen::VectorXd values(size);
  values << value_of(gene_raw), value_of(geometry), value_of(gamma);

  auto& likelihood = bencox::likelihood(design_path, layout, risk_sets);
  auto prior = bencox::gene_prior(values.data(), genes, spline, grid);
  double density = prior.forward(likelihood.beta);
  std::copy_n(values.data() + genes + 3, covariates, likelihood.beta + genes);
  density += likelihood.evaluate(rounded);

  if constexpr (stan::is_var<stan::return_type_t<Raw, Geometry, Gamma>>::value) {
    ++likelihood.gradients;
    stan::arena_t<Eigen::VectorXd> gradient(size);
    prior.backward(likelihood.by_beta, gradient.data());
    std::copy_n(likelihood.by_beta + genes, covariates, gradient.data() + genes + 3);
    stan::arena_t<Eigen::Matrix<var, Eigen::Dynamic, 1>> operands(size);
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
  Eigen::VectorXd values(gene_raw.size() + 3);
  values << gene_raw, geometry;
  Eigen::VectorXf beta(gene_raw.size());
  bencox::gene_prior(values.data(), beta.size(), spline, grid).forward(beta.data());
  return beta.cast<double>();
}
