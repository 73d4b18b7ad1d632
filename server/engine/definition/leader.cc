#include "server/engine/definition/leader.h"

#include <algorithm>

namespace banditd {

std::vector<double> TypicalValues(const Plan& plan, const Definition& definition,
                                  const Statistics& statistics) {
  const std::vector<int>& active = definition.active();
  const std::vector<double> by_arm = definition.campaign().TypicalBids(statistics.delivery);
  std::vector<double> bids(by_arm.empty() ? 0 : active.size());
  for (size_t i = 0; i < bids.size(); ++i) bids[i] = by_arm[active[i]];
  std::vector<double> values(active.size());
  if (!active.empty()) plan.FillValues({active, bids}, values);
  return values;
}

std::vector<int> ArmsInPlay(const Definition& definition, Millis now) {
  std::vector<int> arms = definition.active();
  std::erase_if(arms, [&](int arm) { return definition.campaign().arm(arm).end <= now; });
  return arms.empty() ? definition.active() : arms;
}

int LeaderOf(const Plan& plan, const Definition& definition, const Statistics& statistics) {
  const std::vector<int>& active = definition.active();
  if (active.empty()) return kNoArm;
  const std::vector<double> values = TypicalValues(plan, definition, statistics);
  std::vector<double> by_arm(definition.arm_count());
  for (size_t i = 0; i < active.size(); ++i) by_arm[active[i]] = values[i];
  return std::ranges::max(ArmsInPlay(definition, statistics.as_of), {},
                          [&](int arm) { return by_arm[arm]; });
}

}  // namespace banditd
