#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <utility>

#include "bindings.h"
#include "peephole/log/series_reader.h"

namespace peephole::python {

/// Gives each column of an Arrow stream, chunk by chunk, to its reader. The columns must be int64,
/// float64 or large_string. `earlier` rows have been read from other streams. Returns the number
/// of rows read and, if the stream failed after them, its message. 0 threads are one for each core.
std::pair<std::size_t, std::string> read_arrow_stream(const nb::capsule& capsule,
                                                      std::span<SeriesReader* const> readers,
                                                      std::size_t earlier, std::size_t threads);

}  // namespace peephole::python
