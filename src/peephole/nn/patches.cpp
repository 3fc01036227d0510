#include "peephole/nn/patches.h"

#include <cstring>
#include <limits>

#include "peephole/core/error.h"

namespace peephole::nn {
namespace {

constexpr std::size_t kWordBytes = sizeof(std::uint64_t);
constexpr std::uint64_t kNumberBits = 0xFFFFFFFF;
/// Sharing ends if over 9 in 10 of the patches in this many images are distinct.
constexpr std::size_t kTrialImages = 8;

constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15;

/// Each word has a multiplier of its own, so that the products overlap in the processor.
template <typename Word>
std::uint32_t hash_of(std::span<const Word> record, std::span<const std::uint64_t> multipliers) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < record.size(); ++i) {
    const std::uint64_t word = record[i];
    sum += (word ^ (word >> 29U)) * multipliers[i];
  }
  return static_cast<std::uint32_t>(((sum ^ (sum >> 32U)) * kOdd) >> 32U);
}

template <typename Word>
bool equal(std::span<const Word> left, std::span<const Word> right) {
  // memcmp's wide loads would stall on the words that have just been stored.
  for (std::size_t i = 0; i < left.size(); ++i) {
    if (left[i] != right[i]) return false;
  }
  return true;
}

/// The number of the patch whose words `word(i)` gives.
template <typename Word, typename Read>
std::uint32_t number_of(PatchTable<Word>& table, const Read& word, bool share) {
  const std::span<Word> record = table.next();
  for (std::size_t i = 0; i < record.size(); ++i) record[i] = word(i);
  return share ? table.find_or_add() : table.add();
}

/// Whether all of `count` words are 0.
template <typename Read>
bool all_zero(std::size_t count, const Read& word) {
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < count; ++i) bits |= word(i);
  return bits == 0;
}

/// Leaves 0 at just those places of one plane where two images agree in every plane.
void mark_changes(std::span<const std::uint8_t> before, std::span<const std::uint8_t> after,
                  std::span<std::uint8_t> changes) {
  std::ranges::fill(changes, 0);
  for (std::size_t plane = 0; plane < after.size(); plane += changes.size()) {
    for (std::size_t i = 0; i < changes.size(); ++i) {
      changes[i] |= static_cast<std::uint8_t>(before[plane + i] ^ after[plane + i]);
    }
  }
}

}  // namespace

template <typename Word>
void PatchTable<Word>::clear(std::size_t words, std::size_t most) {
  if (most >= std::numeric_limits<std::int32_t>::max()) {
    fail("a minibatch has {} image patches, which is too many. Lower ppo.minibatch.", most);
  }
  records_.reshape(most, words);
  count_ = 0;
  entries_.assign(std::max<std::size_t>(entries_.size(), 256), 0);
  while (multipliers_.size() < words) {
    const std::uint64_t sum =
        multipliers_.empty() ? kOdd : multipliers_.back() + 0xd1342543de82ef96;
    multipliers_.push_back(sum ^ ((sum >> 31U) & ~std::uint64_t{1}));
  }
}

template <typename Word>
std::uint32_t PatchTable<Word>::find_or_add() {
  const std::span<const Word> record = next();
  const std::uint64_t hash = hash_of(record, multipliers_);
  const std::size_t mask = entries_.size() - 1;
  std::size_t place = hash & mask;
  for (; entries_[place] != 0; place = (place + 1) & mask) {
    const auto number = static_cast<std::uint32_t>((entries_[place] & kNumberBits) - 1);
    if (entries_[place] >> 32U == hash && equal<Word>(records_[number], record)) return number;
  }
  entries_[place] = (hash << 32U) | ++count_;
  if (count_ > entries_.size() / 4) grow();
  return count_ - 1;
}

template <typename Word>
void PatchTable<Word>::grow() {
  Buffer<std::uint64_t> larger(2 * entries_.size());
  const std::size_t mask = larger.size() - 1;
  for (const std::uint64_t entry : entries_) {
    if (entry == 0) continue;
    std::size_t place = (entry >> 32U) & mask;
    while (larger[place] != 0) place = (place + 1) & mask;
    larger[place] = entry;
  }
  entries_ = std::move(larger);
}

template class PatchTable<std::uint32_t>;
template class PatchTable<std::uint64_t>;

