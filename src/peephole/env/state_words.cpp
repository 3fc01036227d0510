#include "peephole/env/state_words.h"

#include "peephole/core/error.h"

namespace peephole {

void StateWords::generator(Random& random) {
  for (std::uint64_t& word : random.state()) bits(word);
  // From all zeros the generator would give nothing but zeros.
  require(random.state() != Random::State{});
}

void StateWords::finish() const {
  if (listed_ != words_.size()) {
    fail("the saved state has {} words, but this task has {}", words_.size(), listed_);
  }
}

std::uint64_t StateWords::exchange(std::uint64_t word) {
  if (!restoring_) words_.push_back(word);
  if (listed_ == words_.size()) {
    fail("the saved state has {} words, but this task has more", words_.size());
  }
  return words_[listed_++];
}

void StateWords::require(bool in_range) const {
  if (in_range) return;
  fail("word {} of the task's state, {:#x}, is outside the range that the task allows", listed_ - 1,
       words_[listed_ - 1]);
}

}  // namespace peephole
