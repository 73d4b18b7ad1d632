#include "server/engine/ids/decision.h"

#include <vector>

namespace banditd {

absl::Status FitToDefinition(const Definition& definition, Decision& decision) {
  const Millis time = decision.clock_behind ? definition.last_addition() : decision.time;
  if (!definition.HadArm(decision.arm, time))
    return absl::NotFoundError("the store was restored from before the decision's arm was added");

  IdSections& sections = decision.sections;
  sections.ResolveUntyped(definition.contextual());
  const auto is_lost = [&](const auto& entry) {
    return !definition.HadArm(entry.arm, time) || definition.IsReset(entry.arm, decision.time);
  };
  std::erase_if(sections.rivals, is_lost);
  std::erase_if(sections.peers, is_lost);
  // Each ratio belongs to the weight at the same position.
  for (ptrdiff_t i = std::ssize(sections.weights); i-- > 0;) {
    if (!is_lost(sections.weights[i])) continue;
    sections.weights.erase(sections.weights.begin() + i);
    if (i < std::ssize(sections.shown_ratios))
      sections.shown_ratios.erase(sections.shown_ratios.begin() + i);
  }
  return absl::OkStatus();
}

}  // namespace banditd
