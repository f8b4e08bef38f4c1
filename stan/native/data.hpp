// The model's data and the sampler's settings, which come in one file, and what a chain writes.
#pragma once

#include <iostream>
#include <stan/io/json/json_data.hpp>
#include <stan/math/prim.hpp>
#include <stan/model/model_base.hpp>

stan::model::model_base& new_model(stan::io::var_context&, unsigned int seed, std::ostream*);

namespace bencox {

struct Data : stan::json::json_data {
  using json_data::json_data;

  double number(const std::string& name) const { return vals_r(name).at(0); }
  Eigen::VectorXd vector(const std::string& name) const {
    return stan::math::to_vector(vals_r(name));
  }
  // A Stan `array[count, ] int`, which the file's reader gives column by column.
  std::vector<std::vector<int>> rows(const std::string& name, int count) const {
    const std::vector<int> cells = vals_i(name);
    std::vector<std::vector<int>> found(count);
    for (std::size_t k = 0; k < cells.size(); ++k) found[k % count].push_back(cells[k]);
    return found;
  }

  // One file makes the models of both copies of X.
  stan::model::model_base& model(bool of_rounded_copy) {
    rounded = of_rounded_copy;
    return new_model(*this, 0, &std::cerr);
  }
  std::vector<int> vals_i(const std::string& name) const override {
    return name == "rounded" ? std::vector<int>{rounded} : json_data::vals_i(name);
  }

  bool rounded = false;
};

// What bencox.sampling.request names. The three counts are since the last stored draw.
struct Statistics {
  float lp = 0, acceptance_rate = 0, refusals = 0, jumps = 0, divergences = 0;
  float step_size = 0, tree_depth = 0, n_steps = 0, energy = 0;
};

// Where a chain stands, for it to be continued.
struct ChainState {
  double step_size;
  Eigen::VectorXd position, inv_metric, centre, large;
};

template <typename Value>
void write(std::ostream& file, const Value* values, std::size_t count = 1) {
  file.write(reinterpret_cast<const char*>(values), count * sizeof(Value));
}

// A line that is only a number tells the caller how far the chain has come.
inline void report_iteration(int iteration) {
  if (iteration % 10 == 0) std::cout << iteration << std::endl;
}

}  // namespace bencox
