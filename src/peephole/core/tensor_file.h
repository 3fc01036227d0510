#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace peephole {

/// Named arrays and texts, stored as safetensors with a kind, a format version and a checksum.
class TensorFile {
 public:
  TensorFile(const std::string& kind, int version);

  /// Throws unless the file is whole, of this kind, and of `newest_version` or an earlier one.
  static TensorFile load(const std::filesystem::path& path, const std::string& kind,
                         int newest_version);
  /// Whether `path` is a plain file that we wrote, of any kind and format. It may be cut off.
  [[nodiscard]] static bool is_ours(const std::filesystem::path& path);
  [[nodiscard]] std::string bytes() const;
  /// From what `bytes` gave. `source` names it in messages.
  static TensorFile from_bytes(std::string_view bytes, std::string source);

  /// Its format, or 0 if that is no number.
  [[nodiscard]] int version() const;

  void set_text(const std::string& key, std::string text) { texts_[key] = std::move(text); }
  [[nodiscard]] bool has_text(const std::string& key) const { return texts_.contains(key); }
  [[nodiscard]] const std::string& text(const std::string& key) const;

  /// Adds values to the end of an array. With `columns`, it is stored as a matrix.
  template <typename T, std::size_t kExtent>
  void append(const std::string& name, std::span<T, kExtent> values, std::size_t columns = 0) {
    append(name, type_name<T>(), std::as_bytes(values), columns);
  }
  /// Fills `values` from the part of an array that starts at `first`.
  template <typename T, std::size_t kExtent>
  void read_part(const std::string& name, std::size_t first, std::span<T, kExtent> values) const {
    read(name, type_name<T>(), first * sizeof(T), std::as_writable_bytes(values));
  }
  /// Fills `values` from an array of just that size.
  template <typename T, std::size_t kExtent>
  void read(const std::string& name, std::span<T, kExtent> values) const {
    require_size(name, values.size());
    read_part(name, 0, values);
  }
  /// The number of values in an array.
  [[nodiscard]] std::size_t size(const std::string& name) const;
  void require_size(const std::string& name, std::size_t expected) const;
  /// Axes of length 1 are not compared, as they leave the order of the values as it is.
  void require_shape(const std::string& name, std::size_t rows, std::size_t columns) const;

  /// Where it was loaded from, for messages.
  [[nodiscard]] const std::string& source() const { return source_; }

 private:
  struct Tensor {
    std::string type;
    std::vector<std::size_t> shape;
    std::string bytes;
  };

  template <typename T>
  static constexpr std::string_view type_name() {
    using Plain = std::remove_const_t<T>;
    if constexpr (std::is_same_v<Plain, float>) {
      return "F32";
    } else if constexpr (std::is_same_v<Plain, double>) {
      return "F64";
    } else if constexpr (std::is_same_v<Plain, std::uint8_t>) {
      return "U8";
    } else {
      static_assert(std::is_same_v<Plain, std::uint64_t>);
      return "U64";
    }
  }

  TensorFile() = default;
  void parse(std::string_view bytes);
  void append(const std::string& name, std::string_view type, std::span<const std::byte> bytes,
              std::size_t columns);
  void read(const std::string& name, std::string_view type, std::size_t offset,
            std::span<std::byte> bytes) const;
  [[nodiscard]] const Tensor& tensor(const std::string& name) const;
  [[nodiscard]] std::string checksum() const;

  std::map<std::string, std::string> texts_;
  std::map<std::string, Tensor> tensors_;
  std::string source_;
};

}  // namespace peephole
