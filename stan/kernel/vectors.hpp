// Runs a function with the widest vector instructions that the node has.
#pragma once

namespace bencox {

using Floats4 = float __attribute__((vector_size(16)));
using Floats8 = float __attribute__((vector_size(32)));
using Floats16 = float __attribute__((vector_size(64)));

template <typename Vector>
struct Width {
  using Lanes = Vector;
};

// `flatten` compiles all that the function calls for the same instructions. Clang's reaches only one
// call deep, so what lies deeper is marked always_inline.
#if defined(__x86_64__)
template <typename Function>
__attribute__((target("avx512f,fma"), flatten)) auto with_avx512(Function& function) {
  return function(Width<Floats16>{});
}

template <typename Function>
__attribute__((target("avx2,fma"), flatten)) auto with_avx2(Function& function) {
  return function(Width<Floats8>{});
}
#endif

// The choice is made on the node that runs the binary, not on the one that built it. Four lanes are
// Arm's NEON, and the SSE2 of the oldest x86-64.
template <typename Function>
auto vectorised(Function function) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) return with_avx512(function);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return with_avx2(function);
#endif
  return function(Width<Floats4>{});
}

}  // namespace bencox
