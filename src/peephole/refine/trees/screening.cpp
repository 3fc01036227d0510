#include "peephole/refine/trees/screening.h"

#include <algorithm>
#include <cmath>

namespace peephole::refine::trees {
namespace {

/// One in this many challengers goes on to the next rung.
constexpr std::size_t kReduction = 3;

std::uint64_t next_seed(std::size_t played, std::span<const std::uint64_t> hard, Random& random) {
  const bool is_hard = played < 2 || played % 2 == 1;
  return is_hard && (played + 1) / 2 < hard.size() ? hard[(played + 1) / 2] : random.next();
}

}  // namespace

std::vector<std::size_t> screen(Trial& trial, const Screening& screening,
                                const Playground& playground, double until, Random& random) {
  std::vector<std::size_t> order = trial.running();
  std::size_t rungs = 0;
  for (std::size_t left = order.size(); left > 1; left = (left + 1) / kReduction) ++rungs;
  for (std::size_t byes = screening.byes; rungs > 0; --rungs, byes = 0) {
    const double end =
        playground.spent() + ((until - playground.spent()) / static_cast<double>(rungs));
    for (bool whole = true; whole && playground.has_time(end) && !trial.settled();)
      whole = trial.play(next_seed(trial.seeds(), screening.hard_seeds, random), until, true);
    std::vector<std::pair<double, std::size_t>> ranking;
    for (const std::size_t tree : trial.running()) {
      const double handicap = screening.handicaps[tree];
      const bool idle = trial.seeds(tree) == 0 || (!trial.differs(tree) && handicap >= 0);
      const double deficit = idle ? HUGE_VAL : handicap - trial.lead(tree).mean;
      ranking.emplace_back(tree <= byes && rungs > 1 ? -HUGE_VAL : deficit, tree);
    }
    std::ranges::sort(ranking);
    const std::size_t kept = std::max({(ranking.size() + 1) / kReduction, byes + 1});
    for (std::size_t place = 0; place < ranking.size(); ++place) {
      order[place] = ranking[place].second;
      if (place >= kept) trial.drop(order[place]);
    }
  }
  return order;
}

std::vector<std::uint64_t> hard_seeds(const std::map<std::uint64_t, double>& returns,
                                      Random& random) {
  constexpr std::size_t kMaxHard = 12;
  double ceiling = -HUGE_VAL;
  for (const auto& entry : returns) ceiling = std::max(ceiling, entry.second);
  std::vector<std::uint64_t> seeds;
  for (const auto& [seed, earned] : returns) {
    if (earned < ceiling) seeds.push_back(seed);
  }
  if (2 * seeds.size() > returns.size()) return {};
  random.shuffle(std::span(seeds));
  seeds.resize(std::min(seeds.size(), kMaxHard));
  return seeds;
}

}  // namespace peephole::refine::trees
