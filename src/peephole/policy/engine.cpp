#include "peephole/policy/engine.h"

#include "peephole/core/error.h"
#include "peephole/policy/network.h"

namespace peephole {

std::unique_ptr<Engine> make_engine(const Spaces& spaces, const NetworkConfig& config,
                                    Engine::Purpose purpose, const EngineMaker& foreign) {
  if (config.native()) return std::make_unique<Network>(spaces, config);
  if (foreign) return foreign(spaces, config, purpose);
  if (!config.encoder.empty()) {
    fail("the network has the PyTorch encoder {}, which cannot be run here", config.encoder);
  }
  fail("the device {} needs PyTorch, and so the Python package. Set device=cpu.", config.device);
}

}  // namespace peephole
