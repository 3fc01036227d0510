#include <libsumo/Lane.h>
#include <libsumo/Route.h>
#include <libsumo/Simulation.h>
#include <libsumo/TrafficLight.h>
#include <libsumo/Vehicle.h>

#include <atomic>
#include <exception>

#include "peephole/core/error.h"
#include "peephole/tasks/sumo/simulation.h"

namespace peephole::sumo {
namespace {

/// A second libsumo simulation would silently replace the first.
std::atomic_flag taken;

template <typename Call>
auto ask(const Call& call) {
  try {
    return call();
  } catch (const std::exception& error) {
    fail("SUMO failed: {}", error.what());
  }
}

/// Made only by whoever has set `taken`, which it clears at its end.
class InProcess final : public Simulation {
 public:
  ~InProcess() override {
    try {
      libsumo::Simulation::close();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next load starts afresh
    }
    taken.clear();
  }

  void load(const std::vector<std::string>& options) override {
    ask([&] { libsumo::Simulation::load(options); });
  }

  Lane lane(const std::string& lane) override {
    return ask([&] {
      Lane found{.length = libsumo::Lane::getLength(lane)};
      for (const auto& point : libsumo::Lane::getShape(lane).value) {
        found.shape.push_back({point.x, point.y});
      }
      return found;
    });
  }

  void add_route(const std::string& route, const std::vector<std::string>& edges) override {
    ask([&] { libsumo::Route::add(route, edges); });
  }

  void add_car(const std::string& car, const std::string& route) override {
    ask([&] { libsumo::Vehicle::add(car, route); });
  }

  void remove_car(const std::string& car) override {
    ask([&] { libsumo::Vehicle::remove(car); });
  }

  void set_signal(const std::string& signal, const std::string& lights) override {
    ask([&] { libsumo::TrafficLight::setRedYellowGreenState(signal, lights); });
  }

  std::vector<std::string> step() override {
    return ask([] {
      libsumo::Simulation::step();
      return libsumo::Simulation::getArrivedIDList();
    });
  }

  std::optional<double> odometer(const std::string& car) override {
    const double metres = ask([&] { return libsumo::Vehicle::getDistance(car); });
    return metres == libsumo::INVALID_DOUBLE_VALUE ? std::nullopt : std::optional(metres);
  }
};

}  // namespace

std::unique_ptr<Simulation> simulate_in_process(const std::vector<std::string>& options) {
  if (taken.test_and_set()) return nullptr;
  auto simulation = std::make_unique<InProcess>();
  simulation->load(options);
  return simulation;
}

}  // namespace peephole::sumo
