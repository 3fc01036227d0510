#include "peephole/audit/result.h"

#include <cmath>
#include <nlohmann/json.hpp>

namespace peephole::audit {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const std::optional<double>& number) { return number ? Json(*number) : Json(); }

Json json_of(const Rule& rule) {
  Json sides = Json::array();
  for (const Rule::Side& side : rule.sides) {
    sides.push_back({{"condition", side.condition},
                     {"action", side.action},
                     {"share", side.share},
                     {"lead", side.lead}});
  }
  return {
      {"observation", rule.observation}, {"unsplit_action", rule.unsplit_action}, {"sides", sides}};
}

Json json_of(const ExampleRow& row) {
  return {{"place", row.place}, {"side", row.side}, {"value", row.value}, {"steps", row.steps}};
}

Json json_of(const Piece& piece) {
  return {{"variable", piece.variable},
          {"piece", piece_name(piece.kind)},
          {"lag", piece.lag},
          {"text", piece.text()}};
}

Json json_of(const Effect& effect) {
  return {{"action", effect.action},
          {"taken", effect.taken},
          {"mean_reward", effect.mean_reward},
          {"interval", effect.interval},
          {"cost", effect.cost},
          {"lead", effect.lead},
          {"lead_interval", effect.lead_interval}};
}

Json json_of(const Recommendation::Line& line) {
  return {{"conditions", line.conditions}, {"action", line.action}, {"share", line.share}};
}

Json json_of(const Reading& reading) {
  return {{"flags", reading.flags},
          {"after", reading.after},
          {"verdict", reading.verdict},
          {"sentence", reading.sentence},
          {"rule", reading.rule}};
}

Json json_of(const Finding& finding);

template <typename Item>
Json json_of(const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(json_of(item));
  return list;
}

Json json_of(const Finding& finding) {
  return {{"feature", finding.feature},
          {"kind", finding.kind},
          {"gain", finding.gain},
          {"interval", finding.interval},
          {"significant", finding.significant},
          {"leak", finding.leak},
          {"p", finding.p},
          {"immediate", finding.immediate},
          {"long_run_gain", json_of(finding.long_run_gain)},
          {"projected_gain", finding.projected_gain},
          {"share_changed", finding.share_changed},
          {"rules", json_of(finding.rules)},
          {"examples", json_of(finding.examples)},
          {"sources", finding.sources},
          {"pieces", json_of(finding.pieces)}};
}

Json json_of(const std::optional<Recommendation>& policy) {
  if (!policy) return {};
  return {{"rules", json_of(policy->rules)},
          {"gain", policy->gain},
          {"interval", policy->interval},
          {"gain_over_log", policy->gain_over_log},
          {"interval_over_log", policy->interval_over_log},
          {"immediate", policy->immediate},
          {"text", policy->rule.text()},
          {"baseline", policy->baseline.text()},
          {"sql", policy->rule.sql()},
          {"rule", Json::parse(policy->rule.to_json())}};
}

/// As Json::dump, which has no way to write a number that is not finite.
std::string json_text(const Json& json, NonFinite non_finite) {
  if (json.is_structured()) {
    std::string text;
    for (const auto& entry : json.items()) {
      if (!text.empty()) text += ',';
      if (json.is_object()) text += Json(entry.key()).dump() + ':';
      text += json_text(entry.value(), non_finite);
    }
    return json.is_object() ? '{' + text + '}' : '[' + text + ']';
  }
  if (json.is_number_float() && non_finite == NonFinite::kLiteral) {
    const auto number = json.get<double>();
    if (std::isnan(number)) return "NaN";
    if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  }
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::string Finding::to_json(NonFinite non_finite) const {
  return json_text(json_of(*this), non_finite);
}

std::string Result::to_json(NonFinite non_finite) const {
  const Json log{{"rows", rows},
                 {"decisions", decisions},
                 {"unavailable", unavailable},
                 {"incomplete", incomplete},
                 {"duplicates", duplicates},
                 {"episodes", episodes},
                 {"units", units},
                 {"observations", observations},
                 {"actions", actions},
                 {"mean_reward", mean_reward},
                 {"reward_deviation", reward_deviation},
                 {"propensities_estimated", propensities_estimated},
                 {"randomized", randomized},
                 {"valued", valued}};
  const Json json{{"verdict", verdict},
                  {"sentence", sentence},
                  {"findings", json_of(findings)},
                  {"leaks", json_of(leaks)},
                  {"warnings", warnings},
                  {"bound", bound},
                  {"long_run_bound", json_of(long_run_bound)},
                  {"discount", json_of(discount)},
                  {"min_gain", min_gain},
                  {"more_units", more_units},
                  {"shuffled_findings", shuffled_findings},
                  {"shuffled_gain", shuffled_gain},
                  {"log", log},
                  {"notes", notes},
                  {"effects", json_of(effects)},
                  {"policy", json_of(policy)},
                  {"unproven_policy", json_of(unproven_policy)},
                  {"answers", json_of(answers)}};
  return json_text(json, non_finite);
}

}  // namespace peephole::audit
