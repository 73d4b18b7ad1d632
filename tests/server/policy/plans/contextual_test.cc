#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "server/engine/definition/edits.h"
#include "server/policy/plans/policy.h"
#include "tests/support/counting.h"
#include "tests/support/helpers.h"

namespace banditd {
namespace {

// These are the dimensions of the feature "device".
constexpr uint16_t kPhone = 1;
constexpr uint16_t kDesktop = 2;

struct Request {
  std::vector<int> arms;
  std::vector<double> bids;
  std::vector<uint16_t> context;

  Query ToQuery() const {
    return {
        .arms = arms, .bids = bids, .plain = arms.size() == 4 && bids.empty(), .context = context};
  }
};

// Returns every combination of some contexts with some eligible sets and bids.
std::vector<Request> Requests() {
  std::vector<Request> requests;
  for (const auto& context : std::vector<std::vector<uint16_t>>{{0, kPhone}, {0, kDesktop}, {0}}) {
    requests.push_back({{0, 1, 2, 3}, {}, context});
    requests.push_back({{0, 2}, {}, context});
    requests.push_back({{1, 2}, {}, context});
    requests.push_back({{3}, {}, context});
    requests.push_back({{0, 2}, {1, 1.3}, context});
    requests.push_back({{0, 1, 3}, {1, 1.5, 0}, context});
  }
  return requests;
}

// Arm A is best on phones and arm B on desktops, by little enough that the others are still drawn.
class ContextualPlan : public testing::TestWithParam<const char*> {
 protected:
  ContextualPlan()
      : definition_(
            Must(Create(Yaml<v1::Experiment>("{name: e, arms: [A, B, C, D], features: [{name: "
                                             "device, categories: [phone, desktop]}], " +
                                             std::string(GetParam()) + "}"),
                        1, 0))),
        plan_(PlanFor({66, 34, 54, 48}, {34, 66, 52, 50})) {}

  // Takes each arm's clicks from 500 selections on each device.
  std::unique_ptr<Plan> PlanFor(const std::vector<int>& phone,
                                const std::vector<int>& desktop) const {
    Statistics statistics;
    for (int arm = 0; arm < 4; ++arm) {
      for (const uint16_t device : {kPhone, kDesktop}) {
        const std::vector<uint16_t> context{0, device};
        const int clicks = (device == kPhone ? phone : desktop)[arm];
        const auto sum = static_cast<double>(clicks);
        CountSums(statistics, 0, arm, {500, clicks, sum, sum});
        for (int i = 0; i < 500; ++i) statistics.context.At(0, arm).Count(context);
        statistics.context.At(0, arm).rewards.Add(context, sum);
      }
    }
    return MakePlan(definition_->MakePolicyInput(statistics, 0));
  }

  static std::vector<double> Probabilities(const Plan& plan, const Request& request) {
    std::vector<double> probabilities(request.arms.size());
    plan.FillProbabilities(request.ToQuery(), probabilities);
    return probabilities;
  }

  // Bids of 1 alter no value, but a query with bids is never cached.
  static std::vector<double> UncachedProbabilities(const Plan& plan, Request request) {
    request.bids.resize(request.arms.size(), 1);
    return Probabilities(plan, request);
  }

  const DefinitionPtr definition_;
  const std::unique_ptr<Plan> plan_;
};

INSTANTIATE_TEST_SUITE_P(, ContextualPlan,
                         testing::Values("policy: {epsilon_greedy: {constant: 0.2}}",
                                         "policy: thompson",
                                         "policy: {thompson: {min_share: 0.1}}"));

TEST_P(ContextualPlan, FrequenciesMatchTheReportedProbabilities) {
  constexpr int kDraws = 4000;
  Random random(7);
  for (const Request& request : Requests()) {
    SCOPED_TRACE(testing::PrintToString(std::tie(request.arms, request.bids, request.context)));
    const std::vector<double> probabilities = UncachedProbabilities(*plan_, request);
    EXPECT_NEAR(std::reduce(probabilities.begin(), probabilities.end()), 1, 1e-12);
    const int leader = plan_->Leader(request.ToQuery());
    std::vector<double> counts(request.arms.size());
    for (int draw = 0; draw < kDraws; ++draw) {
      ArmWeights weights;
      std::vector<uint16_t> shown_ratios;
      ArmShares rivals;
      const Choice choice = plan_->Draw(request.ToQuery(), random, {weights, shown_ratios, rivals});
      const size_t i = std::ranges::find(request.arms, choice.arm) - request.arms.begin();
      ASSERT_EQ(choice.probability, probabilities.at(i));
      ASSERT_EQ(choice.is_leader, choice.arm == leader);
      ++counts[i];
    }
    for (size_t i = 0; i < counts.size(); ++i) {
      // This allows four binomial standard errors, and (4^2 - 1) / 6 draws for their skew.
      const double p = std::min(probabilities[i], 1.0);
      EXPECT_NEAR(counts[i], kDraws * p, 4 * std::sqrt(kDraws * p * (1 - p)) + 2.5);
    }
  }
}

TEST_P(ContextualPlan, TheContextAndTheBidsDecideTheLikeliestArm) {
  EXPECT_GT(Probabilities(*plan_, {{0, 1}, {}, {0, kPhone}})[0], 0.8);
  EXPECT_GT(Probabilities(*plan_, {{0, 1}, {}, {0, kDesktop}})[1], 0.8);
  EXPECT_GT(Probabilities(*plan_, {{0, 1}, {1, 4}, {0, kPhone}})[1], 0.8);
}

// There are more distinct queries than cache slots, so queries that differ only in their plan,
// eligible set or context often meet in one slot.
TEST_P(ContextualPlan, ACachedAnswerBelongsToItsOwnPlanArmsAndContext) {
  std::vector<Request> requests;
  for (int mask = 1; mask < 16; ++mask) {
    std::vector<int> arms;
    for (int arm = 0; arm < 4; ++arm) {
      if ((mask >> arm & 1) != 0) arms.push_back(arm);
    }
    for (const uint16_t device : {kPhone, kDesktop}) requests.push_back({arms, {}, {0, device}});
    requests.push_back({arms, {}, {0}});
  }
  for (int clicks = 0; clicks < 300; ++clicks) {
    const auto plan = PlanFor({40 + clicks % 20, 34, 54, 48}, {34, 50 + clicks / 20, 52, 50});
    for (const Request& request : requests) {
      const std::vector<double> expected = UncachedProbabilities(*plan, request);
      ASSERT_EQ(Probabilities(*plan, request), expected);
      ASSERT_EQ(Probabilities(*plan, request), expected);
    }
  }
}

}  // namespace
}  // namespace banditd
