#pragma once

#include "bindings.h"
#include "peephole/core/peers.h"
#include "peephole/policy/engine.h"

namespace peephole::python {

/// `open` is peephole.pytorch.open_engine, or takes and gives the same. None makes no engine.
[[nodiscard]] EngineMaker pytorch_engines(const nb::object& open);

/// `communicator` is mpi4py's, or None for a process on its own.
[[nodiscard]] std::shared_ptr<const Peers> mpi_peers(const nb::object& communicator);

}  // namespace peephole::python
