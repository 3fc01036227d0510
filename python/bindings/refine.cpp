#include "peephole/refine/refine.h"

#include <nanobind/stl/map.h>

#include "bindings.h"
#include "errors.h"
#include "peephole/refine/config.h"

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

auto examples(const Proposal& proposal) {
  std::vector<std::pair<std::map<std::string, std::string>, std::array<double, 2>>> list;
  for (const auto& [state, visits] : proposal.examples) {
    list.push_back({{}, visits});
    for (std::size_t feature = 0; feature < state.size(); ++feature) {
      list.back().first[proposal.features[feature].name] =
          proposal.features[feature].text(state[feature]);
    }
  }
  return list;
}

std::optional<Question> answer_of(const Ask& ask, const Proposal& proposal) {
  const auto text =
      call_back([&] { return nb::cast<std::optional<std::string>>(ask(Proposal(proposal))); });
  if (!text) return std::nullopt;
  // A set of whole states can be accepted, but has no spelling that could be parsed.
  for (const Question& question : proposal.suggestions) {
    if (question.text(proposal.features) == *text) return question;
  }
  return Question::parse(*text, proposal.features);
}

Result run_refine(const Task& task, const Overrides& overrides, const std::optional<Ask>& ask,
                  const nb::typed<nb::callable, void(std::size_t, double)>& observer) {
  const nb::gil_scoped_release released;
  return refine::run(
      task, overrides,
      [&](const Proposal& proposal) {
        return ask ? answer_of(*ask, proposal) : refine::simulated_designer(proposal);
      },
      [&](std::span<const double> returns) {
        call_back([&] { observer(returns.size(), returns.back()); });
      });
}

}  // namespace

void bind_refine(nb::module_& module) {
  nb::class_<Proposal>(module, "Proposal")
      .def_ro("episode", &Proposal::episode)
      .def_ro("observation", &Proposal::observation)
      .def_ro("gain", &Proposal::gain)
      .def_ro("actions", &Proposal::actions)
      .def_prop_ro("suggestions", &suggestions)
      .def_prop_ro("examples", &examples);
  nb::class_<Result>(module, "Refinement")
      .def_static("load", &Result::load, "path"_a)
      .def("to_json", &Result::to_json)
      .def(
          "act",
          [](const Result& result, const std::vector<double>& values, std::uint64_t seed) {
            Random random(seed);
            return result.act(values, random);
          },
          "values"_a, "seed"_a);
  module.def("refine_settings", &refine::declared_settings, "task"_a);
  module.def("configure_refine", &refine::configure, "task"_a, "overrides"_a);
  module.def("refine", &run_refine, "task"_a, "overrides"_a, "designer"_a.none(), "observer"_a);
}

}  // namespace peephole::python
