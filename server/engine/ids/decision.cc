#include "server/engine/ids/decision.h"

#include "server/policy/statistics/forget_arms.h"

namespace banditd {

absl::Status FitToDefinition(const Definition& definition, Decision& decision) {
  const Millis time = decision.clock_behind ? definition.last_addition() : decision.time;
  if (!definition.HadArm(decision.arm, time))
    return absl::NotFoundError("the store was restored from before the decision's arm was added");

  IdSections& sections = decision.sections;
  sections.ResolveUntyped(definition.contextual());
  const auto is_lost = [&](int arm) {
    return !definition.HadArm(arm, time) || definition.IsReset(arm, decision.time);
  };
  ForgetArms(is_lost, sections.rivals, sections.peers);
  // Each ratio belongs to the weight at the same position.
  for (ptrdiff_t i = std::ssize(sections.weights); i-- > 0;) {
    if (!is_lost(sections.weights[i].arm)) continue;
    sections.weights.erase(sections.weights.begin() + i);
    if (i < std::ssize(sections.shown_ratios))
      sections.shown_ratios.erase(sections.shown_ratios.begin() + i);
  }
  return absl::OkStatus();
}

}  // namespace banditd
