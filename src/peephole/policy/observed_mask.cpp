#include "peephole/policy/observed_mask.h"

#include <algorithm>

namespace peephole {
namespace {

bool named_as_mask(const Part& part, const Spaces& spaces) {
  if (part.path.empty() || part.kind == Part::Kind::kImage) return false;
  if (part.path.back() == "action_mask" || part.path.back() == "action_masks") return true;
  const auto is_obs = [](const Part& other) {
    return !other.path.empty() && other.path[0] == "obs";
  };
  return part.path[0] == "mask" && part.path.size() == 1 &&
         std::ranges::any_of(spaces.observation, is_obs);
}

}  // namespace

std::optional<ObservedMask> ObservedMask::find(const Spaces& spaces) {
  if (spaces.action.kind == Part::Kind::kBox) return std::nullopt;
  const std::size_t width = Spaces{{}, spaces.action, true}.mask_width();
  for (std::size_t index = 0, first = 0; index < spaces.observation.size(); ++index) {
    const Part& part = spaces.observation[index];
    if (part.width() == width && named_as_mask(part, spaces))
      return ObservedMask(index, first, width);
    first += part.width();
  }
  return std::nullopt;
}

void ObservedMask::read(const Part& action, std::span<const float> observation,
                        std::span<std::uint8_t> mask) const {
  std::ranges::transform(observation.subspan(first_, width_), mask.begin(),
                         [](float flag) { return flag == 1; });
  for (std::size_t i = 0; i < action.width(); ++i) {
    const std::span<std::uint8_t> own = mask.first(action.count(i));
    if (std::ranges::count(own, 1) == 0) std::ranges::fill(own, 1);
    mask = mask.subspan(own.size());
  }
}

}  // namespace peephole
