#include "bindings.h"
#include "errors.h"
#include "peephole/study/ablation.h"
#include "peephole/study/comparison.h"
#include "peephole/study/decoding.h"
#include "peephole/study/episode_trace.h"

namespace peephole::python {
namespace {

using namespace nb::literals;
using Reals = std::vector<double>;

/// `function` takes a Subject first, and Python gives its three parts.
template <auto function, typename... Rest>
auto on_subject(const Policy& policy, const Task& task, const Settings& settings,
                const Rest&... rest) {
  const nb::gil_scoped_release released;
  return function({policy, task, settings, [] { call_back([] {}); }}, rest...);
}

void bind_comparison(nb::module_& module) {
  using study::Band;
  using study::Curve;
  using study::Estimate;
  nb::class_<Curve>(module, "Curve").def(nb::init<Reals, Reals>(), "x"_a, "y"_a);
  nb::class_<Band>(module, "Band")
      .def_ro("x", &Band::x)
      .def_ro("mean", &Band::mean)
      .def_ro("low", &Band::low)
      .def_ro("high", &Band::high);
  nb::class_<Estimate>(module, "Estimate")
      .def_ro("mean", &Estimate::mean)
      .def_ro("interval", &Estimate::interval);
  module.def(
      "band_of", [](const std::vector<Curve>& curves) { return study::band_of(curves); },
      "curves"_a);
  module.def(
      "clearly_above",
      [](const Reals& first, const Reals& second, std::size_t kinds) {
        return study::clearly_above(first, second, kinds);
      },
      "first"_a, "second"_a, "kinds"_a);
  module.def("late_mean", &study::late_mean, "curve"_a);
  module.def(
      "bootstrap_mean", [](const Reals& values) { return study::bootstrap_mean(values); },
      "values"_a);
  module.def(
      "bootstrap_difference",
      [](const Reals& first, const Reals& second) {
        return study::bootstrap_difference(first, second);
      },
      "first"_a, "second"_a);
}

void bind_explanation(nb::module_& module) {
  using study::Ablation;
  using study::Decoding;
  using study::Loss;
  using study::TraceStep;
  nb::class_<TraceStep>(module, "TraceStep")
      .def_ro("scene", &TraceStep::scene)
      .def_ro("frame", &TraceStep::frame)
      .def_ro("heads", &TraceStep::heads)
      .def_ro("peaks", &TraceStep::peaks)
      .def_ro("action", &TraceStep::action)
      .def_ro("value", &TraceStep::value)
      .def_ro("earned", &TraceStep::earned);
  nb::class_<Loss>(module, "Loss")
      .def_ro("name", &Loss::name)
      .def_ro("inputs", &Loss::inputs)
      .def_ro("loss", &Loss::loss)
      .def_ro("interval", &Loss::interval)
      .def_prop_ro("matters", &Loss::matters);
  nb::class_<Ablation>(module, "Ablation")
      .def_ro("mean_return", &Ablation::mean_return)
      .def_ro("everything", &Ablation::everything)
      .def_ro("each", &Ablation::each)
      .def_ro("pieces", &Ablation::pieces);
  nb::class_<Decoding::Sample>(module, "DecodedSample")
      .def_ro("truth", &Decoding::Sample::truth)
      .def_ro("with_memory", &Decoding::Sample::with_memory)
      .def_ro("without_memory", &Decoding::Sample::without_memory);
  nb::class_<Decoding>(module, "Decoding")
      .def_ro("training_steps", &Decoding::training_steps)
      .def_ro("held_out_episodes", &Decoding::held_out_episodes)
      .def_ro("with_memory", &Decoding::with_memory)
      .def_ro("without_memory", &Decoding::without_memory)
      .def_ro("interval", &Decoding::interval)
      .def_ro("samples", &Decoding::samples)
      .def_prop_ro("memory_wins", &Decoding::memory_wins);
  module.def("trace_episode", &on_subject<study::trace_episode, std::size_t>, "policy"_a, "task"_a,
             "settings"_a, "max_steps"_a);
  module.def(
      "ablate_each",
      [](const Policy& policy, const Task& task, const Settings& settings,
         const nb::typed<nb::callable, void(std::size_t, std::size_t)>& on_measured) {
        return on_subject<study::ablate_each>(
            policy, task, settings, study::Counter([&](std::size_t done, std::size_t total) {
              call_back([&] { on_measured(done, total); });
            }));
      },
      "policy"_a, "task"_a, "settings"_a, "on_measured"_a);
  module.def("decode", &on_subject<study::decode, std::size_t>, "policy"_a, "task"_a, "settings"_a,
             "steps"_a);
}

}  // namespace

void bind_study(nb::module_& module) {
  bind_comparison(module);
  bind_explanation(module);
}

}  // namespace peephole::python
