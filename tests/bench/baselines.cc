#include "tests/bench/baselines.h"

#include <algorithm>
#include <limits>
#include <queue>

#include "client/sim/world.h"
#include "server/engine/definition/edits.h"

namespace banditd {
namespace {

// This is a judgement: more replans come closer to updating after every decision, and take longer.
constexpr int kReplans = 400;
constexpr double kEpsilon = 0.1;
// A Thompson sampling plan is a pool of at most this many draws, used in turn. The limit trades the
// speed of the benchmark against the granularity of the split.
constexpr int64_t kMaxDraws = 100;

struct Counts {
  double selections = 0;
  double rewards = 0;
  double sum = 0;
};

struct LateReward {
  Millis arrival;
  int arm;
  double value;
  bool operator<(const LateReward& other) const { return arrival > other.arrival; }
};

template <typename Score>
int Best(const std::vector<int>& arms, Score score) {
  int best = arms.front();
  double best_value = -std::numeric_limits<double>::infinity();
  for (const int arm : arms) {
    if (const double value = score(arm); value > best_value) {
      best = arm;
      best_value = value;
    }
  }
  return best;
}

// Each plan is a list of arms to serve in turn, to `size` requests like this one.
std::vector<int> PlanThompson(const World::AdRequest& ad_request, const std::vector<Counts>& counts,
                              int64_t size, Random& random) {
  // A Beta(a, b) draw is X / (X + Y), with X ~ Gamma(a) and Y ~ Gamma(b). The odds X / Y rank the
  // arms in the same order.
  std::vector<std::array<std::gamma_distribution<double>, 2>> gammas;
  gammas.reserve(counts.size());
  for (const Counts& arm : counts) {
    gammas.push_back({std::gamma_distribution(1 + arm.rewards),
                      std::gamma_distribution(1 + arm.selections - arm.rewards)});
  }
  std::vector<int> plan;
  while (std::ssize(plan) < std::min(size, kMaxDraws)) {
    plan.push_back(Best(ad_request.eligible,
                        [&](int arm) { return gammas[arm][0](random) / gammas[arm][1](random); }));
  }
  return plan;
}

std::vector<int> PlanEpsilonGreedy(const World::AdRequest& ad_request,
                                   const std::vector<Counts>& counts, v1::Reward::Kind kind,
                                   int64_t size, Random& random) {
  const auto value = [&](int arm) {
    const double observations =
        kind == v1::Reward::SCORE ? counts[arm].rewards : counts[arm].selections;
    return ad_request.bid(arm) * counts[arm].sum / std::max(observations, 1.0);
  };
  const std::vector<int>& arms = ad_request.eligible;
  const double best_value = value(Best(arms, value));
  std::vector<int> leaders;
  std::ranges::copy_if(arms, std::back_inserter(leaders),
                       [&](int arm) { return value(arm) == best_value; });
  std::vector<int> plan;
  while (std::ssize(plan) < size) {
    const std::vector<int>& from = Uniform(random) < kEpsilon ? arms : leaders;
    plan.push_back(from[UniformIndex(random, from.size())]);
  }
  return plan;
}

}  // namespace

sim::Simulation::Run RunBaseline(Baseline baseline, const Scenario& scenario, uint64_t seed,
                                 int run) {
  World world(scenario, seed, run);
  const DefinitionPtr definition = Create(world.experiment(), 1, 0).value();
  const v1::Reward::Kind kind = definition->experiment().reward().kind();
  Random random = SeededRandom(seed, run, 2);
  std::vector<Counts> counts;
  std::priority_queue<LateReward> late;
  const int64_t step_size = scenario.spec.decisions() / kReplans;
  // The decisions that one drawn request stands for.
  const int64_t size = world.varies() ? 1 : step_size;
  World::AdRequest ad_request;
  double regret = 0;
  for (int step = 0; step < kReplans; ++step) {
    world.Advance(static_cast<double>(step) / kReplans);
    counts.resize(world.arm_count());
    for (; !late.empty() && late.top().arrival <= world.elapsed(); late.pop()) {
      ++counts[late.top().arm].rewards;
      counts[late.top().arm].sum += late.top().value;
    }
    const std::vector<Counts> known = counts;
    for (int64_t made = 0; made < step_size; made += size) {
      world.DrawRequest(ad_request);
      if (ad_request.eligible.empty()) continue;
      const std::vector<int> plan = baseline == Baseline::kThompson
                                        ? PlanThompson(ad_request, known, size, random)
                                        : PlanEpsilonGreedy(ad_request, known, kind, size, random);
      for (int64_t i = 0; i < size; ++i) {
        const int arm = plan[i % plan.size()];
        ++counts[arm].selections;
        regret += ad_request.best - world.ExpectedValue(ad_request, arm);
        const World::UserResponse response = world.DrawResponse(ad_request, arm);
        if (response.reward && response.delay <= definition->window())
          late.push({world.elapsed() + response.delay, arm, *response.reward});
      }
    }
  }
  sim::Simulation::Run result;
  result.set_regret(regret);
  return result;
}

}  // namespace banditd
