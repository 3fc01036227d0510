#include "peephole/core/error.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <vector>

namespace peephole {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < to.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == to[j] ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({replaced, row[j] + 1, row[j + 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string nearest(std::string_view word, std::span<const std::string> names) {
  std::string best;
  std::size_t least = std::numeric_limits<std::size_t>::max();
  for (const std::string_view name : names) {
    // "gamma" is a near miss for "ppo.gamma".
    const std::string_view last_part = name.substr(name.rfind('.') + 1);
    const std::size_t distance =
        std::min(edit_distance(word, name), edit_distance(word, last_part));
    if (distance < least) {
      least = distance;
      best = name;
    }
  }
  return best;
}

}  // namespace peephole
