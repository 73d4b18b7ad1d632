#include "server/policy/plans/policy.h"

#include <cassert>

#include "server/policy/models/reward_scale.h"
#include "server/policy/plans/contextual.h"
#include "server/policy/plans/epsilon_greedy.h"
#include "server/policy/plans/evidence.h"
#include "server/policy/plans/thompson.h"
#include "server/policy/statistics/invariants.h"

namespace banditd {

std::unique_ptr<Plan> MakePlan(const PolicyInput& given) {
  // Epsilon-greedy keeps the textbook's means, however large a reward is.
  const std::optional<Statistics> winsorized =
      given.experiment.policy().has_epsilon_greedy() ? std::nullopt : Winsorize(given.statistics);
  const PolicyInput input = winsorized ? given.With(*winsorized) : given;
  assert(IsStrictlyAscending(input.active));
  assert(input.active.empty() || input.active.back() < input.arms);
  if (!input.experiment.features().empty()) return PlanContextual(input);
  std::unique_ptr<Plan> plan = input.experiment.policy().has_epsilon_greedy()
                                   ? PlanEpsilonGreedy(input)
                                   : PlanThompson(input);
  if (!input.experiment.stopping().has_evidence()) return plan;
  return PlanForEvidence(input, std::move(plan));
}

}  // namespace banditd
