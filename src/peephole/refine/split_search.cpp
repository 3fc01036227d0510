#include "peephole/refine/split_search.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "peephole/core/threads.h"
#include "peephole/refine/model_evaluator.h"
#include "peephole/refine/two_state_model.h"

namespace peephole::refine {
namespace {

constexpr std::size_t kEmRestarts = 2;
constexpr std::size_t kEmRounds = 30;

class SplitSearch {
 public:
  SplitSearch(const Evidence& evidence, const Evaluator& evaluator, Plan plan, Outlook outlook,
              const Config& config, std::uint64_t seed)
      : evidence_(evidence),
        log_(evidence.log),
        view_(evidence.representation.view()),
        evaluator_(evaluator),
        plan_(std::move(plan)),
        outlook_(outlook),
        config_(config),
        seed_(seed),
        examples_(view_.count) {
    std::vector<double> visits(evidence.states.size());
    log_.each_step([&](std::size_t row) { ++visits[log_.state(row)]; });
    for (std::size_t state = 0; state < visits.size(); ++state) {
      places_.push_back(examples_[view_.of_state[state]].size());
      if (visits[state] == 0) continue;
      examples_[view_.of_state[state]].push_back({evidence.states[state], {visits[state], 0}});
    }
  }

  [[nodiscard]] std::vector<Candidate> on_known_features() const {
    std::vector<std::pair<std::uint32_t, Question>> cuts;
    for (std::uint32_t seen = 0; seen < view_.count; ++seen) {
      for (Question& question : simple_questions(examples_[seen], evidence_.features)) {
        cuts.emplace_back(seen, std::move(question));
      }
    }
    add_values_by_best_action(cuts);
    return each_in_parallel(cuts.size(), [&](std::size_t job, Random& random) {
      const auto& [seen, question] = cuts[job];
      const Representation finer =
          evidence_.representation.split(seen, question, 0, evidence_.states);
      Candidate candidate{seen, compare(finer.view(), random), {}, {question}};
      if (!passes(candidate)) return candidate;
      candidate.examples = examples_[seen];
      for (auto& [state, visits] : candidate.examples) {
        if (question(state)) std::swap(visits[0], visits[1]);
      }
      return candidate;
    });
  }

  /// The paper's candidates, or ours: one for each observation, from a two-state model.
  [[nodiscard]] std::vector<Candidate> latent() const {
    return each_in_parallel(view_.count, [&](std::size_t job, Random& random) {
      const auto seen = static_cast<std::uint32_t>(job);
      if (examples_[seen].empty()) return Candidate{};
      TwoStateModel model(log_, view_, seen);
      if (config_.splits == Config::Splits::kViterbi) {
        model.fit(TwoStateModel::Start::kRandom, kEmRestarts, kEmRounds, random);
        const std::vector<std::uint8_t> labels = model.viterbi();
        return labelled(seen, labels, compare(view_.dividing(seen, labels), random), true);
      }
      model.fit(TwoStateModel::Start::kLeftToRight, 1, kEmRounds, random);
      // Drawn labels keep the doubt that a threshold would hide, and found better splits.
      const std::vector<float> probabilities = model.posterior();
      std::vector<std::uint8_t> labels(probabilities.size());
      std::ranges::transform(probabilities, labels.begin(),
                             [&](float probability) { return random.chance(probability); });
      return labelled(seen, probabilities, compare(view_.dividing(seen, labels), random), false);
    });
  }

  /// The baseline: a coin labels each visit to one observation, whatever that is worth.
  [[nodiscard]] std::vector<Candidate> at_random() const {
    Random random(seed_);
    const auto seen = static_cast<std::uint32_t>(random.below(view_.count));
    std::vector<std::uint8_t> labels(log_.rows());
    for (std::uint8_t& label : labels) label = random.chance(0.5) ? 1 : 0;
    const Comparison unvalued{carried_over(plan_.policy, view_, view_.dividing(seen, labels))};
    return {labelled(seen, labels, unvalued, config_.evaluator == Config::Evaluator::kTree)};
  }

 private:
  [[nodiscard]] bool passes(const Candidate& candidate) const {
    // Until the right halves exist, no single latent split may gain anything, so the best is taken.
    if (config_.splits == Config::Splits::kLatent && config_.evaluator != Config::Evaluator::kTree)
      return !candidate.suggestions.empty();
    return candidate.comparison.score > 0 && candidate.comparison.score >= candidate.comparison.bar;
  }

  Comparison compare(const View& other, Random& random) const {
    return evaluator_.compare(view_, plan_, other, outlook_, random);
  }

