// The native engine: `ben_cox DATA.json DRAWS.bin` runs one chain.
// It is linked with the model that stanc generates, in place of CmdStan's main.
#include <fstream>
#include <iostream>
#include <stan/version.hpp>
#if defined(__GLIBC__)
#include <malloc.h>
#endif

#include "nuts_chain.hpp"
#include "rotation_chain.hpp"

// The file gets a row of floats for each draw, and then the chain's state in doubles.
template <typename Chain>
void run(bencox::Data& data, std::ostream& file) {
  Chain chain(data);
  chain.warm_up();
  chain.sample(file);
  const bencox::ChainState state = chain.state();
  bencox::write(file, &state.step_size);
  for (const auto* part : {&state.position, &state.inv_metric, &state.centre, &state.large})
    bencox::write(file, part->data(), part->size());
}

int main(int count, char** arguments) {
  if (count != 3) {
    std::cerr << "usage: " << arguments[0] << " DATA.json DRAWS.bin" << std::endl;
    return 2;
  }
#if defined(__GLIBC__)
  // NUTS allocates and frees long vectors at every step; keep their pages between steps.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
#endif
  try {
    std::ifstream source(arguments[1]);
    bencox::Data data(source);
    std::ofstream draws(arguments[2], std::ios::binary);
    if (data.number("scaled")) run<bencox::RotationChain>(data, draws);
    else run<bencox::NutsChain>(data, draws);
    if (!draws.flush()) throw std::runtime_error(std::string("cannot write ") + arguments[2]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << std::endl;
    return 1;
  }
  std::cout << "Stan " << stan::MAJOR_VERSION << '.' << stan::MINOR_VERSION << '.'
            << stan::PATCH_VERSION << std::endl;
}
