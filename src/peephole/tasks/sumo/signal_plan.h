#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace peephole::sumo {

/// A phase of a signal's own program. Its state has one of SUMO's letters for each link.
struct Phase {
  std::string state;
  double seconds = 0;
  /// Its minDur, if it has one.
  std::optional<double> least;
};

[[nodiscard]] inline bool is_green(char light) { return light == 'G' || light == 'g'; }

/// The choices that a signal's program offers, and the times that it keeps between them.
struct SignalPlan {
  struct Green {
    std::string state;
    double least = 0;
  };

  /// A green without a minDur lasts at least `least_green`, or its own duration if that is less.
  /// But if other phases have one, it is meant to be fixed, and lasts at least its duration.
  SignalPlan(std::span<const Phase> phases, double least_green);

  std::vector<Green> greens;
  /// For each link, its longest yellow in the program.
  std::vector<double> yellows;
  /// The longest that the program waits between a yellow and the next green.
  double clearance = 0;
};

/// Takes a signal from one green to another, by way of its plan's yellow and clearance.
class Lights {
 public:
  struct Change {
    double time;
    std::string state;
  };

  /// Starts in the first green. `plan` must outlive it.
  Lights(const SignalPlan& plan, double now);

  /// The one that is on, or on its way.
  [[nodiscard]] std::size_t green() const { return green_; }
  /// Below 0 while it is on its way.
  [[nodiscard]] double seconds_green(double now) const { return now - since_; }
  [[nodiscard]] bool may_change(double now) const;

  /// Does nothing unless it may change.
  void ask_for(std::size_t green, double now);
  /// The next change that is due before `time`, once.
  std::optional<Change> next_before(double time);

 private:
  const SignalPlan* plan_;
  std::size_t green_ = 0;
  double since_;
  std::deque<Change> changes_;
};

}  // namespace peephole::sumo
