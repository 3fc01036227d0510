#include "peephole/tasks/inventory.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "peephole/env/vector_env.h"
#include "peephole/tasks/sensors.h"

namespace peephole {
namespace {

constexpr int kMeanDemand = 6;
/// More has a probability of 1e-13.
constexpr int kMaxDemand = 32;
constexpr int kCaseSize = 8;
constexpr int kMaxCases = 2;
constexpr int kMaxOrder = kMaxCases * kCaseSize;
/// For each unit, at the end of each step.
constexpr double kHoldingCost = 1;
constexpr double kShortageCost = 4;
constexpr int kInventorySteps = 300;

/// The mean demand until the first order has arrived and can be sold.
int first_stock(int lead) { return kMeanDemand * (lead + 1); }

int draw_demand(Random& random) {
  double probability = std::exp(-kMeanDemand);
  double left = random.uniform() - probability;
  int demand = 0;
  while (left >= 0 && demand < kMaxDemand) {
    probability *= static_cast<double>(kMeanDemand) / ++demand;
    left -= probability;
  }
  return demand;
}

/// The newsvendor's critical fractile of the demand over the lead time and one step. With whole
/// cases the position after ordering is uniform from the level to a case above it, so the
/// probability of no shortage is averaged over those.
int best_base_stock(int lead) {
  constexpr double kFractile = kShortageCost / (kShortageCost + kHoldingCost);
  const double mean = kMeanDemand * (lead + 1);
  double probability = std::exp(-mean);
  std::vector<double> cumulative = {probability};
  for (int demand = 1;; ++demand) {
    probability *= mean / demand;
    cumulative.push_back(cumulative.back() + probability);
    const int level = demand + 1 - kCaseSize;
    if (level >= 0 &&
        std::accumulate(cumulative.begin() + level, cumulative.end(), 0.0) >= kFractile * kCaseSize)
      return level;
  }
}

Sensors inventory_sensors(const Settings& settings) {
  const auto lead = static_cast<int>(settings.size("task.lead"));
  const double first = first_stock(lead);
  return {settings.size("task.sensors"),
          /*layout_seed=*/2,
          {{Feature::real("stock", -40, 40, 8), first - (kInventorySteps * kMaxDemand),
            first + (kInventorySteps * kMaxOrder)},
           {Feature::real("demand", 0, 2 * kMeanDemand, 4), 0, kMaxDemand}},
          {{Feature::real("on_order", 0, 2 * first, 8), 0, static_cast<double>(lead * kMaxOrder)}},
          settings.flag("task.reveal")};
}

class Inventory {
 public:
  explicit Inventory(const Settings& settings)
      : lead_(static_cast<int>(settings.size("task.lead"))),
        base_stock_(best_base_stock(lead_)),
        scripted_(settings.text("task.controller") == "base-stock"),
        sensors_(inventory_sensors(settings)),
        orders_(lead_) {}

  [[nodiscard]] Spaces spaces() const {
    return {{sensors_.space()}, Part::discrete(kMaxCases + 1)};
  }

  void reset(Random& random) {
    steps_ = demand_ = 0;
    stock_ = first_stock(lead_);
    std::ranges::fill(orders_, 0);
    sensors_.reset(random);
  }

  Outcome step(std::span<const float> action, Random& random) {
    const int cases = scripted_ ? cases_to_base_stock() : static_cast<int>(action[0]);
    stock_ += kCaseSize * std::exchange(orders_[steps_ % lead_], cases);
    demand_ = draw_demand(random);
    stock_ -= demand_;
    sensors_.step();
    const double cost = stock_ > 0 ? kHoldingCost * stock_ : kShortageCost * -stock_;
    return {.reward = static_cast<float>(-cost), .truncated = ++steps_ == kInventorySteps};
  }

  void observe(std::span<float> observation) const {
    sensors_.observe({static_cast<double>(stock_), static_cast<double>(demand_),
                      static_cast<double>(on_order())},
                     observation);
  }

  /// The stock at the left, a pixel a unit, in red below the line if it is owed. To its right are
  /// the orders on their way, the next to arrive first.
  [[nodiscard]] Picture render() const {
    constexpr std::size_t kLine = 64;
    constexpr std::size_t kBar = 16;
    constexpr std::size_t kRoad = 200;
    Picture picture = Picture::filled(2 * kLine, kBar + kRoad, {240, 245, 250});
    const std::size_t height = std::min<std::size_t>(std::abs(stock_), kLine);
    if (stock_ > 0) picture.paint({kLine - height, 0, height, kBar - 2}, {40, 90, 200});
    if (stock_ < 0) picture.paint({kLine, 0, height, kBar - 2}, {200, 60, 50});
    const std::size_t width = kRoad / orders_.size();
    for (std::size_t ahead = 0; ahead < orders_.size(); ++ahead) {
      const std::size_t cases = orders_[(steps_ + ahead) % orders_.size()];
      picture.paint(
          {kLine - (cases * kCaseSize), kBar + (ahead * width), cases * kCaseSize, width - 1},
          {230, 160, 30});
    }
    picture.paint({kLine, 0, 1, kBar + kRoad}, {90, 90, 90});
    return picture;
  }

  void list_state(StateWords& state) {
    state.whole(steps_, 0, kInventorySteps - 1);
    state.whole(stock_, first_stock(lead_) - (steps_ * kMaxDemand),
                first_stock(lead_) + (steps_ * kMaxOrder));
    state.whole(demand_, 0, kMaxDemand);
    for (int& cases : orders_) state.whole(cases, 0, kMaxCases);
    sensors_.list_state(state);
  }

 private:
  [[nodiscard]] int on_order() const {
    return kCaseSize * std::accumulate(orders_.begin(), orders_.end(), 0);
  }

  /// The fewest that bring the inventory position up to the base-stock level.
  [[nodiscard]] int cases_to_base_stock() const {
    const int missing = base_stock_ - (stock_ + on_order());
    return std::clamp((missing + kCaseSize - 1) / kCaseSize, 0, kMaxCases);
  }

  int lead_;
  int base_stock_;
  bool scripted_;
  Sensors sensors_;
  int steps_ = 0;
  /// Below 0, what is owed to customers.
  int stock_ = 0;
  /// Of the last step.
  int demand_ = 0;
  /// A ring of the cases ordered in the last `lead_` steps.
  Buffer<int> orders_;
};

}  // namespace

Task inventory_task() {
  return {
      .id = "inventory",
      .summary = "Order stock that arrives after a lead time, unseen, among idle sensors",
      .parameters = {{"task.lead", 10, "Steps from an order to its arrival", 1, 100},
                     sensors_setting(),
                     {.key = "task.controller",
                      .initial = "agent",
                      .help = "Who orders. With any but the agent, actions are ignored",
                      .choices = {"agent", "base-stock"}},
                     reveal_setting("the units on order")},
      .threaded = true,
      .baselines = {{"base-stock", {{"task.controller", "base-stock"}}}},
      .features = [](const Settings& settings) { return inventory_sensors(settings).features(); },
      .actions = {"order nothing", "order 1 case", "order 2 cases"},
      .make = [](const Settings& settings,
                 std::size_t num_envs) { return make_vector_env(Inventory(settings), num_envs); }};
}

}  // namespace peephole
