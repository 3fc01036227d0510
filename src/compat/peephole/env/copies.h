#pragma once

#include "peephole/env/vector_env.h"

namespace peephole {

template <typename T>
concept TaskCopy = SingleEnv<T>;

template <SingleEnv Copy>
using Copies = VectorEnv<Copy>;

template <SingleEnv Copy>
[[nodiscard]] std::unique_ptr<Env> make_copies(const Copy& original, std::size_t count,
                                               double discount = 1) {
  return make_vector_env(original, count, discount);
}

}  // namespace peephole
