#pragma once

#include <cstddef>
#include <memory>

#include "peephole/ppo/update_backend.h"

namespace peephole {

/// The library's own update. Each of `workers` threads takes its own sequences of each minibatch
/// through its own Backend, into its own gradient of the optimizer. `rollout` gives the shapes.
[[nodiscard]] std::unique_ptr<UpdateBackend> make_host_update(const UpdateBackend::Context& context,
                                                              const Rollout& rollout,
                                                              std::size_t workers);

}  // namespace peephole
