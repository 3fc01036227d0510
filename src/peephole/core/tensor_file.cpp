#include "peephole/core/tensor_file.h"

#include <fmt/ranges.h>
#include <zlib.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <nlohmann/json.hpp>

#include "peephole/core/error.h"
#include "peephole/core/files.h"
#include "peephole/core/memory.h"

namespace peephole {
namespace {

using nlohmann::json;

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");
constexpr std::size_t kLengthBytes = sizeof(std::uint64_t);
/// The limit that the safetensors format sets.
constexpr std::size_t kMaxHeader = 100'000'000;

std::size_t bytes_per_value(std::string_view type) {
  if (type.ends_with("64")) return 8;
  if (type.ends_with("32")) return 4;
  return type.ends_with("16") ? 2 : 1;
}

std::vector<std::size_t> squeezed(std::vector<std::size_t> shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace

TensorFile::TensorFile(const std::string& kind, int version)
    : texts_{{"kind", kind}, {"format", std::to_string(version)}} {}

TensorFile TensorFile::from_bytes(std::string_view bytes, std::string source) {
  TensorFile file;
  file.source_ = std::move(source);
  file.parse(bytes);
  return file;
}

TensorFile TensorFile::load(const std::filesystem::path& path, const std::string& kind,
                            int newest_version) {
  TensorFile file;
  file.source_ = path.string();
  try {
    // The bytes, the arrays and what they are read into are all in memory at once.
    file.parse(read_file(path, static_cast<std::size_t>(available_memory() / 3)));
  } catch (const json::exception&) {
    fail("{} is not a {}: its header is not that of a safetensors file", file.source_, kind);
  }
  if (file.texts_["kind"] != kind)
    fail("{} is a safetensors file, but not a {}", file.source_, kind);
  if (file.version() < 1 || file.version() > newest_version) {
    fail("{} has format {}, and this release reads up to format {}. Upgrade Peephole.",
         file.source_, file.text("format"), newest_version);
  }
  // Those who edit a file with other tools drop the checksum.
  const auto stored = file.texts_.extract("checksum");
  if (stored && stored.mapped() != file.checksum()) {
    fail("{} is damaged: its contents do not match its checksum", file.source_);
  }
  return file;
}

bool TensorFile::is_ours(const std::filesystem::path& path) {
  const std::string start = read_start(path, kLengthBytes + 1);
  if (start.size() <= kLengthBytes || start.back() != '{') return false;
  std::uint64_t length = 0;
  std::memcpy(&length, start.data(), kLengthBytes);
  if (length > kMaxHeader) return false;
  const std::string header = read_start(path, kLengthBytes + length);
  return header.find(R"("kind":"Peephole )") != std::string::npos ||
         header.find(R"("kind": "Peephole )") != std::string::npos;
}

int TensorFile::version() const {
  int version = 0;
  const std::string& format = text("format");
  std::from_chars(format.data(), format.data() + format.size(), version);
  return version;
}

void TensorFile::parse(std::string_view bytes) {
  if (bytes.size() <= kLengthBytes) fail("{} is cut off: it has {} bytes", source_, bytes.size());
  std::uint64_t length = 0;
  std::memcpy(&length, bytes.data(), kLengthBytes);
  bytes.remove_prefix(kLengthBytes);
  if (length > kMaxHeader || bytes[0] != '{') fail("{} is not a safetensors file", source_);
  if (length > bytes.size()) fail("{} is cut off within its header", source_);
  const json header = json::parse(bytes.substr(0, length));
  bytes.remove_prefix(length);
  std::size_t taken = 0;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") {
      entry.get_to(texts_);
      continue;
    }
    const auto [begin, end] = entry.at("data_offsets").get<std::pair<std::size_t, std::size_t>>();
    if (end > bytes.size()) fail("{} is cut off within the array {}", source_, name);
    taken += end - begin;
    if (begin > end || taken > bytes.size()) fail("{} is damaged: its arrays overlap", source_);
    tensors_[name] = {entry.at("dtype").get<std::string>(),
                      entry.at("shape").get<std::vector<std::size_t>>(),
                      std::string(bytes.substr(begin, end - begin))};
  }
}

std::string TensorFile::bytes() const {
  json header = {{"__metadata__", texts_}};
  header["__metadata__"]["checksum"] = checksum();
  // Widest types first, so that every array is aligned for readers that map the file.
  std::string data;
  for (const std::size_t width : {8, 4, 1}) {
    for (const auto& [name, tensor] : tensors_) {
      if (bytes_per_value(tensor.type) != width) continue;
      header[name] = {{"dtype", tensor.type},
                      {"shape", tensor.shape},
                      {"data_offsets", {data.size(), data.size() + tensor.bytes.size()}}};
      data += tensor.bytes;
    }
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const auto length = std::bit_cast<std::array<char, kLengthBytes>>(std::uint64_t{text.size()});
  return std::string(length.begin(), length.end()) + text + data;
}

std::string TensorFile::checksum() const {
  uLong sum = 0;
  const auto add = [&](const std::string& bytes) {
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  };
  for (const auto& [key, text] : texts_) add(key + text);
  for (const auto& [name, tensor] : tensors_) {
    add(name);
    add(tensor.bytes);
  }
  return fmt::format("{:08x}", sum);
}

const std::string& TensorFile::text(const std::string& key) const {
  const auto found = texts_.find(key);
  if (found == texts_.end()) fail("{} lacks the entry {}", source_, key);
  return found->second;
}

const TensorFile::Tensor& TensorFile::tensor(const std::string& name) const {
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) fail("{} lacks the array {}", source_, name);
  return found->second;
}

std::size_t TensorFile::size(const std::string& name) const {
  return tensor(name).bytes.size() / bytes_per_value(tensor(name).type);
}

void TensorFile::require_size(const std::string& name, std::size_t expected) const {
  if (size(name) != expected) {
    fail("{}: the array {} has {} values where {} are needed", source_, name, size(name), expected);
  }
}

void TensorFile::require_shape(const std::string& name, std::size_t rows,
                               std::size_t columns) const {
  const std::vector<std::size_t>& shape = tensor(name).shape;
  if (rows * columns > 0 && squeezed(shape) != squeezed({rows, columns})) {
    fail(
        "{}: the array {} has the shape [{}] where [{}, {}] is needed. A weight matrix has a row "
        "for each input and a column for each output.",
        source_, name, fmt::join(shape, ", "), rows, columns);
  }
}

void TensorFile::append(const std::string& name, std::string_view type,
                        std::span<const std::byte> bytes, std::size_t columns) {
  Tensor& tensor = tensors_[name];
  tensor.type = type;
  tensor.bytes.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const std::size_t count = tensor.bytes.size() / bytes_per_value(type);
  tensor.shape = columns == 0 ? std::vector{count} : std::vector{count / columns, columns};
}

void TensorFile::read(const std::string& name, std::string_view type, std::size_t offset,
                      std::span<std::byte> bytes) const {
  const Tensor& stored = tensor(name);
  if (stored.type != type) fail("{}: the array {} is {}, not {}", source_, name, stored.type, type);
  if (offset > stored.bytes.size() || bytes.size() > stored.bytes.size() - offset) {
    fail("{}: the array {} is too short", source_, name);
  }
  std::ranges::copy(std::as_bytes(std::span(stored.bytes)).subspan(offset, bytes.size()),
                    bytes.begin());
}

}  // namespace peephole
