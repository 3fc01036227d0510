#include "peephole/refine/refine.h"

#include "bindings.h"
#include "errors.h"
#include "peephole/refine/config.h"
#include "peephole/study/teaching.h"

namespace peephole::python {
namespace {

using namespace nb::literals;
using refine::Proposal;
using refine::Question;
using refine::Result;

using Ask = nb::typed<nb::callable, std::optional<std::string>(Proposal)>;

std::vector<std::string> suggestions(const Proposal& proposal) {
  std::vector<std::string> texts(proposal.suggestions.size());
  std::ranges::transform(proposal.suggestions, texts.begin(), [&](const Question& question) {
    return question.text(proposal.features);
  });
  return texts;
}

using Named = std::vector<std::pair<std::string, std::string>>;

Named named(const refine::State& state, const Proposal& proposal) {
  Named values(state.size());
  for (std::size_t place = 0; place < state.size(); ++place)
    values[place] = {proposal.features[place].name, proposal.features[place].text(state[place])};
  return values;
}

auto examples(const Proposal& proposal) {
  std::vector<std::pair<Named, std::array<double, 2>>> list;
  list.reserve(proposal.examples.size());
  for (const auto& [state, visits] : proposal.examples)
    list.emplace_back(named(state, proposal), visits);
  return list;
}

Question question_of(const Proposal& proposal, const std::string& text) {
  // A set of whole states can be accepted, but has no spelling that could be parsed. Nor has a
  // feature with a sign in its name.
  for (const auto& questions :
       {proposal.suggestions, refine::most_informative(proposal.examples, proposal.features)}) {
    for (const Question& question : questions) {
      if (question.text(proposal.features) == text) return question;
    }
  }
  return proposal.parse ? proposal.parse(text) : Question::parse(text, proposal.features);
}

std::optional<Question> answer_of(const Ask& ask, const Proposal& proposal) {
  const auto text =
      call_back([&] { return nb::cast<std::optional<std::string>>(ask(Proposal(proposal))); });
  return text ? std::optional(question_of(proposal, *text)) : std::nullopt;
}

/// For each question on one feature: the feature, the question, and its agreement with the sides.
auto ranking(const Proposal& proposal) {
  std::vector<std::tuple<std::string, std::string, double>> list;
  for (const Question& question : refine::most_informative(proposal.examples, proposal.features)) {
    list.emplace_back(proposal.features[question.features[0]].name,
                      question.text(proposal.features),
                      refine::agreement(refine::crossing_of(question, proposal.examples)));
  }
  return list;
}

void bind_proposal(nb::module_& module) {
  using refine::Moment;
  using refine::Preview;
  nb::class_<Moment::Step>(module, "MomentStep")
      .def_ro("state", &Moment::Step::state)
      .def_ro("action", &Moment::Step::action)
      .def_ro("reward", &Moment::Step::reward);
  nb::class_<Moment>(module, "Moment")
      .def_ro("episode", &Moment::episode)
      .def_ro("step", &Moment::step)
      .def_ro("steps", &Moment::steps)
      .def_ro("picture", &Moment::picture);
  nb::class_<Preview>(module, "Preview")
      .def_ro("gain", &Preview::gain)
      .def_ro("plain_gain", &Preview::plain_gain)
      .def_ro("actions", &Preview::actions)
      .def_ro("visits", &Preview::visits);
  nb::class_<Proposal>(module, "Proposal")
      .def_ro("episode", &Proposal::episode)
      .def_ro("observation", &Proposal::observation)
      .def_ro("gain", &Proposal::gain)
      .def_ro("actions", &Proposal::actions)
      .def_ro("moments", &Proposal::moments)
      .def_ro("rules", &Proposal::rules)
      .def_ro("repeated", &Proposal::repeated)
      .def_ro("measured", &Proposal::measured)
      .def_ro("gain_error", &Proposal::gain_error)
      .def(
          "finish", [](const Proposal& own) { own.finish ? own.finish() : void(); },
          "Says that all later proposals would be declined too.")
      .def_prop_ro("suggestions", &suggestions)
      .def_prop_ro("examples", &examples)
      .def_prop_ro("ranking", &ranking)
      .def(
          "named",
          [](const Proposal& own, const refine::State& state) { return named(state, own); },
          "state"_a)
      .def(
          "statements",
          [](const Proposal& own, const std::string& text) {
            const Question question = question_of(own, text);
            return std::array{question.text(own.features, false), question.text(own.features)};
          },
          "question"_a, "What its no says, and what its yes does.")
      .def(
          "preview",
          [](const Proposal& own, const std::string& text) {
            return own.preview(question_of(own, text));
          },
          "question"_a);
}

using Observe = nb::typed<nb::callable, void(std::size_t, double)>;

refine::Observer observer_of(const Observe& observe) {
  return [&](std::span<const double> returns) {
    call_back([&] { observe(returns.size(), returns.back()); });
  };
}

Result run_refine(const Task& task, const Overrides& overrides, const Policy* teacher,
                  const std::optional<Ask>& ask, const Observe& observe) {
  const nb::gil_scoped_release released;
  const auto designer = [&](const Proposal& proposal) {
    return ask ? answer_of(*ask, proposal) : refine::simulated_designer(proposal);
  };
  if (teacher == nullptr) return refine::run(task, overrides, designer, observer_of(observe));
  return refine::run(task, study::teacher_of(*teacher), overrides, designer, observer_of(observe));
}

std::pair<std::vector<double>, double> play_rules(const Result& result, const Task& task,
                                                  const Overrides& changes, std::size_t episodes,
                                                  std::uint64_t seed, const Observe& observe) {
  const nb::gil_scoped_release released;
  refine::Played played = refine::play(result, task, changes, episodes, seed, observer_of(observe));
  return {std::move(played.returns), played.mean_length};
}

}  // namespace

void bind_refine(nb::module_& module) {
  bind_proposal(module);
  nb::class_<Result>(module, "Refinement")
      .def_static("load", &Result::load, "path"_a)
      .def_static("from_json", &Result::from_json, "text"_a, "source"_a)
      .def("to_json", &Result::to_json)
      .def(
          "act",
          [](const Result& result, const std::vector<double>& values, std::uint64_t seed,
             double reward) {
            Random random(seed);
            return result.act(values, random, reward);
          },
          "values"_a, "seed"_a, "reward"_a)
      .def("start_episode", &Result::start_episode)
      .def("rule_json", [](const Result& result) { return result.rule().to_json(); })
      .def("play", &play_rules, "task"_a, "changes"_a, "episodes"_a, "seed"_a, "observer"_a,
           "The returns, and the mean length.");
  module.def("refine_settings", &refine::declared_settings, "task"_a);
  module.def("configure_refine", &refine::configure, "task"_a, "overrides"_a);
  module.def("refine", &run_refine, "task"_a, "overrides"_a, "teacher"_a.none(),
             "designer"_a.none(), "observer"_a);
}

}  // namespace peephole::python
