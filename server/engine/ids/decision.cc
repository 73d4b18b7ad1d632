#include "server/engine/ids/decision.h"

#include <algorithm>
#include <cmath>

#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/policy/plans/evidence.h"

namespace banditd {

namespace {

// Returns whether the decision takes part in the evidence rule, and if so starts its round in
// `delta`.
bool JoinEvidenceRound(const Definition& definition, const Decision& decision, Statistics& delta) {
  const int64_t round = definition.record().evidence_round();
  if (!definition.experiment().stopping().has_evidence() || decision.time < round) return false;
  delta.evidence.round = round;
  return true;
}

EvidenceDraw EvidenceDrawOf(const Decision& decision) {
  return {decision.arm, decision.sections.weights, decision.sections.shown_ratios};
}

}  // namespace

absl::Status FitToDefinition(const Definition& definition, Decision& decision) {
  const Millis time = decision.clock_behind ? definition.last_addition() : decision.time;
  if (!definition.HadArm(decision.arm, time))
    return absl::NotFoundError("the store was restored from before the decision's arm was added");

  IdSections& sections = decision.sections;
  sections.ResolveUntyped(definition.contextual());
  const auto is_lost = [&](const auto& entry) { return !definition.HadArm(entry.arm, time); };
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

absl::StatusOr<double> RewardValue(const v1::Reward& rule, std::optional<double> reward) {
  if (rule.kind() == v1::Reward::CLICK) {
    const double value = reward.value_or(1);
    if (value == 0 || value == 1) return value;
    return Invalid("reward", "is ", value, "; a CLICK is 0 or 1");
  }
  if (!reward) {
    return Invalid("reward", "is missing; a ", v1::Reward::Kind_Name(rule.kind()),
                   " needs a value");
  }
  RETURN_IF_ERROR(CheckRange("reward", *reward, rule.min(), rule.max()));
  // Estimates divide by sums of squared rewards, and the square of a far smaller value would be 0.
  return std::abs(*reward) < 1e-100 ? 0 : *reward;
}

void CountExposure(const Definition& definition, const Decision& decision, Statistics& delta) {
  if (decision.running() && definition.experiment().reward().kind() != v1::Reward::SCORE)
    delta.Expose(decision.trial(), decision.awaits_impression);
}

void CountImpression(const Definition& definition, const Decision& decision, Statistics& delta) {
  if (!decision.awaits_impression) return;
  const Sums selection{.selections = 1};
  if (!decision.running()) return delta.Add(decision.time, decision.arm, false, selection);
  delta.hours[decision.time / kHour][decision.arm] += selection;
  delta.Learn(decision.trial(), selection);
  CountExposure(definition, decision, delta);
  if (JoinEvidenceRound(definition, decision, delta))
    CountShown(EvidenceDrawOf(decision), delta.evidence);
}

void CountReward(const Definition& definition, const Decision& decision, double value, Millis now,
                 Statistics& delta) {
  delta.as_of = std::max(delta.as_of, now);
  if (!decision.running())
    return delta.Add(decision.time, decision.arm, false,
                     {.rewards = 1, .sum = value, .squares = value * value});

  const v1::Reward& rule = definition.experiment().reward();
  const double capped = rule.has_cap() ? std::clamp(value, -rule.cap(), rule.cap()) : value;
  const Trial trial = decision.trial();
  delta.hours[decision.time / kHour][decision.arm] += {.rewards = 1, .sum = value};
  delta.Learn(trial, {.rewards = 1, .sum = capped, .squares = capped * capped});
  if (capped != value) delta.raw_only[decision.arm].sum += value - capped;
  if (rule.kind() == v1::Reward::SCORE) {
    delta.Expose(trial, true);
  } else if (value == 0) {
    return;  // An explicit zero changes no sum, so it does not matter how late it is.
  }
  delta.losses += std::max(0.0, -capped);
  if (rule.kind() == v1::Reward::REVENUE) delta.largest.Add(trial, capped);
  ++delta.delays[decision.arm][DelayBucket(now - decision.time)];
  if (JoinEvidenceRound(definition, decision, delta))
    CountEvidence(definition.experiment().stopping().evidence(), EvidenceDrawOf(decision),
                  delta.evidence);
}

}  // namespace banditd
