#include "bindings.h"
#include "peephole/rules/apply.h"

namespace peephole::python {

void bind_rules(nb::module_& module) {
  using namespace nb::literals;
  using rules::Rule;
  nb::class_<Rule>(module, "Rule")
      .def_ro_static("MAX_BYTES", &Rule::kMaxBytes)
      .def_static("from_json", &Rule::from_json, "text"_a)
      .def("to_json", &Rule::to_json)
      .def("text", &Rule::text)
      .def("sql", &Rule::sql)
      .def_ro("missing", &Rule::missing)
      .def_prop_ro(
          "columns",
          [](const Rule& rule) {
            std::map<std::string, std::string> uses;
            std::vector<std::string> numbers;
            for (const rules::Node& node : rule.nodes) {
              if (!node.condition) continue;
              for (const rules::Term& term : node.condition->terms) {
                const bool named = term.piece.kind == Piece::Kind::kSince
                                       ? std::holds_alternative<std::string>(term.usual)
                                       : !node.condition->names.empty();
                std::string& use = uses[term.piece.variable];
                if (use != "name") use = named ? "name" : "value";
                if (!named && term.piece.kind != Piece::Kind::kSince)
                  numbers.push_back(term.piece.variable);
              }
            }
            // A number can also be read as a name, but not the other way round.
            for (const std::string& column : numbers) uses[column] = "value";
            return uses;
          },
          "Each column that a condition reads, and whether as a `name` or any `value`.")
      .def_prop_ro(
          "order",
          [](const Rule& rule) {
            const EpisodeColumns order = rule.reads_the_past() ? rule.order : EpisodeColumns();
            return std::tuple(order.unit, order.episode, order.time, order.terminal);
          },
          "The columns of the unit, the episode, the time and the terminal flag, if it needs them.")
      .def(
          "apply",
          [](const Rule& rule, const DataFrame& frame) {
            std::vector<std::string> warnings;
            Series recommended = without_gil([&] { return rules::apply(rule, frame, warnings); });
            return std::pair(std::move(recommended), std::move(warnings));
          },
          "frame"_a, "The recommended actions, and warnings.");
}

}  // namespace peephole::python
