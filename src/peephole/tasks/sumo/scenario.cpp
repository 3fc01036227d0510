#include "peephole/tasks/sumo/scenario.h"

#include <libsumo/libtraci.h>

#include <charconv>

#include "peephole/core/files.h"

namespace peephole::sumo {
namespace {

constexpr const char* kLookout = "peephole";

double attribute(std::string_view xml, std::string_view element, std::string_view name) {
  const std::size_t opening = xml.find(fmt::format("<{} ", element));
  const std::string key = fmt::format(" {}=\"", name);
  const std::size_t place = xml.find(key, opening);
  double value = 0;
  if (place == std::string_view::npos || place > xml.find('>', opening) ||
      std::from_chars(&xml[place + key.size()], xml.end(), value).ec != std::errc{})
    fail("SUMO's statistics have no {} in {}", name, element);
  return value;
}

template <typename Wrapper>
const auto& value_of(const libsumo::TraCIResults& results, int variable) {
  return dynamic_cast<const Wrapper&>(*results.at(variable)).value;
}

}  // namespace

Statistics trip_statistics(std::string_view xml) {
  const double left_out = attribute(xml, "vehicles", "waiting");
  const double entered = attribute(xml, "vehicleTripStatistics", "count");
  const double trips = std::max(entered + left_out, 1.0);
  const double loss = attribute(xml, "vehicleTripStatistics", "timeLoss") * entered / trips;
  const double wait = attribute(xml, "vehicleTripStatistics", "totalDepartDelay") / trips;
  return {{"time_loss", loss},
          {"departure_delay", wait},
          {"delay", loss + wait},
          {"trips", entered + left_out},
          {"never_entered", left_out}};
}

Scenario::Scenario(std::filesystem::path configuration, std::size_t number)
    : configuration_(std::move(configuration)),
      prefix_(fmt::format("peephole-{}-", number)),
      child_(options(0)) {}

std::string Scenario::statistics_name(std::size_t play) const {
  return fmt::format("statistics-{}.xml", play % 2);
}

std::vector<std::string> Scenario::options(std::uint64_t seed) const {
  return {"--configuration-file", configuration_, "--seed", std::to_string(seed >> 33U),
          "--random=false",
          // Validation would fetch schemas from the network.
          "--xml-validation=never", "--xml-validation.net=never", "--xml-validation.routes=never",
          // A teleport would clear the queue that a starved approach has earned.
          "--time-to-teleport=-1",
          // Without teleports, cars that block one another inside the junction would stay for ever.
          "--ignore-junction-blocker=60",

          // Every car is simulated on its lane, and counted.
          "--mesosim=false", "--max-depart-delay=-1", "--device.tripinfo.probability=1",
          "--output-prefix", prefix_, "--statistic-output",
          scratch_.path() / statistics_name(plays_), "--duration-log.statistics=true",
          "--tripinfo-output.write-unfinished=true", "--tripinfo-output.write-undeparted=false",
          "--human-readable-time=false", "--num-clients=1", "--verbose=false", "--no-step-log=true",
          "--no-warnings=true"};
}

Statistics Scenario::restart(const Site& site, std::uint64_t seed) {
  const bool played = std::exchange(site_, &site) != nullptr;
  const std::filesystem::path report = scratch_.path() / (prefix_ + statistics_name(plays_++));
  child_.ask([&] {
    libtraci::Simulation::load(options(seed));
    now_ = libtraci::Simulation::getTime();
    end_ = libtraci::Simulation::getEndTime();
    libtraci::POI::add(kLookout, site.x, site.y, {});
    libtraci::POI::subscribeContext(kLookout, libsumo::CMD_GET_VEHICLE_VARIABLE, site.radius,
                                    {libsumo::VAR_LANE_ID, libsumo::VAR_LANEPOSITION,
                                     libsumo::VAR_SPEED, libsumo::VAR_ALLOWED_SPEED});
    for (const std::string& edge : site.edges)
      libtraci::Edge::subscribe(edge, {libsumo::VAR_PENDING_VEHICLES});
  });
  vehicles_.clear();
  waiting_ = 0;
  busy_ = true;
  return played ? trip_statistics(read_file(report, 1 << 24)) : Statistics{};
}

void Scenario::show(const std::string& state) {
  child_.ask([&] { libtraci::TrafficLight::setRedYellowGreenState(site_->signal, state); });
}

void Scenario::run_until(double time) {
  if (time <= now_) return;
  child_.ask([&] {
    libtraci::Simulation::step(time);
    now_ = libtraci::Simulation::getTime();
    if (end_ < 0) busy_ = libtraci::Simulation::getMinExpectedNumber() > 0;
    look();
  });
}

void Scenario::look() {
  using libsumo::TraCIDouble;
  vehicles_.clear();
  for (const auto& [id, seen] : libtraci::POI::getContextSubscriptionResults(kLookout)) {
    vehicles_.push_back({value_of<libsumo::TraCIString>(seen, libsumo::VAR_LANE_ID),
                         value_of<TraCIDouble>(seen, libsumo::VAR_LANEPOSITION),
                         value_of<TraCIDouble>(seen, libsumo::VAR_SPEED),
                         value_of<TraCIDouble>(seen, libsumo::VAR_ALLOWED_SPEED)});
  }
  waiting_ = 0;
  for (const auto& [edge, seen] : libtraci::Edge::getAllSubscriptionResults())
    waiting_ += value_of<libsumo::TraCIStringList>(seen, libsumo::VAR_PENDING_VEHICLES).size();
}

}  // namespace peephole::sumo
