// Every feature together, on replicas, over random definitions.
#include <set>

#include "absl/strings/str_cat.h"
#include "tests/support/campaigns.h"

namespace banditd {
namespace {

constexpr int kArms = 6;
constexpr Millis kCapPeriod = 20 * kSecond;

v1::Experiment RandomDefinition(Random& random) {
  const auto chance = [&](double probability) { return Uniform(random) < probability; };
  auto experiment = Yaml<v1::Experiment>(absl::StrCat(
      "{name: e, metrics: [{name: sale, kind: REVENUE}], policy: ",
      chance(0.5) ? "thompson" : "{epsilon_greedy: {constant: 0.2}}",
      chance(0.5) ? ", holdout: {share: 0.2}" : "", chance(0.4) ? ", features: [x]" : "",
      chance(0.25) ? ", sticky: true" : "",
      ", reward: {window: 1m, confirm_impressions: ", chance(0.3) ? "true" : "false", "}}"));
  const bool has_bids = chance(0.5);
  for (int i = 0; i < kArms; ++i) {
    const Millis start = TestEngine::kStart + (chance(0.3) ? 10 * kSecond : 0);
    *experiment.add_arms() = Yaml<v1::Arm>(absl::StrCat(
        "{name: a", i, ", group: g", i / 2 + (i > 3 ? i : 0), ", start_time: '", Rfc3339(start),
        "', end_time: '", Rfc3339(start + (chance(0.3) ? 25 : 60) * kSecond), "'",
        has_bids ? absl::StrCat(", bid: ", 0.25 * (i + 1)) : "",
        chance(0.4) ? ", frequency_cap: {limit: 2, period: 20s}" : "", "}"));
    if (experiment.sticky() || chance(0.4)) continue;
    *experiment.add_budgets() = Yaml<v1::Budget>(absl::StrCat(
        "{",
        i % 2 == 0 ? "group: " + experiment.arms(i).group() : "arm: " + experiment.arms(i).name(),
        chance(0.7) ? ", selections: 40" : ", spend: 8",
        chance(0.5)   ? ", pacing: EVEN"
        : chance(0.5) ? ", period: DAILY"
                      : "",
        "}"));
  }
  return experiment;
}

// Sends random requests, checks each answer, and keeps what the totals must come to.
class Selector {
 public:
  Selector(const v1::Experiment& experiment, Random& random)
      : experiment_(experiment), random_(random) {}

  void Request(TestEngine& server, TestEngine& other) {
    Person& person = people_[UniformIndex(random_, people_.size())];
    v1::ChooseArmRequest request = Draw();
    request.set_visitor(person.cookie);
    const v1::ChooseArmResponse response = server.ChooseMany(1, request)[0];
    ASSERT_FALSE(response.has_error()) << response.error().message();
    person.cookie = response.visitor();
    ASSERT_LE(response.slots_size(), request.slots());
    std::set<std::string> groups;
    for (const auto& slot : request.slots() > 0
                                ? std::vector(response.slots().begin(), response.slots().end())
                                : std::vector{response}) {
      if (slot.arm().empty()) continue;
      const v1::Arm& arm = *std::ranges::find(experiment_.arms(), slot.arm(), &v1::Arm::name);
      EXPECT_TRUE(groups.insert(arm.group()).second);
      EXPECT_THAT(slot.probability(), testing::AllOf(testing::Gt(0), testing::Le(1 + 1e-9)));
      CheckEligible(request, arm, server.now, person);
      if (ids_.insert(slot.decision_id()).second) Respond(request, arm, slot.decision_id(), other);
    }
  }

  // Returns what differs from the report, or "".
  std::string Compare(const v1::Report& report) {
    for (const v1::ArmReport& arm : report.arms()) {
      const Totals& own = totals_[arm.name()];
      if (arm.selections() != own.decisions || arm.rewards() != own.clicks ||
          arm.metrics(0).reward_sum() != own.sales || std::abs(arm.spend() - own.spend) > 1e-9)
        return arm.name();
    }
    for (const v1::BudgetReport& budget : report.budgets()) {
      double used = 0;
      for (const v1::Arm& arm : experiment_.arms()) {
        if (arm.name() != budget.budget().arm() && arm.group() != budget.budget().group()) continue;
        used += budget.budget().has_spend() ? totals_[arm.name()].spend
                                            : static_cast<double>(totals_[arm.name()].decisions);
      }
      if (std::abs(budget.used() - used) > 1e-9 ||
          (budget.budget().has_selections() && used > budget.limit()))
        return ToJson(budget, false);
    }
    return "";
  }

