#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "peephole/study/subject.h"

namespace peephole::study {

/// What the return loses when the memory is denied some inputs.
struct Loss {
  std::string name;
  /// Their numbers, as in `--remember`. The previous action and reward have none.
  std::vector<std::size_t> inputs;
  double loss = 0;
  /// 95% for all the losses together, so one that lies above 0 is no luck of the many tried.
  std::array<double, 2> interval{};

  [[nodiscard]] bool matters() const { return interval[0] > 0; }
};

struct Ablation {
  double mean_return = 0;
  Loss everything;
  /// The largest first.
  std::vector<Loss> each;
  /// One for each piece of the past, in the order of `remembers`.
  std::vector<Loss> pieces;
};

/// Gets how many inputs have been measured, and at most how many there are to measure.
using Counter = std::function<void(std::size_t, std::size_t)>;

/// Plays the same episodes again with each input held at its mean for the memory, while the branch
/// still sees it. Inputs that can stand in for one another each seem to be worth nothing. Of a wide
/// observation, runs of inputs are tried first, and then the members of those that matter.
/// An input loses its pieces of the past with it, and each piece is also blanked alone. Inputs that
/// the memory does not read are left out.
/// Throws for a policy that has an image or no memory.
[[nodiscard]] Ablation ablate_each(
    const Subject& subject, const Counter& on_measured = [](std::size_t, std::size_t) {});

}  // namespace peephole::study
