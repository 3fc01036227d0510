#include "peephole/audit/audit.h"

#include "bindings.h"
#include "errors.h"
#include "peephole/audit/review.h"
#include "peephole/core/memory.h"

namespace peephole::python {
namespace {

using namespace nb::literals;
using audit::Column;
using audit::Options;
using audit::Records;

nb::dict dict_of(const audit::Rule::Side& side);
nb::dict dict_of(const audit::Rule& rule);
nb::dict dict_of(const audit::ExampleRow& row);
nb::dict dict_of(const audit::Finding& own);

template <typename Items>
nb::list list_of(const Items& items) {
  nb::list list;
  for (const auto& item : items) list.append(dict_of(item));
  return list;
}

template <typename... Fields>
nb::dict fields(Fields&&... given) {
  return nb::cast<nb::dict>(
      nb::handle(reinterpret_cast<PyObject*>(&PyDict_Type))(std::forward<Fields>(given)...));
}

nb::dict dict_of(const audit::Rule::Side& side) {
  return fields("condition"_a = side.condition, "action"_a = side.action, "share"_a = side.share,
                "lead"_a = side.lead);
}

nb::dict dict_of(const audit::Rule& rule) {
  return fields("observation"_a = rule.observation, "unsplit_action"_a = rule.unsplit_action,
                "sides"_a = list_of(rule.sides));
}

nb::dict dict_of(const audit::ExampleRow& row) {
  return fields("place"_a = row.place, "side"_a = row.side, "value"_a = row.value,
                "steps"_a = row.steps);
}

nb::dict dict_of(const audit::Finding& own) {
  return fields("feature"_a = own.feature, "kind"_a = own.kind, "gain"_a = own.gain,
                "interval"_a = own.interval, "significant"_a = own.significant, "leak"_a = own.leak,
                "p"_a = own.p, "immediate"_a = own.immediate, "long_run_gain"_a = own.long_run_gain,
                "projected_gain"_a = own.projected_gain, "share_changed"_a = own.share_changed,
                "rules"_a = list_of(own.rules), "examples"_a = list_of(own.examples),
                "sources"_a = own.sources);
}

nb::dict dict_of(const audit::Result& own) {
  const nb::dict log = fields(
      "rows"_a = own.rows, "decisions"_a = own.decisions, "unavailable"_a = own.unavailable,
      "incomplete"_a = own.incomplete, "duplicates"_a = own.duplicates, "episodes"_a = own.episodes,
      "units"_a = own.units, "observations"_a = own.observations, "actions"_a = own.actions,
      "mean_reward"_a = own.mean_reward, "reward_deviation"_a = own.reward_deviation,
      "propensities_estimated"_a = own.propensities_estimated);
  return fields("verdict"_a = own.verdict, "sentence"_a = own.sentence,
                "findings"_a = list_of(own.findings), "leaks"_a = list_of(own.leaks),
                "warnings"_a = own.warnings, "bound"_a = own.bound,
                "long_run_bound"_a = own.long_run_bound, "discount"_a = own.discount,
                "min_gain"_a = own.min_gain, "more_units"_a = own.more_units,
                "shuffled_findings"_a = own.shuffled_findings,
                "shuffled_gain"_a = own.shuffled_gain, "log"_a = log, "notes"_a = own.notes);
}

void check_interrupt() {
  call_back([] {});
}

nb::dict run_audit(const Records& records, const Options& options) {
  return dict_of(without_gil([&] { return audit::run(records, options, check_interrupt); }));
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
      .def_prop_ro("finding", [](const OwnColumn& own) { return dict_of(own.finding); })
      .def_prop_ro("sensor", [](const OwnColumn& own) { return own.sensor.name; })
      .def_ro("level", &OwnColumn::level)
      .def_ro("units", &OwnColumn::units);
  nb::class_<Review>(module, "Review")
      .def(
          "__init__",
          [](Review* self, Records& records, const Options& options) {
            new (self) Review(std::move(records), options, check_interrupt);
          },
          "records"_a, "options"_a, "It empties `records`.", released)
      .def_prop_ro("result", [](const Review& own) { return dict_of(own.result()); })
      .def_prop_ro("observation", &Review::observation)
      .def_prop_ro("mark", [](const Review& own) { return own.worksheet().mark(); })
      .def_prop_ro("sheet_rows", [](const Review& own) { return own.worksheet().rows(); })
      .def_prop_ro("test_rows", [](const Review& own) { return own.worksheet().held_out().size(); })
      .def("choices", &Review::choices, "finding"_a, released)
      .def(
          "value",
          [](const Review& own, const Choice& choice) {
            return dict_of(without_gil([&] { return own.value(choice); }));
          },
          "choice"_a)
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

void add_column(Records& records, std::string name,
                const nb::ndarray<const double, nb::ndim<1>, nb::c_contig>& values,
                std::optional<std::vector<std::string>> labels, bool dates) {
  require_memory(2.0 * static_cast<double>(values.nbytes()), "the log",
                 "Name fewer columns with --candidates.");
  const Column::Kind plain = dates ? Column::Kind::kDate : Column::Kind::kNumber;
  const Column::Kind kind = labels ? Column::Kind::kText : plain;
  records.columns.push_back({std::move(name),
                             kind,
                             {values.data(), values.data() + values.size()},
                             std::move(labels).value_or(std::vector<std::string>())});
}

}  // namespace

void bind_audit(nb::module_& module) {
  nb::class_<Records>(module, "Records")
      .def(nb::init<>())
      .def("add_column", &add_column, "name"_a, "values"_a, "labels"_a = nb::none(),
           "dates"_a = false)
      .def(
          "add_source",
          [](Records& records, std::string name, std::size_t rows, std::size_t first_number) {
            records.sources.push_back({std::move(name), rows, first_number});
          },
          "name"_a, "rows"_a, "first_number"_a)
      .def("place", &Records::place, "row"_a);
  using Names = std::vector<std::string>;
  using Number = std::optional<double>;
  nb::class_<Options>(module, "AuditOptions")
      .def(nb::init<std::string, std::string, Names, Names, std::string, std::string, std::string,
                    Number, std::optional<bool>, std::string, std::string, std::optional<Names>,
                    Number, Number, std::uint64_t, std::size_t>(),
           "action"_a, "reward"_a, "observation"_a, "episode"_a, "unit"_a, "time"_a, "propensity"_a,
           "constant_propensity"_a.none(), "propensity_of_second"_a.none(), "available"_a,
           "terminal"_a, "candidates"_a.none(), "discount"_a.none(), "min_gain"_a.none(), "seed"_a,
           "threads"_a);
  module.def("audit", &run_audit, "records"_a, "options"_a);
  bind_review(module);
}

}  // namespace peephole::python
