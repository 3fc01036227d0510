#pragma once

#include "bindings.h"
#include "peephole/core/communicator.h"
#include "peephole/ppo/update_backend.h"

namespace peephole::python {

/// `open` takes the device, the encoder's name and the spaces, and gives a
/// peephole.backends.torch.backend.Backend. None makes no backend.
[[nodiscard]] BackendFactory torch_backends(const nb::object& open);
[[nodiscard]] UpdateBackendFactory torch_updates(const nb::object& open);

/// `communicator` is mpi4py's, or None for a process on its own.
[[nodiscard]] std::shared_ptr<const Communicator> mpi_communicator(const nb::object& communicator);

}  // namespace peephole::python
