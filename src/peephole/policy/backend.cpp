#include "peephole/policy/backend.h"

#include "peephole/core/error.h"
#include "peephole/policy/network.h"

namespace peephole {

void Backend::ablate(std::vector<AblatedFeature> ablated) {
  default_ablate(ablated, [&] {
    if (!ablated.empty()) fail("only the library's own backend can ablate inputs");
  });
}

std::unique_ptr<Backend> make_backend(const Spaces& spaces, const NetworkConfig& config,
                                      Backend::Purpose purpose, const BackendFactory& foreign) {
  if (config.native()) return std::make_unique<Network>(spaces, config);
  if (foreign) return foreign(spaces, config, purpose);
  if (!config.encoder.empty()) {
    fail("the network has the PyTorch encoder {}, which cannot be run here", config.encoder);
  }
  fail("the device {} needs PyTorch, and so the Python package. Set device=cpu.", config.device);
}

}  // namespace peephole
