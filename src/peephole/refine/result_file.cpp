#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "peephole/core/error.h"
#include "peephole/core/files.h"
#include "peephole/refine/result.h"

namespace peephole::refine {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kKind = "Peephole refinement";
/// A `levels` search writes format 1, which has no tree.
constexpr int kFormat = 2;
constexpr std::array<std::string_view, 3> kFeatureKinds{"real", "whole", "named"};

void require(bool sound, std::string_view what) {
  if (!sound) fail("{}", what);
}

Json written(const Feature& feature) {
  Json json{{"name", feature.name},
            {"kind", kFeatureKinds[static_cast<std::size_t>(feature.kind)]}};
  if (feature.kind == Feature::Kind::kReal) {
    json["edges"] = feature.edges;
  } else {
    json["first"] = feature.first;
    json["labels"] = feature.labels;
  }
  return json;
}

Feature read_feature(const Json& json) {
  const auto* const kind = std::ranges::find(kFeatureKinds, json.at("kind").get<std::string>());
  require(kind != kFeatureKinds.end(), "a feature is of an unknown kind");
  Feature feature{json.at("name"), static_cast<Feature::Kind>(kind - kFeatureKinds.begin())};
  if (feature.kind == Feature::Kind::kReal) {
    json.at("edges").get_to(feature.edges);
  } else {
    json.at("first").get_to(feature.first);
    json.at("labels").get_to(feature.labels);
  }
  require(feature.levels() > 0 && std::ranges::is_sorted(feature.edges),
          "a feature's levels are missing or out of order");
  return feature;
}

Json written(const Condition& condition) {
  const Question& question = condition.question;
  Json json{{"features", question.features}};
  if (question.is_cut()) {
    json["above"] = question.level;
  } else {
    json["among"] = question.members;
  }
  json["answer"] = condition.answer;
  return json;
}

Condition read_condition(const Json& json, std::span<const Feature> known) {
  const auto features = json.at("features").get<std::vector<std::size_t>>();
  require(!features.empty() && std::ranges::max(features) < known.size(),
          "a rule asks for a feature that is not listed");
  if (json.contains("above")) {
    const auto level = json.at("above").get<std::size_t>();
    require(level < known[features[0]].levels() - 1, "a cut lies outside its feature");
    return {Question::above(features[0], static_cast<std::uint32_t>(level)), json.at("answer")};
  }
  const auto members = json.at("among").get<std::vector<State>>();
  const auto fits = [&](const State& member) {
    return std::ranges::equal(member, features, [&](std::size_t level, std::size_t feature) {
      return level < known[feature].levels();
    });
  };
  require(!members.empty() && std::ranges::all_of(members, fits),
          "a rule asks for a level that its feature lacks");
  return {Question::among(features, members), json.at("answer")};
}

Rule read_rule(const Json& json, const Result& result) {
  Rule rule{.visits = json.at("visits")};
  json.at("chances").get_to(rule.chances);
  json.at("states").get_to(rule.states);
  require(rule.chances.size() == result.actions.size() && std::ranges::min(rule.chances) >= 0 &&
              std::abs(std::reduce(rule.chances.begin(), rule.chances.end()) - 1) < 1e-6,
          "a rule needs a probability for each action, and they must sum to 1");
  for (const Json& condition : json.at("conditions")) {
    rule.observation.conditions.push_back(read_condition(condition, result.features));
  }
  for (const State& state : rule.states) {
    require(std::ranges::equal(state, result.features, std::less(), {}, &Feature::levels),
            "a state does not fit the features");
  }
  return rule;
}

Json written(const std::vector<Split>& splits) {
  Json list = Json::array();
  for (const Split& split : splits) {
    list.push_back({{"episode", split.episode},
                    {"observation", split.observation},
                    {"question", split.question},
                    {"gain", split.gain}});
    if (split.error) list.back()["error"] = *split.error;
    if (split.merged > 0) list.back()["merged"] = split.merged;
  }
  return list;
}

std::vector<Split> read_splits(const Json& list) {
  std::vector<Split> splits;
  for (const Json& json : list) {
    splits.push_back({json.at("episode"), json.at("observation"), json.at("question"),
                      json.at("gain"), json.value("merged", std::size_t{0})});
    if (json.contains("error"))
      splits.back().error = json["error"].is_null() ? HUGE_VAL : json["error"].get<double>();
  }
  return splits;
}

Value read_setting(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_array()) return json.get<Integers>();
  return json.get<std::string>();
}

Json written(const rules::Rule& rule) { return Json::parse(rule.to_json()); }

/// JSON has no infinity, so an interval from one episode is written with nulls.
std::array<double, 2> read_interval(const Json& json) {
  return json.at(0).is_null() ? std::array{-HUGE_VAL, HUGE_VAL} : json.get<std::array<double, 2>>();
}

