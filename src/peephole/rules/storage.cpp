// A rule as JSON.
#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "peephole/core/error.h"
#include "peephole/rules/rule.h"

namespace peephole::rules {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kKind = "Peephole rule";
constexpr int kMaxNesting = 8;
/// The key that holds what a value is compared with, for each Condition::Kind.
constexpr std::array kTests{"at_most", "at_most_time", "one_of"};

Json json_of(const Term& term) {
  Json json{{"column", term.piece.variable}};
  if (term.piece.kind != Piece::Kind::kCell) json["piece"] = piece_name(term.piece.kind);
  if (term.piece.lag > 0) json["lag"] = term.piece.lag;
  if (term.late) json["late"] = true;
  if (const auto* number = std::get_if<double>(&term.usual)) json["usual"] = *number;
  if (const auto* name = std::get_if<std::string>(&term.usual)) json["usual"] = *name;
  if (term.negated) json["negated"] = true;
  return json;
}

Json json_of(const Node& node) {
  if (!node.condition) return {{"action", node.action}};
  const Condition& condition = *node.condition;
  Json json{{"terms", Json::array()}};
  for (const Term& term : condition.terms) json["terms"].push_back(json_of(term));
  const bool named = condition.kind == Condition::Kind::kName;
  json[kTests.at(static_cast<std::size_t>(condition.kind))] =
      named ? Json(condition.names) : Json(condition.threshold);
  if (named) json["other_names"] = condition.other_names;
  json["if_missing"] = condition.if_missing;
  json["yes"] = node.yes;
  json["no"] = node.no;
  return json;
}

/// A key that is not understood could change what the rule means.
void allow_keys(const Json& json, std::initializer_list<std::string_view> keys) {
  if (!json.is_object()) fail("an object is needed in place of this {}", json.type_name());
  for (const auto& entry : json.items()) {
    if (std::ranges::count(keys, entry.key()) == 0)
      fail("\"{:.60}\" is none of the keys {}", entry.key(), fmt::join(keys, ", "));
  }
}

std::size_t count_at(const Json& json, const char* key) {
  if (!json.at(key).is_number_unsigned()) fail("\"{}\" must be a whole number from 0", key);
  return json.at(key).get<std::size_t>();
}

const Json& list_at(const Json& json, const char* key) {
  if (!json.at(key).is_array()) fail("\"{}\" must be a list", key);
  return json.at(key);
}

Term term_from(const Json& json) {
  allow_keys(json, {"column", "piece", "lag", "late", "usual", "negated"});
  Term term{.piece = {.variable = json.at("column").get<std::string>()},
            .late = json.value("late", false),
            .negated = json.value("negated", false)};
  const std::string name = json.value("piece", "cell");
  while (piece_name(term.piece.kind) != name) {
    if (term.piece.kind == Piece::Kind::kSum) fail("\"{:.60}\" is no piece of the past", name);
    term.piece.kind = static_cast<Piece::Kind>(static_cast<int>(term.piece.kind) + 1);
  }
  if (json.contains("lag")) term.piece.lag = count_at(json, "lag");
  const Json usual = json.value("usual", Json());
  if (usual.is_number()) term.usual = usual.get<double>();
  if (!usual.is_number() && !usual.is_null()) term.usual = usual.get<std::string>();
  return term;
}

Node node_from(const Json& json) {
  if (json.contains("action")) {
    allow_keys(json, {"action"});
    return {.action = json.at("action").get<std::string>()};
  }
  allow_keys(json,
             {"terms", kTests[0], kTests[1], kTests[2], "other_names", "if_missing", "yes", "no"});
  const auto given = [&](const char* key) { return json.contains(key); };
  if (std::ranges::count_if(kTests, given) != 1)
    fail("it needs an action, or one of {}", fmt::join(kTests, ", "));
  const auto* const test = std::ranges::find_if(kTests, given);
  Condition condition{.kind = static_cast<Condition::Kind>(test - kTests.begin()),
                      .if_missing = json.value("if_missing", false)};
  for (const Json& term : list_at(json, "terms")) condition.terms.push_back(term_from(term));
  if (condition.kind == Condition::Kind::kName) {
    json.at(*test).get_to(condition.names);
    condition.other_names = json.value("other_names", condition.other_names);
  } else {
    json.at(*test).get_to(condition.threshold);
  }
  return {std::move(condition), count_at(json, "yes"), count_at(json, "no")};
}

/// Without the library's own prefix.
std::string_view cause_of(const Json::exception& error) {
  const std::string_view text = error.what();
  return text.substr(text.find("] ") + 2, 200);
}

Rule rule_from(const Json& json) {
  if (!json.is_object() || json.value("kind", Json()) != kKind)
    fail("it is no rule, which `--rules` of `peephole audit` or `refine` writes");
  if (const std::size_t format = count_at(json, "format"); format != Rule::kFormat)
    fail("it has format {}, and this release reads format {}", format, Rule::kFormat);
  allow_keys(json, {"kind", "format", "nodes", "order", "missing"});
  Rule rule;
  rule.missing = json.value("missing", rule.missing);
  if (json.contains("order")) {
    const Json& order = json.at("order");
    allow_keys(order, {"unit", "episode", "time", "terminal"});
    rule.order = {order.value("unit", ""), order.value("episode", rule.order.episode),
                  order.value("time", ""), order.value("terminal", "")};
  }
  for (const Json& node : list_at(json, "nodes")) {
    try {
      rule.nodes.push_back(node_from(node));
    } catch (const Error& error) {
      fail("node {}: {}", rule.nodes.size(), error.what());
    } catch (const Json::exception& error) {
      fail("node {}: {}", rule.nodes.size(), cause_of(error));
    }
  }
  rule.validate();
  return rule;
}

}  // namespace

std::string Rule::to_json() const {
  Json json{{"kind", kKind}, {"format", kFormat}, {"nodes", Json::array()}};
  for (const Node& node : nodes) json["nodes"].push_back(json_of(node));
  if (order != EpisodeColumns()) {
    json["order"] = {{"unit", order.unit},
                     {"episode", order.episode},
                     {"time", order.time},
                     {"terminal", order.terminal}};
  }
  if (!missing.empty()) json["missing"] = missing;
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

Rule Rule::from_json(std::string_view text) {
  if (text.size() > kMaxBytes) fail("it is past the limit of {} MB for a rule", kMaxBytes >> 20U);
  // An object keeps its keys in a list, so a great many would be slow to read.
  std::size_t keys = 0;
  const auto within_limits = [&](int depth, Json::parse_event_t event, const Json& /*parsed*/) {
    if (depth > kMaxNesting) fail("it is nested more deeply than any rule");
    if (event == Json::parse_event_t::key && ++keys > kMaxNodes * 16)
      fail("it has more keys than a rule of the limit of {} nodes", kMaxNodes);
    return true;
  };
  try {
    return rule_from(Json::parse(text, within_limits));
  } catch (const Json::exception& error) {
    fail("it is no rule: {}", cause_of(error));
  }
}

}  // namespace peephole::rules
