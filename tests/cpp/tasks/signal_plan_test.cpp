#ifdef PEEPHOLE_HAS_SUMO
#include "peephole/tasks/sumo/signal_plan.h"

#include <gmock/gmock.h>

#include "peephole/tasks/sumo/scenario.h"

namespace peephole::sumo {
namespace {

TEST(SignalPlan, GoesByWayOfTheProgramsYellowAndAllRed) {
  const std::vector<Phase> phases{{"Gr", 30, 8}, {"yr", 4}, {"rr", 2},
                                  {"rG", 20},    {"ry", 3}, {"rr", 1}};
  const SignalPlan plan(phases, 5);
  ASSERT_EQ(plan.greens.size(), 2);
  Lights lights(plan, 100);
  lights.ask_for(1, 107);
  EXPECT_EQ(lights.green(), 0);
  lights.ask_for(1, 108);
  std::vector<std::pair<double, std::string>> changes;
  while (const auto change = lights.next_before(200))
    changes.emplace_back(change->time, change->state);
  using testing::Pair;
  EXPECT_THAT(changes, testing::ElementsAre(Pair(100, "Gr"), Pair(108, "yr"), Pair(112, "rr"),
                                            Pair(114, "rG")));
  EXPECT_FALSE(lights.may_change(133));
  EXPECT_TRUE(lights.may_change(134));
  EXPECT_EQ(SignalPlan(std::span(phases).subspan(1), 5).greens[0].least, 5);
}

TEST(TripStatistics, CountTheCarsThatNeverGotIn) {
  const Statistics statistics = trip_statistics(
      R"(<vehicles loaded="9" waiting="2"/><vehicleTripStatistics count="6" timeLoss="20" totalDepartDelay="80"/>)");
  using testing::Pair;
  EXPECT_THAT(statistics,
              testing::IsSupersetOf({Pair("time_loss", 15.0), Pair("departure_delay", 10.0),
                                     Pair("delay", 25.0), Pair("trips", 8.0)}));
}

}  // namespace
}  // namespace peephole::sumo
#endif
