#include <libsumo/libtraci.h>

#include "peephole/tasks/sumo/child.h"
#include "peephole/tasks/sumo/simulation.h"

namespace peephole::sumo {
namespace {

class InChild final : public Simulation {
 public:
  explicit InChild(const std::vector<std::string>& options) : child_(options) {}

  void load(const std::vector<std::string>& options) override {
    child_.ask([&] { libtraci::Simulation::load(options); });
    odometers_.clear();
  }

  Lane lane(const std::string& lane) override {
    Lane found;
    child_.ask([&] {
      found.length = libtraci::Lane::getLength(lane);
      for (const auto& point : libtraci::Lane::getShape(lane).value) {
        found.shape.push_back({point.x, point.y});
      }
    });
    return found;
  }

  void add_route(const std::string& route, const std::vector<std::string>& edges) override {
    child_.ask([&] { libtraci::Route::add(route, edges); });
  }

  /// With a subscription the odometers come with the answer to a step, saving a round trip each.
  void add_car(const std::string& car, const std::string& route) override {
    child_.ask([&] {
      libtraci::Vehicle::add(car, route);
      libtraci::Vehicle::subscribe(car, {libsumo::VAR_DISTANCE});
    });
  }

  void remove_car(const std::string& car) override {
    child_.ask([&] {
      libtraci::Vehicle::unsubscribe(car);
      libtraci::Vehicle::remove(car);
    });
  }

  void set_signal(const std::string& signal, const std::string& lights) override {
    child_.ask([&] { libtraci::TrafficLight::setRedYellowGreenState(signal, lights); });
  }

  std::vector<std::string> step() override {
    std::vector<std::string> arrived;
    child_.ask([&] {
      libtraci::Simulation::step();
      odometers_ = libtraci::Vehicle::getAllSubscriptionResults();
      arrived = libtraci::Simulation::getArrivedIDList();
    });
    return arrived;
  }

  std::optional<double> odometer(const std::string& car) override {
    const auto* metres =
        dynamic_cast<const libsumo::TraCIDouble*>(odometers_[car][libsumo::VAR_DISTANCE].get());
    if (metres == nullptr) fail("SUMO failed: it gave no distance for car {}", car);
    if (metres->value == libsumo::INVALID_DOUBLE_VALUE) return std::nullopt;
    return metres->value;
  }

 private:
  Child child_;
  libsumo::SubscriptionResults odometers_;
};

}  // namespace

std::unique_ptr<Simulation> simulate_in_child(const std::vector<std::string>& options) {
  return std::make_unique<InChild>(options);
}

}  // namespace peephole::sumo
