#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "peephole/core/matrix.h"

namespace peephole::nn {

/// Numbers records of equal length in the order that they first appear. Records are compared
/// whole, so two share a number only if they are equal.
template <typename Word>
class PatchTable {
 public:
  /// Forgets all records, and makes room for `most` of `words` each.
  void clear(std::size_t words, std::size_t most);

  /// Where to write the next record.
  [[nodiscard]] std::span<Word> next() { return records_[count_]; }
  /// The number of an equal record if there is one, or else a new number.
  std::uint32_t find_or_add();
  /// A new number, without looking.
  std::uint32_t add() { return count_++; }

  [[nodiscard]] std::size_t size() const { return count_; }
  [[nodiscard]] Matrix<const Word> records() const { return records_.view().slice_rows(0, count_); }

 private:
  void grow();

  Table<Word> records_;
  std::uint32_t count_ = 0;
  /// Open addressing. An entry is 32 bits of the hash, then the number plus 1; 0 is free.
  Buffer<std::uint64_t> entries_;
  /// The hash's odd multiplier for each word of a record.
  std::vector<std::uint64_t> multipliers_;
};

/// The geometry of one convolution, which has no padding.
struct Window {
  std::size_t kernel = 0;
  std::size_t stride = 0;
  /// Of its output.
  std::size_t height = 0;
  std::size_t width = 0;

  [[nodiscard]] std::size_t positions() const { return height * width; }
};

struct ImageShape {
  std::size_t planes = 0;
  std::size_t height = 0;
  std::size_t width = 0;

  [[nodiscard]] std::size_t size() const { return planes * height * width; }
};

/// The distinct receptive fields of each layer of a CNN, in a batch of images. A first-layer patch
/// is its pixels, and a deeper one is the numbers of the patches under it. Most equal the one at
/// the same place in the image before, and take its number without being hashed.
///
/// Where nearly all of the first images' patches differ, as with noise or a camera, it stops
/// looking and gives each its own number. That is the dense convolution.
class Patches {
 public:
  /// `windows` has one for each layer. Without `share` it is dense from the start.
  Patches(const ImageShape& image, std::vector<Window> windows, bool share);

  /// `pixels` has an image in each row, plane after plane.
  void find(Matrix<const std::uint8_t> pixels);

  [[nodiscard]] const Window& window(std::size_t layer) const { return windows_[layer]; }
  [[nodiscard]] std::size_t count(std::size_t layer) const {
    return layer == 0 ? first_.size() : deeper_[layer - 1].size();
  }
  /// For each image, the patch at each position, row by row.
  [[nodiscard]] Matrix<const std::uint32_t> numbers(std::size_t layer) const {
    return numbers_[layer];
  }
  /// The pixels of each first-layer patch, by plane and row. Each row is padded to whole words.
  [[nodiscard]] Matrix<const std::uint64_t> pixels() const { return first_.records(); }
  /// The patches under each patch of a deeper layer, row by row.
  [[nodiscard]] Matrix<const std::uint32_t> under(std::size_t layer) const {
    return deeper_[layer - 1].records();
  }

 private:
  /// Returns whether it shared to the end.
  bool find_first(Matrix<const std::uint8_t> pixels);
  void lay_out_words();
  void find_deeper(std::size_t layer, bool share);

  ImageShape image_;
  std::vector<Window> windows_;
  bool share_;
  /// Where each word of a first-layer patch lies, from the patch's corner, and its bytes in use.
  std::vector<std::size_t> word_offsets_;
  std::vector<std::uint64_t> word_masks_;
  /// The same for the numbers under a deeper patch.
  std::vector<std::size_t> cell_offsets_;
  /// A copy of one image, after which a whole word can be read.
  Buffer<std::uint8_t> padded_image_;
  /// One plane, padded likewise, that is 0 wherever the image equals the one before.
  Buffer<std::uint8_t> changes_;
  PatchTable<std::uint64_t> first_;
  std::vector<PatchTable<std::uint32_t>> deeper_;
  std::vector<Table<std::uint32_t>> numbers_;
};

}  // namespace peephole::nn
