#include "peephole/tasks/cheese_maze.h"

#include <gmock/gmock.h>

#include <string>

#include "tasks/driver.h"

namespace peephole {
namespace {

/// The rewards and the names of the walls along a route of u, d, l and r.
std::pair<std::vector<float>, std::vector<std::string>> walk(std::string_view route) {
  const Task task = cheese_maze_task();
  Driver driver(task, {1});
  std::vector<float> rewards;
  std::vector<std::string> walls;
  for (const char move : route) {
    const Step step = driver.step(static_cast<float>(std::string_view("udlr").find(move)));
    rewards.push_back(step.reward);
    walls.push_back(task.features({})[0].labels[static_cast<std::size_t>(step.observation[0])]);
    EXPECT_EQ(step.truncated, rewards.size() == 20);
    EXPECT_FALSE(step.terminated);
  }
  return {rewards, walls};
}

TEST(CheeseMaze, TheCheeseSendsTheMouseHomeSoThatTheBestReturnIs13) {
  EXPECT_THAT(walk("uurrdduurrdduurrdduu").first,
              testing::ElementsAreArray({-1, -1, -1, -1, -1, 10, -1, -1, -1, -1,
                                         -1, 10, -1, -1, -1, -1, -1, 10, -1, -1}));
}

TEST(CheeseMaze, AWallCostsTenAndTheSidesLookAlike) {
  const auto [rewards, walls] = walk("ruurdrrrddd");
  EXPECT_THAT(rewards, testing::ElementsAreArray({-10, -1, -1, -1, -10, -1, -1, -1, -1, -1, -10}));
  EXPECT_THAT(
      walls, testing::ElementsAreArray({"left+right+bottom", "left+right", "top+left", "top+bottom",
                                        "top+bottom", "top", "top+bottom", "top+right",
                                        "left+right", "left+right+bottom", "left+right+bottom"}));
}

}  // namespace
}  // namespace peephole