  size_t decisions() const { return ids_.size(); }

 private:
  struct Person {
    std::string cookie;
    std::map<std::string, std::vector<Millis>> views;
  };
  struct Totals {
    int64_t decisions = 0;
    int64_t clicks = 0;
    double sales = 0;
    double spend = 0;
  };

  v1::ChooseArmRequest Draw() {
    v1::ChooseArmRequest request = Asking();
    if (!experiment_.sticky()) request.set_slots(static_cast<int>(UniformIndex(random_, 4)));
    if (!experiment_.features().empty())
      (*request.mutable_context())["x"].set_number_value(Uniform(random_));
    const bool lists = Uniform(random_) < 0.5;
    const bool bids = Uniform(random_) < 0.3;
    for (const v1::Arm& arm : experiment_.arms()) {
      if (lists && Uniform(random_) < 0.7) request.mutable_eligible()->add_arms(arm.name());
      if (bids && Uniform(random_) < 0.8) (*request.mutable_bids())[arm.name()] = Uniform(random_);
    }
    return request;
  }

  static void CheckEligible(const v1::ChooseArmRequest& request, const v1::Arm& arm, Millis now,
                            Person& person) {
    EXPECT_TRUE(ToMillis(arm.start_time()) <= now && now < ToMillis(arm.end_time()));
    EXPECT_TRUE(!request.has_eligible() ||
                std::ranges::count(request.eligible().arms(), arm.name()) == 1);
    EXPECT_TRUE(request.bids().empty() || arm.has_bid() || request.bids().count(arm.name()) == 1);
    std::vector<Millis>& views = person.views[arm.name()];
    views.push_back(now);
    EXPECT_TRUE(!arm.has_frequency_cap() || views.size() < 3 ||
                now - views[views.size() - 3] >= kCapPeriod);
  }

  void Respond(const v1::ChooseArmRequest& request, const v1::Arm& arm, const std::string& id,
               TestEngine& server) {
    Totals& totals = totals_[arm.name()];
    ++totals.decisions;
    if (experiment_.reward().confirm_impressions()) Must(server.Impression(id));
    if (Uniform(random_) > 0.15) return;
    Must(server.Reward(id));
    Must(server.Send(id, "metric: sale, reward: 2"));
    totals.sales += 2;
    if (Uniform(random_) < 0.2) {
      Must(server.Retract(id));
      return;
    }
    ++totals.clicks;
    const bool has_budgets = !experiment_.budgets().empty();
    totals.spend += request.bids().count(arm.name()) == 1 ? request.bids().at(arm.name())
                    : arm.has_bid()                       ? arm.bid()
                    : has_budgets                         ? 1
                                                          : 0;
  }

  const v1::Experiment& experiment_;
  Random& random_;
  std::vector<Person> people_{30};
  std::set<std::string> ids_;
  std::map<std::string, Totals> totals_;
};

class Composition : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(, Composition, testing::Range(0, 16));

TEST_P(Composition, EveryRuleHoldsAndEveryTotalAgrees) {
  Random random(GetParam());
  const TestStore store(Database::kPostgres);
  std::array replicas{std::make_unique<TestEngine>(store), std::make_unique<TestEngine>(store)};
  v1::CreateExperimentRequest create;
  *create.mutable_experiment() = RandomDefinition(random);
  SCOPED_TRACE(ToJson(create, false));
  Must(replicas[0]->operations.Create(create, "test"));
  ASSERT_TRUE(Eventually(
      [&] { return !replicas[1]->ChooseMany(1, Asking("preview: a0"))[0].has_error(); }));

  Selector selector(create.experiment(), random);
  for (int step = 0; step < 400; ++step) {
    const size_t i = UniformIndex(random, 2);
    ASSERT_NO_FATAL_FAILURE(selector.Request(*replicas[i], *replicas[1 - i]));
    for (const auto& replica : replicas) replica->now += 150;
    if (step != 200) continue;
    Must(replicas[1]->Stop());
    replicas[1] = std::make_unique<TestEngine>(store, replicas[0]->now);
  }
  EXPECT_GT(selector.decisions(), 30);
  for (const auto& replica : replicas) {
    Eventually([&] { return selector.Compare(replica->Report()).empty(); });
    EXPECT_EQ(selector.Compare(replica->Report()), "");
  }
}

}  // namespace
}  // namespace banditd
