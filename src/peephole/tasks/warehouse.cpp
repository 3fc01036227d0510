#include "peephole/tasks/warehouse.h"

#include <algorithm>
#include <array>

#include "peephole/env/vector_env.h"

namespace peephole {
namespace {

constexpr std::size_t kSide = 7;
constexpr std::size_t kCells = kSide * kSide;
constexpr std::size_t kShelfCount = 4 * (kSide - 1);
constexpr int kShiftSteps = 100;
constexpr std::uint8_t kItemLife = 8;
constexpr double kItemProbability = 0.05;

enum class Move : std::uint8_t { kUp, kDown, kLeft, kRight };

/// A border cell, where items appear.
struct Shelf {
  std::size_t cell;
  /// Of a new item in one step, if the shelf is empty.
  double probability;
};

/// In the order of the cells, row by row.
constexpr std::array<Shelf, kShelfCount> kShelves = [] {
  const auto outermost = [](std::size_t line) { return line == 0 || line == kSide - 1; };
  constexpr double kProbabilityInTwoTries = 1 - ((1 - kItemProbability) * (1 - kItemProbability));
  std::array<Shelf, kShelfCount> shelves{};
  std::size_t count = 0;
  for (std::size_t cell = 0; cell < kCells; ++cell) {
    const bool in_row = outermost(cell / kSide);
    const bool in_column = outermost(cell % kSide);
    if (in_row || in_column) {
      shelves.at(count++) = {cell, in_row && in_column ? kProbabilityInTwoTries : kItemProbability};
    }
  }
  return shelves;
}();

class Warehouse {
 public:
  explicit Warehouse(bool reveal) : reveal_(reveal) {}

  [[nodiscard]] Spaces spaces() const {
    if (!reveal_) return {{Part::multi_binary(kCells + kShelfCount)}, Part::discrete(4)};
    std::vector<std::int64_t> counts(kCells + kShelfCount, 2);
    counts.resize(counts.size() + kShelfCount, kItemLife + 1);
    return {{Part::multi_discrete(counts)}, Part::discrete(4)};
  }

  void reset(Random& random) {
    *this = Warehouse(reveal_);
    spawn(random);
  }

  Outcome step(std::span<const float> action, Random& random) {
    move(static_cast<Move>(static_cast<int>(action[0])));
    float reward = 0;
    for (std::size_t shelf = 0; shelf < kShelfCount; ++shelf) {
      if (steps_left_[shelf] == 0) continue;
      --steps_left_[shelf];
      if (kShelves[shelf].cell == robot_) {
        reward = 1;
        steps_left_[shelf] = 0;
      }
    }
    spawn(random);
    return {.reward = reward, .truncated = ++steps_ == kShiftSteps};
  }

  void observe(std::span<float> observation) const {
    std::ranges::fill(observation.first(kCells), 0.0F);
    observation[robot_] = 1;
    for (std::size_t shelf = 0; shelf < kShelfCount; ++shelf) {
      observation[kCells + shelf] = steps_left_[shelf] > 0 ? 1 : 0;
      if (reveal_) observation[kCells + kShelfCount + shelf] = steps_left_[shelf];
    }
  }

  /// The robot is blue, and an item shrinks as its time runs out.
  [[nodiscard]] Picture render() const {
    constexpr std::size_t kPixels = 2 * std::size_t{kItemLife};
    Picture picture = Picture::filled(kSide * kPixels, kSide * kPixels, {240, 245, 250});
    const auto paint = [&](std::size_t cell, std::size_t margin, Picture::Colour colour) {
      const std::size_t side = kPixels - (2 * margin);
      picture.paint(
          {(cell / kSide * kPixels) + margin, (cell % kSide * kPixels) + margin, side, side},
          colour);
    };
    for (std::size_t shelf = 0; shelf < kShelfCount; ++shelf) {
      paint(kShelves[shelf].cell, 0, {205, 205, 205});
      paint(kShelves[shelf].cell, kItemLife - steps_left_[shelf], {230, 160, 30});
    }
    paint(robot_, 2, {40, 90, 200});
    return picture;
  }

  void list_state(StateWords& state) {
    state.whole(steps_, 0, kShiftSteps - 1);
    state.whole(robot_, 0, kCells - 1);
    for (std::uint8_t& left : steps_left_) state.whole(left, 0, kItemLife);
  }

 private:
  void move(Move direction) {
    const std::size_t row = robot_ / kSide;
    const std::size_t column = robot_ % kSide;
    if (direction == Move::kUp && row > 0) robot_ -= kSide;
    if (direction == Move::kDown && row < kSide - 1) robot_ += kSide;
    if (direction == Move::kLeft && column > 0) --robot_;
    if (direction == Move::kRight && column < kSide - 1) ++robot_;
  }

  void spawn(Random& random) {
    for (std::size_t shelf = 0; shelf < kShelfCount; ++shelf) {
      if (steps_left_[shelf] == 0 && random.chance(kShelves[shelf].probability)) {
        steps_left_[shelf] = kItemLife;
      }
    }
  }

  bool reveal_;
  int steps_ = 0;
  std::size_t robot_ = kCells / 2;
  /// For each shelf, the steps in which its item can still be collected. 0 if it has none.
  std::array<std::uint8_t, kShelfCount> steps_left_{};
};

std::vector<Feature> warehouse_features(const Settings& /*settings*/) {
  std::vector<Feature> features;
  const auto add = [&](std::string_view what, std::size_t cell, std::size_t levels) {
    features.push_back(
        Feature::whole(fmt::format("{}_{}_{}", what, cell / kSide, cell % kSide), levels));
  };
  for (std::size_t cell = 0; cell < kCells; ++cell) add("robot", cell, 2);
  for (const Shelf& shelf : kShelves) add("item", shelf.cell, 2);
  for (const Shelf& shelf : kShelves) add("life", shelf.cell, kItemLife + 1);
  return features;
}

}  // namespace

Task warehouse_task() {
  return {.id = "warehouse",
          .summary = "A robot collects items that vanish after 8 steps; their ages are hidden",
          .parameters = {reveal_setting("the steps that each item has left")},
          .threaded = true,
          .features = warehouse_features,
          .actions = {"up", "down", "left", "right"},
          .make = [](const Settings& settings, std::size_t num_envs) {
            return make_vector_env(Warehouse(settings.flag("task.reveal")), num_envs);
          }};
}

}  // namespace peephole
