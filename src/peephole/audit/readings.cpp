#include "peephole/audit/readings.h"

#include <algorithm>
#include <iomanip>
#include <sstream>

namespace peephole::audit {
namespace {

/// As a line of CSV, which is how the command line takes several names.
std::string as_argument(const std::vector<std::string>& names) {
  std::ostringstream line;
  for (const std::string& name : names) {
    if (&name != names.data()) line << ',';
    if (name.find_first_of(",\"") == std::string::npos) {
      line << name;
    } else {
      line << std::quoted(name, '"', '"');
    }
  }
  return line.str();
}

}  // namespace

std::vector<Reading> conflicting_readings(
    const Result& result, std::vector<std::string> suspects,
    const std::function<Result(const std::vector<std::string>&)>& audit_after) {
  const auto found = [](const Result& own) {
    return !own.findings.empty() && own.findings[0].significant;
  };
  const auto behind_verdict = [&](const std::string& name) {
    return std::ranges::count(result.findings[0].sources, name) > 0;
  };
  if (found(result)) std::erase_if(suspects, behind_verdict);
  if (suspects.empty() || (!found(result) && suspects.size() > 1)) return {};
  const Result other = audit_after(suspects);
  const auto confirms = [&](const Finding& finding) {
    return finding.significant && (finding.feature == result.findings[0].feature ||
                                   std::ranges::any_of(finding.sources, behind_verdict));
  };
  if (found(result) ? std::ranges::any_of(other.findings, confirms) : !found(other)) return {};
  const auto rule_of = [](const Result& own) { return own.policy ? own.policy->rule.text() : ""; };
  return {{{"--after", ""}, {}, result.verdict, result.sentence, rule_of(result)},
          {{"--after", as_argument(suspects)},
           suspects,
           other.verdict,
           other.sentence,
           rule_of(other)}};
}

}  // namespace peephole::audit
