#include "peephole/audit/audit.h"

#include "bindings.h"
#include "errors.h"
#include "peephole/audit/candidates/candidates.h"
#include "peephole/audit/further_rows.h"
#include "peephole/audit/review/review.h"
#include "peephole/audit/settings.h"

namespace peephole::python {
namespace {

using namespace nb::literals;
using audit::Options;

constexpr audit::NonFinite kForPython = audit::NonFinite::kLiteral;

void check_interrupt() {
  call_back([] {});
}

void bind_result(nb::module_& module) {
  using audit::Result;
  const nb::call_guard<nb::gil_scoped_release> released;
  nb::class_<Result>(module, "AuditResult")
      .def_prop_ro("json", [](const Result& own) { return own.to_json(kForPython); })
      .def_prop_ro("further_columns", &audit::further_columns)
      .def(
          "add_further_rows",
          [](Result& own, DataFrame& frame, const Options& options) {
            audit::add_further_rows(std::move(frame), options, own, check_interrupt);
          },
          "frame"_a, "options"_a, "It empties `frame`.", released);
  module.def(
      "audit",
      [](const DataFrame& frame, const Options& options) {
        return without_gil([&] { return audit::run_on(frame, options, check_interrupt); });
      },
      "frame"_a, "options"_a);
}

void bind_review(nb::module_& module) {
  using audit::Choice;
  using audit::OwnColumn;
  using audit::Review;
  const nb::call_guard<nb::gil_scoped_release> released;
  nb::class_<Choice>(module, "Choice")
      .def(nb::init<std::string, std::string>(), "feature"_a, "condition"_a)
      .def_ro("feature", &Choice::feature)
      .def_ro("condition", &Choice::condition)
      .def_ro("agreement", &Choice::agreement);
  nb::class_<OwnColumn>(module, "OwnColumn")
      .def_prop_ro("finding_json",
                   [](const OwnColumn& own) { return own.finding.to_json(kForPython); })
      .def_prop_ro("sensor", [](const OwnColumn& own) { return own.sensor.name; })
      .def_ro("level", &OwnColumn::level)
      .def_ro("units", &OwnColumn::units);
  nb::class_<Review>(module, "Review")
      .def(
          "__init__",
          [](Review* self, DataFrame& frame, const Options& options) {
            new (self) Review(std::move(frame), options, check_interrupt);
          },
          "frame"_a, "options"_a, "It empties `frame`.", released)
      .def_prop_ro("result_json",
                   [](const Review& own) { return own.result().to_json(kForPython); })
      .def_prop_ro("observation", &Review::observation)
      .def_prop_ro("mark", [](const Review& own) { return own.worksheet().mark(); })
      .def_prop_ro("sheet_rows", [](const Review& own) { return own.worksheet().rows(); })
      .def_prop_ro("test_rows", [](const Review& own) { return own.worksheet().held_out().size(); })
      .def("choices", &Review::choices, "finding"_a, released)
      .def(
          "value_json",
          [](const Review& own, const Choice& choice) {
            return own.value(choice).to_json(kForPython);
          },
          "choice"_a, released)
      .def("accept", nb::overload_cast<const Choice&>(&Review::accept), "choice"_a, released)
      .def("accept", nb::overload_cast<const OwnColumn&>(&Review::accept), "own"_a, released)
      .def("undo", &Review::undo, released)
      .def("download", &Review::download, "decimal"_a, released)
      .def("mark_of", &Review::mark, "upload"_a, "name"_a, released)
      .def("test", &Review::test, "upload"_a, "name"_a, "number"_a, released);
  module.def("inert", &audit::inert, "text"_a);
  module.attr("ROW_COLUMN") = audit::Worksheet::kRowColumn;
  module.attr("USE_COLUMN") = audit::Worksheet::kUseColumn;
}

}  // namespace

void bind_audit(nb::module_& module) {
  nb::class_<Options>(module, "AuditOptions")
      .def(nb::init<>())
      .def_rw("action", &Options::action)
      .def_rw("reward", &Options::reward)
      .def_rw("observation", &Options::observation)
      .def_rw("episode", &Options::episode)
      .def_rw("unit", &Options::unit)
      .def_rw("time", &Options::time)
      .def_rw("propensity", &Options::propensity)
      .def_rw("constant_propensity", &Options::constant_propensity)
      .def_rw("available", &Options::available)
      .def_rw("terminal", &Options::terminal)
      .def_rw("candidates", &Options::candidates)
      .def_rw("costs", &Options::costs)
      .def_rw("after", &Options::after)
      .def_rw("settings", &Options::settings);
  module.def("audit_settings", &audit::declared_settings);
  module.def("configure_audit", &audit::configure, "overrides"_a);
  module.def(
      "require_few_candidates",
      [](const std::vector<std::string>& columns, const Options& options) {
        static_cast<void>(audit::candidate_names(columns, options));
      },
      "columns"_a, "options"_a);
  bind_result(module);
  bind_review(module);
}

}  // namespace peephole::python
