// Joins the prior and the likelihood into one autodiff node: see functions/kernel.stan.
#pragma once

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <stan/math.hpp>
#include <stdexcept>
#include <string>

#include "cox.hpp"
#include "quantiles.hpp"

namespace bencox {

// Mapped, not read, so that chains on one machine share one copy, in memory and in cache.
inline const float* map_floats(const std::string& path, std::size_t count) {
  const int file = open(path.c_str(), O_RDONLY);
  struct stat status;
  if (file < 0 || fstat(file, &status) != 0 || std::size_t(status.st_size) != count * sizeof(float))
    throw std::runtime_error("the design file " + path + " is missing or has the wrong size");
  void* mapped = mmap(nullptr, status.st_size, PROT_READ, MAP_SHARED | MAP_POPULATE, file, 0);
  close(file);
  if (mapped == MAP_FAILED) throw std::runtime_error("cannot map the design file " + path);
  return static_cast<const float*>(mapped);
}

inline long gradient_count = 0;

// One per process, which runs one chain on one data set.
class Posterior {
 public:
  Posterior(const std::vector<int>& path, const std::vector<int>& tiling,
            const std::vector<std::vector<int>>& risk_sets, int genes)
      : design_{nullptr,   int(risk_sets[0].size()), tiling[0],           tiling[1],
                tiling[2], risk_sets[0].data(),      risk_sets[1].data(), risk_sets[2].data()},
        columns_(design_.panels * design_.width),
        storage_(3 * columns_ + 16),
        heights_(genes) {
    if (design_.panels > kMostPanels || design_.block_rows > kMostBlockRows ||
        design_.block_rows % kRowGroup || design_.width % kStripColumns)
      throw std::runtime_error("the design's tiling does not suit the kernel");
    design_.x = map_floats({path.begin(), path.end()}, std::size_t(columns_) * design_.padded_rows());
    void* start = storage_.data();
    std::size_t room = storage_.size() * sizeof(float);
    beta_ = static_cast<float*>(std::align(64, 3 * columns_ * sizeof(float), start, room));
#if defined(__GLIBC__)
    // NUTS allocates and frees long vectors at every step; keep their pages between steps.
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
#endif
    const char* wanted = std::getenv("BENCOX_CHAIN_THREADS");
    threads_ = std::clamp(wanted ? std::atoi(wanted) : 1, 1, design_.panels);
  }

  // values and gradient both run (gene_raw, spread, scale, shape, gamma).
#if defined(__x86_64__)
  __attribute__((target_clones("avx2", "default")))
#endif
  double evaluate(const QuantileCurve& curve, const double* values, int covariates,
                  double* gradient) {
    const int genes = heights_.size();
    const double spread = values[genes], scale = values[genes + 1];
    const float pivot = curve.pivot, cells_per_unit = curve.cells_per_unit;
    float *beta = beta_, *by_beta = beta_ + columns_;
    float* heights = reinterpret_cast<float*>(heights_.data());

    double squares = 0;
    int outside = 0;
    const float limit = curve.largest_score();
#pragma omp simd reduction(+ : squares, outside)
    for (int j = 0; j < genes; ++j) {
      const double score = spread * values[j];
      const float size = std::abs(float(score));
      beta[j] = size / (size + pivot) * cells_per_unit;  // its position on the curve, for now
      squares += score * score;
      outside += !(size < limit);
    }
    if (outside) throw std::domain_error("a score is beyond the prior's table");
    for (int j = 0; j < genes; ++j) heights_[j] = curve.at(beta[j]);
#pragma omp simd
    for (int j = 0; j < genes; ++j) {
      const float score = spread * values[j], shifted = std::abs(score) + pivot;
      beta[j] = float(scale) * heights[4 * j] * std::copysign(shifted * shifted, score);
    }
    std::copy_n(values + genes + 3, covariates, beta + genes);

    const double fit = log_partial_likelihood(design_, beta, by_beta, by_beta + columns_, threads_);

    double by_spread = genes / spread, by_scale = 0, by_shape = 0;
#pragma omp simd reduction(+ : by_spread, by_scale, by_shape)
    for (int j = 0; j < genes; ++j) {
      const float score = spread * values[j], shifted = std::abs(score) + pivot;
      const float slope = 2 * shifted * heights[4 * j] + heights[4 * j + 1] * pivot * cells_per_unit;
      const float by_height = by_beta[j] * std::copysign(shifted * shifted, score);
      const double by_score = scale * (by_beta[j] * slope) - spread * values[j];
      gradient[j] = spread * by_score;
      by_spread += values[j] * by_score;
      by_scale += by_height * heights[4 * j];
      by_shape += by_height * heights[4 * j + 2];
    }
    gradient[genes] = by_spread;
    gradient[genes + 1] = by_scale;
    gradient[genes + 2] = scale * by_shape;
    std::copy_n(by_beta + genes, covariates, gradient + genes + 3);
    return fit - squares / 2 + genes * std::log(spread);
  }

 private:
  Design design_;
  int columns_, threads_;
  std::vector<float> storage_;
  float* beta_;
  std::vector<Height> heights_;
};

inline Posterior& posterior(const std::vector<int>& path, const std::vector<int>& tiling,
                            const std::vector<std::vector<int>>& risk_sets, int genes) {
  static Posterior only(path, tiling, risk_sets, genes);
  return only;
}

}  // namespace bencox

template <typename Raw, typename Geometry, typename Gamma, typename Spline, typename Grid>
stan::return_type_t<Raw, Geometry, Gamma> cox_with_gene_prior(
    const Raw& gene_raw, const Geometry& geometry, const Gamma& gamma,
    const std::vector<int>& design_path, const std::vector<int>& tiling,
    const std::vector<std::vector<int>>& risk_sets, const Spline& spline, const Grid& grid,
    std::ostream*) {
  using namespace stan::math;
  ++bencox::gradient_count;
  check_finite("cox_with_gene_prior", "geometry", geometry);
  const int genes = gene_raw.size(), size = genes + 3 + gamma.size();
  stan::arena_t<Eigen::VectorXd> values(size), gradient(size);
  values << value_of(gene_raw), value_of(geometry), value_of(gamma);
  const bencox::QuantileCurve curve(spline.data(), spline.rows(), spline.cols(),
                                    {grid[0], grid[1], grid[2], grid[3]}, values[genes + 2]);
  const double density = bencox::posterior(design_path, tiling, risk_sets, genes)
                             .evaluate(curve, values.data(), gamma.size(), gradient.data());
  if constexpr (stan::is_var<stan::return_type_t<Raw, Geometry, Gamma>>::value) {
    stan::arena_t<Eigen::Matrix<var, Eigen::Dynamic, 1>> operands(size);
    operands << gene_raw, geometry, gamma;
    return make_callback_var(density, [operands, gradient](auto& result) mutable {
      operands.adj() += result.adj() * gradient;
    });
  } else {
    return density;
  }
}

inline double gradients_so_far(std::ostream*) { return bencox::gradient_count; }