Patches::Patches(const ImageShape& image, std::vector<Window> windows, bool share)
    : image_(image),
      windows_(std::move(windows)),
      share_(share),
      deeper_(windows_.size() - 1),
      numbers_(windows_.size()) {}

void Patches::find(Matrix<const std::uint8_t> pixels) {
  const bool shared = find_first(pixels);
  for (std::size_t layer = 1; layer < windows_.size(); ++layer) find_deeper(layer, shared);
}

bool Patches::find_first(Matrix<const std::uint8_t> pixels) {
  const Window window = windows_[0];
  if (word_offsets_.empty()) lay_out_words();
  first_.clear(word_offsets_.size(), pixels.rows() * window.positions());
  numbers_[0].reshape(pixels.rows(), window.positions());
  const std::size_t plane_words = word_offsets_.size() / image_.planes;
  const auto words_from = [&](std::span<const std::uint8_t> image, std::size_t corner) {
    return [&, bytes = image.subspan(corner)](std::size_t i) {
      std::uint64_t word = 0;
      std::memcpy(&word, &bytes[word_offsets_[i]], kWordBytes);
      return word & word_masks_[i];
    };
  };
  bool share = share_;
  for (std::size_t image = 0; image < pixels.rows(); ++image) {
    if (image == kTrialImages && 10 * first_.size() > 9 * image * window.positions()) share = false;
    std::ranges::copy(pixels[image], padded_image_.begin());
    const bool compare = share && image > 0;
    if (compare) {
      mark_changes(pixels[image - 1], pixels[image],
                   std::span(changes_).first(image_.height * image_.width));
    }
    const std::span<std::uint32_t> numbers = numbers_[0][image];
    for (std::size_t y = 0, position = 0; y < window.height; ++y) {
      for (std::size_t x = 0; x < window.width; ++x, ++position) {
        const std::size_t corner = ((y * image_.width) + x) * window.stride;
        numbers[position] = compare && all_zero(plane_words, words_from(changes_, corner))
                                ? numbers_[0][image - 1][position]
                                : number_of(first_, words_from(padded_image_, corner), share);
      }
    }
  }
  return share;
}

void Patches::lay_out_words() {
  const std::size_t kernel = windows_[0].kernel;
  for (std::size_t plane = 0; plane < image_.planes; ++plane) {
    for (std::size_t y = 0; y < kernel; ++y) {
      for (std::size_t x = 0; x < kernel; x += kWordBytes) {
        word_offsets_.push_back((((plane * image_.height) + y) * image_.width) + x);
        word_masks_.push_back(~std::uint64_t{0} >>
                              (8 * (kWordBytes - std::min(kWordBytes, kernel - x))));
      }
    }
  }
  padded_image_.resize(image_.size() + kWordBytes);
  changes_.assign((image_.height * image_.width) + kWordBytes, 0);
}

void Patches::find_deeper(std::size_t layer, bool share) {
  const Window window = windows_[layer];
  const std::size_t lower_width = windows_[layer - 1].width;
  const std::size_t images = numbers_[0].rows();
  PatchTable<std::uint32_t>& table = deeper_[layer - 1];
  table.clear(window.kernel * window.kernel, images * window.positions());
  numbers_[layer].reshape(images, window.positions());
  cell_offsets_.clear();
  for (std::size_t cell = 0; cell < window.kernel * window.kernel; ++cell) {
    cell_offsets_.push_back((cell / window.kernel * lower_width) + (cell % window.kernel));
  }
  for (std::size_t image = 0; image < images; ++image) {
    const bool compare = share && image > 0;
    const std::span<const std::uint32_t> lower = numbers_[layer - 1][image];
    const std::span<const std::uint32_t> before = compare ? numbers_[layer - 1][image - 1] : lower;
    const std::span<std::uint32_t> numbers = numbers_[layer][image];
    for (std::size_t y = 0, position = 0; y < window.height; ++y) {
      for (std::size_t x = 0; x < window.width; ++x, ++position) {
        const std::size_t corner = ((y * lower_width) + x) * window.stride;
        const auto word = [&](std::size_t i) { return lower[corner + cell_offsets_[i]]; };
        const auto change = [&](std::size_t i) {
          return word(i) ^ before[corner + cell_offsets_[i]];
        };
        numbers[position] = compare && all_zero(cell_offsets_.size(), change)
                                ? numbers_[layer][image - 1][position]
                                : number_of(table, word, share);
      }
    }
  }
}

}  // namespace peephole::nn
