#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "peephole/ppo/found/candidate.h"
#include "peephole/ppo/found/signals.h"

namespace peephole::found {

/// Tests a few candidates, each on episodes that began after it was nominated and in the direction
/// that it showed before. What the policy has already is first regressed out of each.
///
/// Each episode gives one number, the candidate's sum against its signal, and the statistic is
/// their total over the root of their squares. That needs no model of how steps are correlated,
/// and no single episode can add more than 1 to its square.
class Trials {
 public:
  static constexpr std::size_t kMaxTrials = 16;

  struct Verdicts {
    /// The strongest first. No two are alike.
    std::vector<Candidate> passed;
    std::vector<Candidate> failed;
  };

  /// `histories` must outlive it.
  Trials(const Histories& histories, std::size_t envs) : histories_(&histories), envs_(envs) {}

  [[nodiscard]] std::size_t size() const { return trials_.size(); }
  /// If there is no room, it takes the place of a much less promising one, or is left out.
  void begin(Candidate candidate);
  /// Adds the rollout that the histories have begun. `worth`, up to 1, is how much of a trial's
  /// time it uses up.
  Verdicts add(const Rollout& rollout, Signals& signals, double worth);
  /// Notes the episodes that begin in a rollout that is not worth adding.
  void skip(const Rollout& rollout);

  void save(TensorFile& file) const;
  void restore(const TensorFile& file, const Signals& signals);

 private:
  struct Trial {
    Candidate candidate;
    double looks = 0;
    /// Over the episodes that have ended.
    double sum = 0;
    double squares = 0;
    /// For each environment: its episode's sum so far, and whether that episode counts.
    std::vector<double> open;
    std::vector<std::uint8_t> counted;
    /// Its place among the columns of its form's `responses_`.
    std::size_t column = 0;

    [[nodiscard]] double statistic() const;
    /// Ends an environment's episode if a step of this age begins another.
    void turn(std::size_t env, std::uint32_t age);
  };

  void respond(const Candidate& candidate, const Rollout& rollout, Matrix<float> responses) const;
  void weigh(Trial& trial, const Rollout& rollout, const Signals& signals, double worth) const;
  [[nodiscard]] bool alike(const Trial& one, const Trial& other, const Signals& signals) const;

  const Histories* histories_;
  std::size_t envs_;
  std::vector<Trial> trials_;
  /// What each candidate would add to the distribution's parameters at each step, by form.
  std::array<Table<float>, Signals::kForms> responses_;
};

}  // namespace peephole::found
