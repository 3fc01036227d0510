#include "arrow_stream.h"

#include <cstdint>
#include <string_view>
#include <vector>

#include "errors.h"
#include "peephole/audit/job_runner.h"
#include "peephole/core/error.h"
#include "peephole/core/memory.h"
#include "peephole/log/data_frame.h"

namespace peephole::python {
namespace {

// Arrow's C data and C stream interfaces. They are an ABI, which each user declares for itself.
struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t n_buffers;
  std::int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema*);
  int (*get_next)(ArrowArrayStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

/// Releases what the stream has filled it with.
template <typename Exported>
struct Received {
  Received() = default;
  Received(const Received&) = delete;
  Received& operator=(const Received&) = delete;
  ~Received() {
    if (value.release != nullptr) value.release(&value);
  }

  Exported value{};
};

void read_arrow_cells(const ArrowArray& cells, std::string_view format, SeriesReader& reader) {
  const auto* valid = static_cast<const std::uint8_t*>(cells.buffers[0]);
  const auto* integers = static_cast<const std::int64_t*>(cells.buffers[1]);
  const auto each = [&](const auto& value_at) {
    for (std::int64_t row = cells.offset; row < cells.offset + cells.length; ++row) {
      if (valid == nullptr || ((valid[row / 8] >> (row % 8)) & 1) != 0) {
        reader.add(value_at(row));
      } else {
        reader.add_missing();
      }
    }
  };
  if (format == "l") {
    each([&](std::int64_t row) { return integers[row]; });
  } else if (format == "g") {
    each([&](std::int64_t row) { return static_cast<const double*>(cells.buffers[1])[row]; });
  } else if (format == "U") {
    const auto* letters = static_cast<const char*>(cells.buffers[2]);
    each([&](std::int64_t row) {
      return std::string_view(letters + integers[row], letters + integers[row + 1]);
    });
  } else {
    fail("a column has the Arrow format {}, which cannot be read", format);
  }
}

}  // namespace

std::pair<std::size_t, std::string> read_arrow_stream(const nb::capsule& capsule,
                                                      std::span<SeriesReader* const> readers,
                                                      std::size_t earlier, std::size_t threads) {
  auto* stream = static_cast<ArrowArrayStream*>(capsule.data("arrow_array_stream"));
  const nb::gil_scoped_release released;
  Received<ArrowSchema> schema;
  if (stream->get_schema(stream, &schema.value) != 0) return {0, stream->get_last_error(stream)};
  if (schema.value.n_children != std::ssize(readers))
    fail("a stream of {} columns for {} readers", schema.value.n_children, readers.size());
  const audit::JobRunner run = audit::job_runner(threads, [] { call_back([] {}); });
  for (std::size_t rows = 0;;) {
    Received<ArrowArray> chunk;
    if (stream->get_next(stream, &chunk.value) != 0) return {rows, stream->get_last_error(stream)};
    if (chunk.value.release == nullptr) return {rows, ""};
    const auto length = static_cast<std::size_t>(chunk.value.length);
    rows += length;
    DataFrame::require_rows(earlier + rows);
    require_memory(2.0 * sizeof(double) * static_cast<double>(length * readers.size()),
                   "the next part of the log", "Name fewer columns with --candidates.");
    run(readers.size(), [&](std::size_t column) {
      read_arrow_cells(*chunk.value.children[column], schema.value.children[column]->format,
                       *readers[column]);
    });
  }
}

}  // namespace peephole::python
