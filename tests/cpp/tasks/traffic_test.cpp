#ifdef PEEPHOLE_HAS_SUMO

#include "peephole/tasks/sumo/traffic.h"

#include <gmock/gmock.h>
#include <libsumo/TrafficLight.h>
#include <libsumo/Vehicle.h>

#include <numeric>
#include <set>

#include "peephole/core/error.h"
#include "peephole/tasks/sumo/cell_view.h"
#include "peephole/tasks/sumo/controller.h"
#include "peephole/tasks/sumo/network.h"
#include "peephole/tasks/sumo/traffic_env.h"
#include "tasks/driver.h"

namespace peephole::sumo {
namespace {

using testing::ElementsAre;

const Roads& roads(Driver& driver) { return dynamic_cast<TrafficEnv&>(driver.env()).roads(); }

std::vector<std::size_t> cells_with_car_at(Point position) {
  Road road;
  road.cars[0] = {.stage = Car::Stage::kDriving, .position = position};
  std::vector<float> cells(kCells);
  draw_cells(road, cells);
  std::vector<std::size_t> lit;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] == 1) lit.push_back(i);
  }
  return lit;
}

TEST(Traffic, ShowsThirtyCellsAndCannotBeSaved) {
  Driver driver(traffic_task(), {0});
  EXPECT_EQ(driver.env().spaces().describe(), "MultiBinary(30) -> Discrete(2)");
  EXPECT_FALSE(traffic_task().threaded);
  EXPECT_TRUE(driver.env().save(0).empty());
}

TEST(Traffic, LanesBesideTheSignalHaveThePublishedLengths) {
  Driver driver(traffic_task(), {0});
  const Loop& loop = roads(driver).loop();
  for (const auto& [edge, length] : {std::pair{0, 29.6}, {3, 29.6}, {4, 56}, {7, 56}}) {
    EXPECT_NEAR(loop.end_of(lane_of(edge)) - loop.start_of(lane_of(edge)), length, 1e-9);
  }
}

TEST(Traffic, TheLastTwoCellsOfEachRoadAreWhereCarsLeaveTheView) {
  Driver driver(traffic_task(), {0});
  const Loop& loop = roads(driver).loop();
  const auto past_crossing = [&](std::size_t edge, double metres) {
    return cells_with_car_at(loop.point_at(loop.start_of(lane_of(edge)) + metres));
  };
  // Edge 0 runs south from y = 32.8, and edge 4 east from x = 44.
  EXPECT_THAT(past_crossing(0, 17), ElementsAre(13));
  EXPECT_THAT(past_crossing(0, 24.7), ElementsAre(14));
  EXPECT_THAT(past_crossing(0, 24.9), ElementsAre());
  EXPECT_THAT(past_crossing(4, 16.1), ElementsAre(28));
  EXPECT_THAT(past_crossing(4, 23.9), ElementsAre(29));
  EXPECT_THAT(past_crossing(4, 24.1), ElementsAre());
  EXPECT_THAT(cells_with_car_at({38.4, 67}), ElementsAre(0));
  EXPECT_THAT(cells_with_car_at({9, 38.4}), ElementsAre(15));
  EXPECT_THAT(cells_with_car_at({38.4, 38.4}), ElementsAre(7, 22));
}

TEST(Traffic, AChangeGivesSixStepsOfYellowInWhichActionsAreIgnored) {
  Driver driver(traffic_task(), {0});
  std::string shown;
  for (const float action : std::vector<float>{0, 1, 0, 1, 0, 0, 0, 0, 1, 0}) {
    driver.step(action);
    shown += libsumo::TrafficLight::getRedYellowGreenState(signal_id(0)) + " ";
  }
  EXPECT_EQ(shown, "Gr yr yr yr yr yr yr rG rG ry ");
}

TEST(Traffic, UnderOneGreenAllCarsQueueOnTheOtherRoadUntilTheCutOff) {
  Driver driver(traffic_task(), {0});
  for (const float action : {0.0F, 1.0F}) {
    Step step;
    for (int t = 1; t <= 400; ++t) {
      step = driver.step(action);
      ASSERT_EQ(step.ended(), t == 400);
    }
    EXPECT_TRUE(step.truncated);
    EXPECT_FLOAT_EQ(step.reward, -0.6F);
    // Fronts just over 7.5 m apart, from 1 m before the line at x = 32.8 or y = 44.
    std::vector<float> queue(kCells);
    for (const int cell : action == 0 ? std::array{20, 19, 17, 15} : std::array{5, 3, 1, 0}) {
      queue[cell] = 1;
    }
    EXPECT_EQ(step.final_observation, queue);
  }
}

TEST(Traffic, CarsAreWhereSumoSaysAndWaitWhenItSays) {
  Driver driver(traffic_task(), {3});
  const Road& road = roads(driver)[0];
  std::set<std::size_t> route_lengths;
  int terminations = 0;
  for (int t = 0; t < 1200; ++t) {
    // The first episode has the shortest greens and is cut off. Later ones are played to the end.
    const Approach wanted =
        t < 400 ? road.signal.closed() : control(road, roads(driver).loop(), {20, 1});
    const Step step = driver.step(wanted == Approach::kTop ? 0 : 1);
    terminations += step.terminated ? 1 : 0;
    if (step.ended()) continue;
    const std::vector<std::string> ids = libsumo::Vehicle::getIDList();
    ASSERT_EQ(std::ranges::count(road.cars, Car::Stage::kDriving, &Car::stage), ids.size());
    float reward = 0;
    for (const std::string& id : ids) {
      const Car& car = road.cars.at(std::stoul(id) % kCars);
      const libsumo::TraCIPosition position = libsumo::Vehicle::getPosition(id);
      ASSERT_NEAR(car.position.x, position.x, 1e-6);
      ASSERT_NEAR(car.position.y, position.y, 1e-6);
      ASSERT_NEAR(car.speed, libsumo::Vehicle::getSpeed(id), 1e-9);
      ASSERT_LE(car.driven, car.trip);
      ASSERT_EQ(libsumo::Vehicle::getSpeedFactor(id), 1);
      route_lengths.insert(libsumo::Vehicle::getRoute(id).size());
      if (libsumo::Vehicle::getWaitingTime(id) > 0) reward -= 0.1F;
    }
    ASSERT_FLOAT_EQ(step.reward, reward) << "step " << t;
  }
  EXPECT_GE(terminations, 2);
  EXPECT_THAT(route_lengths, ElementsAre(36, 44));
}

TEST(Traffic, RandomActionsReturnAboutMinus70) {
  const std::vector<Step> steps = Driver(traffic_task(), {0}).play(8000);
  double total = 0;
  for (const Step& step : steps) total += step.reward;
  EXPECT_NEAR(total / static_cast<double>(std::ranges::count_if(steps, &Step::ended)), -70, 10);
}

TEST(Traffic, TheControllerBeatsAgentsWithoutMemory) {
  Driver driver(traffic_task(), {0});
  double total = 0;
  for (int episodes = 0; episodes < 3;) {
    const Approach wanted = control(roads(driver)[0], roads(driver).loop(), {40, 8});
    const Step step = driver.step(wanted == Approach::kTop ? 0 : 1);
    ASSERT_FALSE(step.truncated);
    total += step.reward;
    episodes += step.terminated ? 1 : 0;
  }
  EXPECT_GT(total / 3, -7);
}

}  // namespace
}  // namespace peephole::sumo

#endif