  /// Each job has its own random numbers, so that the threads do not matter.
  template <typename Job>
  [[nodiscard]] std::vector<Candidate> each_in_parallel(std::size_t jobs, const Job& job) const {
    std::vector<Candidate> candidates(jobs);
    each_job(jobs, config_.threads, [&](std::size_t number) {
      Random random(seed_, number);
      candidates[number] = job(number, random);
    });
    std::erase_if(candidates, [&](const Candidate& candidate) { return !passes(candidate); });
    std::ranges::stable_sort(candidates, std::greater(),
                             [](const Candidate& candidate) { return candidate.comparison.score; });
    return candidates;
  }

  /// `labels` holds each row's probability of the second side.
  template <typename Label>
  [[nodiscard]] Candidate labelled(std::uint32_t seen, const std::vector<Label>& labels,
                                   Comparison comparison, bool state_by_state) const {
    Candidate candidate{seen, std::move(comparison), examples_[seen]};
    log_.each_step([&](std::size_t row) {
      if (view_(log_, row) != seen) return;
      auto& visits = candidate.examples[places_[log_.state(row)]].visits;
      visits = {visits[0] - labels[row], visits[1] + labels[row]};
    });
    candidate.rows =
        sample_rows(log_, view_, seen, [&](std::size_t row) { return 2 * labels[row] > 1; });
    if (state_by_state) {
      std::vector<std::size_t> all(evidence_.features.size());
      std::iota(all.begin(), all.end(), 0);
      if (auto states = by_majority(candidate.examples, all)) candidate.suggestions = {*states};
    } else {
      candidate.suggestions = most_informative(candidate.examples, evidence_.features);
    }
    return candidate;
  }

  /// The values of a feature without an order have too many subsets to try. Those worth trying
  /// gather the values in which one action would be best for an agent that saw everything.
  void add_values_by_best_action(std::vector<std::pair<std::uint32_t, Question>>& cuts) const {
    const auto is_cut = [](const auto& entry) { return entry.second.is_cut(); };
    if (std::ranges::all_of(cuts, is_cut) || config_.evaluator != Config::Evaluator::kFeatures)
      return;
    TabularModel model(TabularModel::Grain::kFeatures, log_.action_count());
    model.take(log_, view_, view_);
    for (const Outlook outlook : {Outlook::kPlain, Outlook::kOptimistic}) {
      const Choices best = search_in(model, log_, config_, outlook).best_actions();
      for (std::uint32_t action = 0; action < log_.action_count(); ++action) {
        std::vector<std::vector<Example>> sides(view_.count);
        for (std::size_t own = 0; own < best.size(); ++own) {
          const std::uint32_t state = log_.state(model.rows()[own]);
          const double taken = model.outcomes(own, best[own]).count + 1;
          sides[view_.of_state[state]].push_back({evidence_.states[state], {taken, 0}});
          if (best[own] == action) sides[view_.of_state[state]].back().visits = {0, taken};
        }
        for (std::uint32_t seen = 0; seen < view_.count; ++seen) {
          for (std::size_t feature = 0; feature < evidence_.features.size(); ++feature) {
            const auto set = evidence_.features[feature].ordered()
                                 ? std::nullopt
                                 : by_majority(sides[seen], {feature});
            if (set && set->members.size() > 1 && divides(*set, examples_[seen]))
              cuts.emplace_back(seen, *set);
          }
        }
      }
    }
  }

  const Evidence& evidence_;
  const Log& log_;
  const View& view_;
  const Evaluator& evaluator_;
  Plan plan_;
  Outlook outlook_;
  const Config& config_;
  std::uint64_t seed_;
  /// For each observation, the states in which an action was taken, all on the first side.
  std::vector<std::vector<Example>> examples_;
  /// Where each state is among them.
  std::vector<std::size_t> places_;
};

}  // namespace

SideRows sample_rows(const Log& log, const View& view, std::uint32_t observation,
                     const std::function<bool(std::size_t row)>& on_second_side) {
  constexpr std::size_t kEach = 3;
  SideRows all;
  log.each_step([&](std::size_t row) {
    if (view(log, row) == observation) all[on_second_side(row) ? 1 : 0].push_back(row);
  });
  SideRows few;
  for (const std::size_t side : {0, 1}) {
    const std::size_t count = std::min(kEach, all[side].size());
    for (std::size_t number = 0; number < count; ++number)
      few[side].push_back(all[side][((2 * number) + 1) * all[side].size() / (2 * count)]);
  }
  return few;
}

std::vector<Candidate> find_splits(const Evidence& evidence, Evaluator& evaluator,
                                   const TabularPolicy& last, const Config& config,
                                   Random& random) {
  if (config.splits == Config::Splits::kNone) return {};
  const Outlook outlook = outlook_for_splits(config);
  Plan plan = evaluator.plan(evidence.representation.view(), last, outlook, random);
  const SplitSearch search(evidence, evaluator, std::move(plan), outlook, config, random.next());
  if (config.splits == Config::Splits::kFeatures) return search.on_known_features();
  return config.splits == Config::Splits::kRandom ? search.at_random() : search.latent();
}

}  // namespace peephole::refine
