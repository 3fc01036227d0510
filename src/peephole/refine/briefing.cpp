#include "peephole/refine/briefing.h"

#include <algorithm>

#include "peephole/core/error.h"

namespace peephole::refine {

std::array<std::vector<Moment>, 2> moments_of(const Candidate& candidate, const Evidence& evidence,
                                              const LiveTask& task) {
  constexpr std::size_t kLeadUp = 3;
  const Log& log = evidence.log;
  const auto by_suggestion = [&](std::size_t row) {
    return candidate.suggestions[0](evidence.states[log.state(row)]);
  };
  const SideRows rows = candidate.rows ? *candidate.rows
                                       : sample_rows(log, evidence.representation.view(),
                                                     candidate.observation, by_suggestion);
  std::array<std::vector<Moment>, 2> moments;
  for (const std::size_t side : {0, 1}) {
    for (const std::size_t row : rows[side]) {
      const auto next = std::ranges::upper_bound(log.episodes(), row, {}, &Log::Episode::first);
      const std::size_t before = row - std::prev(next)->first;
      Moment moment{.episode = static_cast<std::size_t>(next - log.episodes().begin()),
                    .step = before + 1,
                    .picture = task.picture(log.state(row))};
      for (std::size_t shown = row - std::min(kLeadUp, before); shown <= row; ++shown) {
        moment.steps.push_back({evidence.states[log.state(shown)],
                                task.actions()[log.action(shown)], log.reward(shown)});
      }
      moments[side].push_back(std::move(moment));
    }
  }
  return moments;
}

Preview preview_of(const Question& question, std::uint32_t observation, const Evidence& evidence,
                   const TabularPolicy& last, const Config& config,
                   std::span<const std::string> actions) {
  const View& view = evidence.representation.view();
  const Representation finer =
      evidence.representation.split(observation, question, 0, evidence.states);
  Preview preview;
  evidence.log.each_step([&](std::size_t row) {
    if (view(evidence.log, row) == observation)
      ++preview.visits[finer.view()(evidence.log, row) == observation ? 0 : 1];
  });
  if (std::ranges::min(preview.visits) == 0) {
    fail("\"{}\" is {} true in this observation, so it would divide nothing",
         question.text(evidence.features), preview.visits[0] == 0 ? "always" : "never");
  }
  const std::unique_ptr<Evaluator> evaluator = make_evaluator(evidence.log, config);
  Random random(config.seed, 2);
  const auto compare = [&](Outlook outlook) {
    const Plan plan = evaluator->plan(view, last, outlook, random);
    return evaluator->compare(view, plan, finer.view(), outlook, random);
  };
  const Comparison hoped = compare(outlook_for_splits(config));
  preview.gain = hoped.gain;
  preview.plain_gain =
      outlook_for_splits(config) == Outlook::kPlain ? hoped.gain : compare(Outlook::kPlain).gain;
  preview.actions = {likeliest_action(hoped.policy[observation], actions),
                     likeliest_action(hoped.policy[view.count], actions)};
  return preview;
}

const std::string& likeliest_action(std::span<const double> probabilities,
                                    std::span<const std::string> actions) {
  return actions[std::ranges::max_element(probabilities) - probabilities.begin()];
}

}  // namespace peephole::refine
