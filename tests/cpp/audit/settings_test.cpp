#include "peephole/audit/settings.h"

#include <limits>

#include "audit/simulated_logs.h"
#include "error_matchers.h"
#include "peephole/audit/audit.h"
#include "peephole/audit/review/review.h"

namespace peephole::audit {
namespace {

TEST(AuditSettings, WinOverTheFieldsAndLeaveTheOthersAlone) {
  const Options options =
      resolved({.propensity_of_second = true,
                .discount = 0.5,
                .min_gain = 2,
                .seed = ~std::uint64_t{0},
                .settings = {{"discount", "0.25"}, {"propensity_of", "taken"}, {"threads", 3}}});
  EXPECT_EQ(options.discount, 0.25);
  EXPECT_EQ(options.propensity_of_second, false);
  EXPECT_EQ(options.threads, 3U);
  EXPECT_EQ(options.min_gain, 2);
  EXPECT_EQ(options.seed, ~std::uint64_t{0});
  EXPECT_EQ(resolved({}).discount, std::nullopt);
}

TEST(AuditSettings, ReachAnAuditAndAReview) {
  SimulatedLog log("bandit", 50, 10, 1);
  log.options.settings = {{"min_gain", 0.75}};
  EXPECT_EQ(run(log.records, log.options).min_gain, 0.75);
  EXPECT_EQ(Review(log.records.frame(), log.options).result().min_gain, 0.75);
}

TEST(AuditSettings, AreCheckedAsFieldsAndByKey) {
  const auto resolving = [](const Options& options) {
    return [options] { return resolved(options); };
  };
  EXPECT_THAT(resolving({.discount = 1}), fails_with("from 0 to 0.999"));
  EXPECT_THAT(resolving({.min_gain = 0}), fails_with("above 0"));
  EXPECT_THAT(resolving({.settings = {{"decimal", ";"}}}), fails_with(R"(one of ".", ",")"));
  EXPECT_THAT(resolving({.settings = {{"sed", 1}}}), fails_with(R"(nearest is "seed")"));
}

TEST(AuditJson, WritesNumbersThatAreNotFiniteAsNullOrAsLiterals) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Result result{.findings = {{.feature = "NaN \"\xff",
                                    .gain = std::numeric_limits<double>::quiet_NaN(),
                                    .interval = {-kInfinity, kInfinity},
                                    .examples = {{.steps = {{"up", 1}}}}}}};
  EXPECT_THAT(result.to_json(), testing::HasSubstr(R"("gain":null,"interval":[null,null])"));
  const std::string text = result.to_json(NonFinite::kLiteral);
  EXPECT_THAT(text, testing::HasSubstr(R"("gain":NaN,"interval":[-Infinity,Infinity])"));
  EXPECT_THAT(text, testing::HasSubstr("\"feature\":\"NaN \\\"\uFFFD\""));
  EXPECT_THAT(text, testing::HasSubstr(R"("steps":[["up",1.0]])"));
  EXPECT_THAT(text, testing::HasSubstr(R"("leaks":[],)"));
  EXPECT_THAT(text, testing::HasSubstr(R"("discount":null)"));
}

}  // namespace
}  // namespace peephole::audit
