#include "peephole/tasks/cheese_maze.h"

#include <array>

#include "peephole/env/vector_env.h"

namespace peephole {
namespace {

class CheeseMaze {
 public:
  static constexpr int kRows = 3;
  static constexpr int kColumns = 5;
  static constexpr int kKindsOfWalls = 6;

  explicit CheeseMaze(bool reveal) : reveal_(reveal) {}

  [[nodiscard]] Spaces spaces() const {
    return {{reveal_ ? Part::multi_discrete({kKindsOfWalls, kRows, kColumns})
                     : Part::discrete(kKindsOfWalls)},
            Part::discrete(4)};
  }

  void reset(Random& /*random*/) {
    cell_ = kHome;
    steps_ = 0;
  }

  Outcome step(std::span<const float> action, Random& /*random*/) {
    constexpr std::array<std::array<int, 2>, 4> kMoves{{{-1, 0}, {1, 0}, {0, -1}, {0, 1}}};
    const auto [down, right] = kMoves[static_cast<std::size_t>(action[0])];
    const int row = kCells[cell_].row + down;
    const int column = kCells[cell_].column + right;
    Outcome outcome{.reward = -10, .truncated = ++steps_ == kEpisodeSteps};
    if (row == 2 && column == 2) {
      cell_ = kHome;
      outcome.reward = 10;
    }
    for (std::size_t cell = 0; cell < kCells.size(); ++cell) {
      if (kCells[cell].row != row || kCells[cell].column != column) continue;
      cell_ = cell;
      outcome.reward = -1;
    }
    return outcome;
  }

  void observe(std::span<float> observation) const {
    observation[0] = kCells[cell_].walls;
    if (!reveal_) return;
    observation[1] = kCells[cell_].row;
    observation[2] = kCells[cell_].column;
  }

  [[nodiscard]] Picture picture() const {
    constexpr std::size_t kSide = 8;
    Picture picture = Picture::filled((kRows * kSide) + 2, (kColumns * kSide) + 2, {90, 90, 90});
    const auto square = [&](Cell cell, std::size_t margin, Picture::Colour colour) {
      const std::size_t size = kSide - (2 * margin);
      picture.paint(
          {1 + (cell.row * kSide) + margin, 1 + (cell.column * kSide) + margin, size, size},
          colour);
    };
    constexpr Cell kCheese{2, 2, 0};
    for (const Cell& cell : kCells) square(cell, 0, {245, 245, 245});
    square(kCheese, 0, {245, 245, 245});
    square(kCheese, 1, {240, 190, 30});
    square(kCells[cell_], 2, {31, 78, 121});
    return picture;
  }

  void list_state(StateWords& state) {
    state.whole(cell_, 0, kCells.size() - 1);
    state.whole(steps_, 0, kEpisodeSteps - 1);
  }

 private:
  struct Cell {
    std::uint8_t row, column, walls;
  };
  /// Where the mouse can stand: all but the cheese at (2, 2), which sends it home.
  static constexpr std::array<Cell, 10> kCells{{{0, 0, 0},
                                                {0, 1, 1},
                                                {0, 2, 2},
                                                {0, 3, 1},
                                                {0, 4, 3},
                                                {1, 0, 4},
                                                {1, 2, 4},
                                                {1, 4, 4},
                                                {2, 0, 5},
                                                {2, 4, 5}}};
  static constexpr std::size_t kHome = 8;
  static constexpr int kEpisodeSteps = 20;

  bool reveal_;
  std::size_t cell_ = kHome;
  int steps_ = 0;
};

}  // namespace

Task cheese_maze_task() {
  return {.id = "cheese-maze",
          .summary = "Find the cheese in a maze whose corridors look alike",
          .parameters = {reveal_setting("the row and the column")},
          .threaded = true,
          .defaults = {{"refine.start", "walls"}, {"refine.every", 5}, {"refine.gamma", 0.9}},
          .features = [](const Settings& /*settings*/) -> std::vector<Feature> {
            return {Feature::named("walls", {"top+left", "top+bottom", "top", "top+right",
                                             "left+right", "left+right+bottom"}),
                    Feature::whole("row", CheeseMaze::kRows),
                    Feature::whole("column", CheeseMaze::kColumns)};
          },
          .actions = {"up", "down", "left", "right"},
          .make =
              [](const Settings& settings, std::size_t num_envs) {
                return make_vector_env(CheeseMaze(settings.flag("task.reveal")), num_envs);
              }};
}

}  // namespace peephole
