#include "peephole/tasks/sumo/site.h"

#include <fmt/format.h>
#include <libsumo/libtraci.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace peephole::sumo {
namespace {

std::string choose_signal(const std::string& source, const std::string& wanted) {
  static constexpr std::size_t kMaxListed = 50;
  const std::vector<std::string> signals = libtraci::TrafficLight::getIDList();
  const auto listed = [](std::span<const std::string> ids) {
    return fmt::format("{}{}", fmt::join(ids.first(std::min(ids.size(), kMaxListed)), ", "),
                       ids.size() > kMaxListed ? ", ..." : "");
  };
  if (signals.empty()) {
    std::vector<std::string> junctions = libtraci::Junction::getIDList();
    std::erase_if(junctions, [](const std::string& id) { return id.starts_with(':'); });
    fail(
        "{} has no traffic signal to control. netconvert --tls.set puts one at any of its "
        "junctions: {}",
        source, listed(junctions));
  }
  if (wanted.empty() && signals.size() == 1) return signals[0];
  if (wanted.empty()) {
    fail("{} has {} signals. Choose one with --set task.signal=ID: {}", source, signals.size(),
         listed(signals));
  }
  if (std::ranges::count(signals, wanted) == 0)
    fail("{} has no signal \"{}\". It has: {}", source, wanted, listed(signals));
  return wanted;
}

std::vector<Phase> program_of(const std::string& signal) {
  std::vector<Phase> phases;
  const std::string running = libtraci::TrafficLight::getProgram(signal);
  for (const libsumo::TraCILogic& logic : libtraci::TrafficLight::getAllProgramLogics(signal)) {
    if (logic.programID != running) continue;
    for (const auto& phase : logic.phases) {
      // Without a minDur or a maxDur, SUMO gives the duration for both.
      const bool stated = phase->minDur != phase->duration || phase->maxDur != phase->duration;
      phases.push_back(
          {phase->state, phase->duration, stated ? std::optional(phase->minDur) : std::nullopt});
    }
  }
  return phases;
}

/// Gives each lane to the nearest stop line that it leads to. Ways out of the junction are none of
/// them, even where a car could turn round.
void follow_back(Site& site, double reach) {
  std::multimap<std::string, std::string> feeders;
  for (const std::string& lane : libtraci::Lane::getIDList()) {
    if (std::ranges::count(site.movements, lane, &Site::Movement::exit) > 0) continue;
    for (const libsumo::TraCIConnection& link : libtraci::Lane::getLinks(lane))
      feeders.emplace(
          link.approachedInternal.empty() ? link.approachedLane : link.approachedInternal, lane);
  }
  std::multimap<double, std::pair<std::string, std::size_t>> frontier;
  for (std::size_t approach = 0; approach < site.approaches.size(); ++approach)
    frontier.emplace(0, std::pair(site.approaches[approach], approach));
  while (!frontier.empty() && frontier.begin()->first < reach) {
    const auto node = frontier.extract(frontier.begin());
    const auto& [lane, approach] = node.mapped();
    const double distance = node.key() + libtraci::Lane::getLength(lane);
    if (!site.stretches.emplace(lane, Site::Stretch{approach, distance}).second) continue;
    if (!lane.starts_with(':')) site.edges.insert(libtraci::Lane::getEdgeID(lane));
    for (auto [feeder, end] = feeders.equal_range(lane); feeder != end; ++feeder)
      frontier.emplace(distance, std::pair(feeder->second, approach));
  }
}

void encircle(Site& site, double reach) {
  std::vector<libsumo::TraCIPosition> lines;
  lines.reserve(site.approaches.size());
  for (const std::string& lane : site.approaches) {
    lines.push_back(libtraci::Lane::getShape(lane).value.back());
    site.x += lines.back().x / static_cast<double>(site.approaches.size());
    site.y += lines.back().y / static_cast<double>(site.approaches.size());
  }
  for (const auto& line : lines)
    site.radius = std::max(site.radius, reach + std::hypot(line.x - site.x, line.y - site.y));
}

}  // namespace

Site Site::survey(Child& child, const std::string& source, const std::string& wanted,
                  double reach) {
  Site site;
  child.ask([&] {
    site.signal = choose_signal(source, wanted);
    site.phases = program_of(site.signal);
    const auto links = libtraci::TrafficLight::getControlledLinks(site.signal);
    for (std::size_t link = 0; link < links.size(); ++link) {
      for (const libsumo::TraCILink& way : links[link]) {
        if (way.fromLane.starts_with(':')) continue;  // a crossing for people on foot
        auto found = std::ranges::find(site.approaches, way.fromLane);
        if (found == site.approaches.end()) found = site.approaches.insert(found, way.fromLane);
        site.movements.push_back(
            {link, static_cast<std::size_t>(found - site.approaches.begin()), way.toLane});
      }
    }
    if (site.approaches.empty()) fail("{}: the signal {} controls no lane", source, site.signal);
    follow_back(site, reach);
    encircle(site, reach);
  });
  return site;
}

}  // namespace peephole::sumo