void write_tree(const Result& result, Json& json) {
  json["format"] = kFormat;
  json["rule"] = written(*result.tree);
  json["observed"] = result.observed;
  json["steps"] = result.steps;
  json["final_interval"] = result.final_interval;
  json["final_episodes"] = result.final_episodes;
  json["forbidden_episodes"] = result.forbidden_episodes;
  json["sizes"] = Json::array();
  for (const auto& [rule, mean_return, interval] : result.sizes) {
    json["sizes"].push_back({{"rules", (rule.nodes.size() + 1) / 2},
                             {"mean_return", mean_return},
                             {"interval", interval},
                             {"rule", written(rule)}});
  }
}

void read_tree(const Json& json, Result& result) {
  const auto observed = json.at("observed").get<std::size_t>();
  require(observed <= result.features.size(), "it observes more features than it lists");
  result.set_rule(rules::Rule::from_json(json.at("rule").dump()), observed);
  json.at("steps").get_to(result.steps);
  result.final_interval = read_interval(json.at("final_interval"));
  json.at("final_episodes").get_to(result.final_episodes);
  json.at("forbidden_episodes").get_to(result.forbidden_episodes);
  for (const Json& size : json.at("sizes")) {
    result.sizes.push_back({rules::Rule::from_json(size.at("rule").dump()), size.at("mean_return"),
                            read_interval(size.at("interval"))});
  }
}

Result read_result(const Json& json) {
  require(json.is_object() && json.value("kind", "") == kKind, "it is no result of refine");
  if (json.at("format") != 1 && json.at("format") != kFormat) {
    fail("it has format {:.20}, and this release reads up to format {}. Upgrade Peephole.",
         json.at("format").dump(), kFormat);
  }
  Result result{.first_action = json.at("first_action").get<std::int32_t>(),
                .splits = read_splits(json.at("splits")),
                .merged = read_splits(json.at("merged")),
                .proposals = json.at("proposals"),
                .final_return = json.at("final_return")};
  json.at("actions").get_to(result.actions);
  json.at("returns").get_to(result.returns);
  require(!result.actions.empty(), "it lists no actions");
  for (const auto& entry : json.at("settings").items()) {
    result.settings.emplace_back(entry.key(), read_setting(entry.value()));
  }
  for (const Json& feature : json.at("features")) result.features.push_back(read_feature(feature));
  for (const Json& rule : json.at("rules")) result.rules.push_back(read_rule(rule, result));
  if (json.at("format") == kFormat) read_tree(json, result);
  return result;
}

/// An entry on each line, and a line for each item of a list of objects.
std::string laid_out(const Json& json) {
  const auto line = [](const Json& value) {
    return value.dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  std::string text;
  for (const auto& entry : json.items()) {
    text += fmt::format("{}\n  \"{}\": ", text.empty() ? '{' : ',', entry.key());
    const Json& value = entry.value();
    if (!value.is_array() || value.empty() || !value[0].is_object()) {
      text += line(value);
      continue;
    }
    for (const Json& item : value)
      text += (&item == &value[0] ? "[\n    " : ",\n    ") + line(item);
    text += "\n  ]";
  }
  return text + "\n}\n";
}

}  // namespace

std::string Result::to_json() const {
  Json json{{"kind", kKind},
            {"format", 1},
            {"final_return", final_return},
            {"proposals", proposals},
            {"splits", written(splits)},
            {"merged", written(merged)},
            {"rules", Json::array()},
            {"features", Json::array()},
            {"actions", actions},
            {"first_action", first_action},
            {"settings", Json::object()},
            {"returns", returns}};
  for (const Feature& feature : features) json["features"].push_back(written(feature));
  for (const auto& setting : settings) {
    std::visit([&](const auto& value) { json["settings"][setting.first] = value; }, setting.second);
  }
  for (const Rule& rule : rules) {
    Json conditions = Json::array();
    for (const Condition& condition : rule.observation.conditions)
      conditions.push_back(written(condition));
    json["rules"].push_back({{"text", text(rule)},
                             {"chances", rule.chances},
                             {"visits", rule.visits},
                             {"conditions", conditions},
                             {"states", rule.states}});
  }
  if (tree) write_tree(*this, json);
  return laid_out(json);
}

Result Result::from_json(std::string_view text, std::string_view source) try {
  return read_result(Json::parse(text, [](int depth, Json::parse_event_t, const Json&) {
    require(depth < 16, "it is nested too deeply");
    return true;
  }));
} catch (const Json::exception& error) {
  fail("{} cannot be read: {}", source, error.what());
} catch (const Error& error) {
  fail("{} cannot be read: {}", source, error.what());
}

Result Result::load(const std::filesystem::path& path) {
  return from_json(read_file(path, std::size_t{1} << 28U), path.string());
}

}  // namespace peephole::refine
