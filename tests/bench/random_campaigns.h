#pragma once

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "client/sim/world.h"
#include "tests/bench/budget_cases.h"

namespace banditd {

// Two days of 6 to 15 arms, with targeting and bids that vary by request. About a third of the arms
// have a goal, and a third a budget of spend. All are EVEN.
inline Scenario RandomCampaign(uint64_t seed, int run, int64_t requests) {
  Random random = SeededRandom(seed, run, 3);
  const auto between = [&](double low, double high) {
    return std::lerp(low, high, Uniform(random));
  };
  auto spec = Yaml<sim::Scenario>(absl::StrCat(
      "{decisions: ", requests,
      ", duration: 2d, start_time: 2030-01-01T00:00:00Z, world: {click_delay_mean: 5m, ",
      TrafficOf(FivefoldDay()), "}}"));
  const int arms = 6 + static_cast<int>(UniformIndex(random, 10));
  for (int i = 0; i < arms; ++i) {
    sim::World::Arm& drawn = *spec.mutable_world()->add_arms();
    drawn.set_name(absl::StrCat("arm", i));
    drawn.set_ctr(0.03 * std::exp(0.5 * std::normal_distribution<double>()(random)));
    drawn.set_eligible(between(0.2, 0.9));
    const double bid = between(0.3, 1.5);
    drawn.mutable_bid()->set_min(bid * between(0.2, 0.9));
    drawn.mutable_bid()->set_max(bid);
    v1::Arm& arm = *spec.mutable_experiment()->add_arms();
    arm.set_name(drawn.name());
    arm.mutable_end_time()->set_seconds(spec.start_time().seconds() + spec.duration().seconds());
    const size_t kind = UniformIndex(random, 3);
    if (kind == 0) continue;
    v1::Budget& budget = *spec.mutable_experiment()->add_budgets();
    budget.set_arm(arm.name());
    budget.set_pacing(v1::Budget::EVEN);
    const double decisions =
        static_cast<double>(requests) * drawn.eligible() * between(0.3, 1.5) / arms;
    kind == 1 ? budget.set_selections(std::llround(decisions))
              : budget.set_spend(decisions * drawn.ctr() * bid);
  }
  return Must(Scenario::From(spec, ""));
}

// What can be earned in a campaign by knowing the true rates, on a sample of its requests.
class CampaignOracle {
 public:
  explicit CampaignOracle(const Scenario& scenario)
      : scale_(static_cast<double>(scenario.spec.decisions()) / kSample) {
    World world(scenario, 1, 0);
    budgets_.resize(world.arm_count());
    for (const v1::Budget& budget : scenario.spec.experiment().budgets()) {
      budgets_[world.Find(budget.arm())] = {
          (budget.spend() + static_cast<double>(budget.selections())) / scale_,
          budget.has_selections()};
    }
    World::AdRequest request;
    for (std::vector<Offer>& offers : requests_) {
      world.DrawRequest(request);
      for (const int arm : request.eligible)
        offers.push_back({arm, world.ExpectedValue(request, arm)});
    }
  }

  // Returns the least value that subgradient descent finds for the dual of the linear programme, in
  // which goals are met exactly. It is never below the programme's optimum.
  double LinearProgramme() const {
    std::vector<double> prices(budgets_.size());
    double least = HUGE_VAL;
    for (int round = 1; round <= 600; ++round) {
      std::vector<double> used(budgets_.size());
      double dual = 0;
      for (const std::vector<Offer>& offers : requests_) {
        const Offer* best = nullptr;
        double surplus = 0;
        for (const Offer& offer : offers) {
          const double own = offer.value - prices[offer.arm] * Cost(offer);
          if (own <= surplus) continue;
          surplus = own;
          best = &offer;
        }
        dual += surplus;
        if (best != nullptr) used[best->arm] += Cost(*best);
      }
      for (size_t arm = 0; arm < budgets_.size(); ++arm) {
        const auto [limit, is_goal] = budgets_[arm];
        if (limit == 0) continue;
        dual += prices[arm] * limit;
        prices[arm] += (is_goal ? 0.005 : 0.1) * std::pow(0.99, round) *
                       std::clamp(used[arm] / limit - 1, -1.0, 1.0);
        if (!is_goal) prices[arm] = std::max(prices[arm], 0.0);
      }
      least = std::min(least, dual);
    }
    return least * scale_;
  }

  // An arm that is ahead of its line sits out, whatever the request is worth, and a goal that is
  // behind it takes the request.
  double RandomThrottling() const {
    std::vector<double> used(budgets_.size());
    double earned = 0;
    for (int i = 0; i < kSample; ++i) {
      const Offer* best = nullptr;
      const auto rank = [&](const Offer& offer) {
        return std::pair(budgets_[offer.arm].is_goal, offer.value);
      };
      for (const Offer& offer : requests_[i]) {
        const double limit = budgets_[offer.arm].limit;
        if (limit > 0 && used[offer.arm] + Cost(offer) > limit * (i + 1) / kSample) continue;
        if (best == nullptr || rank(offer) > rank(*best)) best = &offer;
      }
      if (best == nullptr) continue;
      used[best->arm] += Cost(*best);
      earned += best->value;
    }
    return earned * scale_;
  }

 private:
  static constexpr int kSample = 20'000;

  struct Offer {
    int arm;
    double value;
  };
  struct Budget {
    double limit = 0;
    bool is_goal = false;
  };

  double Cost(const Offer& offer) const { return budgets_[offer.arm].is_goal ? 1 : offer.value; }

  const double scale_;
  std::vector<Budget> budgets_;
  std::vector<std::vector<Offer>> requests_{kSample};
};

struct CampaignResult {
  // These two are shares of the linear programme's value.
  double earned;
  double throttled;
  // The least share of a goal that was delivered.
  double least_goal = 1;
};

inline CampaignResult MeasureCampaign(uint64_t seed, int run, int64_t requests) {
  const Scenario scenario = RandomCampaign(seed, run, requests);
  const CampaignOracle oracle(scenario);
  const double best = oracle.LinearProgramme();
  const sim::Simulation::Run simulated = Must(Simulate(scenario, seed, run)).result;
  CampaignResult result{simulated.earned() / best, oracle.RandomThrottling() / best};
  for (const v1::BudgetReport& budget : simulated.budgets()) {
    if (budget.budget().has_selections())
      result.least_goal = std::min(result.least_goal, budget.used() / budget.limit());
  }
  return result;
}

}  // namespace banditd
