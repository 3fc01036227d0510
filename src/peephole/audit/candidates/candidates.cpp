#include "peephole/audit/candidates/candidates.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "peephole/core/error.h"
#include "peephole/core/threads.h"

namespace peephole::audit {
namespace {

constexpr std::size_t kMaxCandidates = 500;

/// Those whose values are settled only by the decision or after it.
std::map<std::string, std::string_view> outcome_roles(const Options& options) {
  std::map<std::string, std::string_view> roles;
  for (const auto& [name, role] :
       {std::pair(options.action, "action"), std::pair(options.reward, "reward"),
        std::pair(options.terminal, "terminal flag")}) {
    if (!name.empty() && !roles.emplace(name, role).second)
      fail("{} cannot be both the {} and the {}", name, roles[name], role);
  }
  return roles;
}

}  // namespace

void check_options(const DataFrame& frame, const Options& options) {
  const auto roles = outcome_roles(options);
  const std::vector<std::string> named = options.candidates.value_or(std::vector<std::string>());
  for (const auto* names : {&options.observation, &named}) {
    for (const std::string& name : *names) {
      if (roles.contains(frame.column(name).name))
        fail("{} is the {}, so it cannot be seen before the decision", name, roles.at(name));
      if (names == &named && std::ranges::count(options.observation, name) > 0)
        fail("{} is in the observation already, so it is no candidate", name);
    }
  }
  for (const std::string& name : options.after.value_or(std::vector<std::string>())) {
    if (std::ranges::count(options.observation, frame.column(name).name) > 0)
      fail("{} is in the observation, so it cannot have come after the decision", name);
  }
  for (const std::string* name :
       {&options.unit, &options.time, &options.available, &options.propensity}) {
    if (roles.contains(*name))
      fail("{} is the {}, and cannot have another role", *name, roles.at(*name));
  }
}

std::set<std::string> candidate_names(std::span<const std::string> columns,
                                      const Options& options) {
  std::set<std::string> names;
  if (options.candidates) {
    names.insert(options.candidates->begin(), options.candidates->end());
  } else {
    names.insert(columns.begin(), columns.end());
    for (const auto* taken : {&options.action, &options.reward, &options.unit, &options.time,
                              &options.propensity, &options.available, &options.terminal})
      names.erase(*taken);
    for (const auto* taken : {&options.observation, &options.episode}) {
      for (const std::string& name : *taken) names.erase(name);
    }
  }
  for (const std::string& name : options.after.value_or(std::vector<std::string>()))
    names.erase(name);
  if (names.size() > kMaxCandidates) {
    fail("there are {} candidate columns, and the limit is {}. Choose some with --candidates.",
         names.size(), kMaxCandidates);
  }
  return names;
}

std::vector<Variable> spare_columns(const DataFrame& frame, const Options& options,
                                    const Decisions& log, std::size_t threads, Result& result) {
  std::vector<std::string> all(frame.columns.size());
  std::ranges::transform(frame.columns, all.begin(), &Series::name);
  const std::set<std::string> names = candidate_names(all, options);
  std::vector<const Series*> columns;
  for (const std::string& name : names) {
    const Series& column = frame.column(name);
    if (column.labels.size() <= kMaxTexts) {
      columns.push_back(&column);
      continue;
    }
    const std::string cause = fmt::format("{} has {} different texts, and the limit is {}", name,
                                          column.labels.size(), kMaxTexts);
    if (options.candidates) fail("{}. Is it an id?", cause);
    result.warnings.push_back(cause + ", so it was not tested.");
    result.set_aside.push_back(name);
  }
  std::vector<Variable> variables(columns.size());
  each_job(columns.size(), threads, [&](std::size_t index) {
    variables[index] = variable_of(*columns[index], log.order.rows);
  });
  std::vector<std::string> constant;
  for (const Variable& variable : variables) {
    if (variable.count() < 2) constant.push_back(variable.name);
  }
  if (!constant.empty())
    result.notes.push_back(
        fmt::format("Constant, and so not tested: {}.", fmt::join(constant, ", ")));
  std::erase_if(variables, [](const Variable& variable) { return variable.count() < 2; });
  return variables;
}

}  // namespace peephole::audit
