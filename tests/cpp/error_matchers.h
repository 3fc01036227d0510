#pragma once

#include <gmock/gmock.h>

#include <string>

#include "peephole/core/error.h"

namespace peephole {

/// Matches a callable that throws an Error whose message holds every one of `parts`.
template <typename... Parts>
auto fails_with(const Parts&... parts) {
  return testing::ThrowsMessage<Error>(testing::AllOf(testing::HasSubstr(std::string(parts))...));
}

}  // namespace peephole
