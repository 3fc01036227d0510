#include "peephole/nn/cores/core.h"

namespace peephole::nn {

// Each is defined in the file of its name.
std::unique_ptr<Core> make_lstm(Layout& layout, const Core::Shape& shape);
std::unique_ptr<Core> make_gru(Layout& layout, const Core::Shape& shape);

const std::vector<CoreType>& core_types() {
  static const std::vector<CoreType> types = {{"lstm", make_lstm}, {"gru", make_gru}};
  return types;
}

}  // namespace peephole::nn
