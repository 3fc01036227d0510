#include "peephole/ppo/evaluation.h"

#include <boost/math/distributions/students_t.hpp>

#include "peephole/core/error.h"
#include "peephole/core/threads.h"
#include "peephole/ppo/moments.h"
#include "peephole/ppo/player.h"

namespace peephole {

Evaluation evaluate(const Policy& policy, std::unique_ptr<Env> env,
                    const EvaluationOptions& options) {
  constexpr std::size_t kMostEpisodes = 100'000'000;
  constexpr std::size_t kStepsBetweenReports = 64;
  if (options.episodes < 1 || options.episodes > kMostEpisodes) {
    fail("the number of episodes must be from 1 to {}, not {}", kMostEpisodes, options.episodes);
  }
  Player player(policy, std::move(env), 0);
  std::vector<std::size_t> left(player.copies());
  for (std::size_t copy = 0; copy < left.size(); ++copy) {
    left[copy] = share_of(options.episodes, copy, left.size()).count;
  }

  Evaluation result;
  Moments returns;
  Moments lengths;
  std::vector<std::vector<double>> by_copy(left.size());
  std::vector<std::size_t> counted;
  player.withhold(options.withheld);
  player.restart(options.seed);
  for (std::size_t step = 0, done = 0; done < options.episodes; ++step) {
    if (options.on_progress && step % kStepsBetweenReports == 0) options.on_progress(done);
    const Actor::Decision decision = player.decide(options.sample);
    counted.clear();
    for (std::size_t copy = 0; copy < left.size(); ++copy) {
      if (left[copy] > 0 && !player.idle(copy)) counted.push_back(copy);
    }
    if (options.watch) options.watch(player, decision, counted);
    player.step(decision.actions);
    for (const std::size_t copy : counted) {
      if (player.batch().ended(copy)) {
        --left[copy];
        ++done;
        by_copy[copy].push_back(player.episode_return(copy));
        returns.add(player.episode_return(copy));
        lengths.add(static_cast<double>(player.episode_length(copy)));
        for (const auto& [name, value] : player.env().statistics(copy))
          result.statistics[name].push_back(value);
      } else if (player.episode_length(copy) >= options.max_steps) {
        fail(
            "an episode has not ended after {} steps. Give the task a time limit, or raise "
            "eval.max_steps.",
            options.max_steps);
      }
    }
  }
  for (const auto& own : by_copy)
    result.returns.insert(result.returns.end(), own.begin(), own.end());
  result.mean_return = returns.mean();
  result.interval = mean_interval(result.returns);
  result.mean_length = lengths.mean();
  return result;
}

std::array<double, 2> mean_interval(std::span<const double> values, double alpha) {
  if (values.size() < 2) return {std::nan(""), std::nan("")};
  Moments moments;
  for (const double value : values) moments.add(value);
  const double half = student_quantile(moments.count() - 1, 1 - (alpha / 2)) *
                      std::sqrt(moments.variance() / moments.count());
  return {moments.mean() - half, moments.mean() + half};
}

double student_quantile(double degrees, double chance) {
  return boost::math::quantile(boost::math::students_t(degrees), chance);
}

}  // namespace peephole
