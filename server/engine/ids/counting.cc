#include "server/engine/ids/counting.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/policy/plans/evidence.h"

namespace banditd {
namespace {

// The store bounds the lift's sums of squares, which the largest bid times the largest reward would
// pass.
constexpr double kMaxLiftValue = 1e18;

// Estimates divide by sums of squared rewards, and the square of a far smaller value would be 0.
double FlushTiny(double value) { return std::abs(value) < 1e-100 ? 0 : value; }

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

// Returns where a decision's sums go if the policy is not to learn from them, and otherwise null.
// Another selector chose a baseline by what it knew of the request, so those cannot compare arms.
// A returning visitor has been counted already.
ArmSums Statistics::* RawOnlySums(const Definition& definition, const Decision& decision) {
  if (definition.IsReset(decision.arm, decision.time) ||
      decision.terms().group == Group::kBaseline || decision.terms().group == Group::kReturning)
    return &Statistics::unlearned;
  return decision.running() ? nullptr : &Statistics::raw_only;
}

// Calls `visit` with kReward, and with each metric that covers the decision.
template <typename Visit>
void ForEachOutcome(const Definition& definition, const Decision& decision, Visit visit) {
  visit(kReward);
  for (const int metric : definition.metric_numbers()) {
    if (metric <= decision.terms().metrics) visit(metric);
  }
}

void Learn(const Definition& definition, const Decision& decision, int metric, const Tally& tally,
           int sign, Statistics& sums) {
  const v1::Reward::Kind kind = definition.rule(metric).kind();
  const Trial trial = decision.trial();
  const double capped = tally.capped;
  sums.Learn(trial, {.rewards = sign, .sum = sign * capped, .squares = sign * capped * capped});
  if (capped != tally.total) sums.raw_only[decision.arm].sum += sign * (tally.total - capped);
  if (kind == v1::Reward::SCORE) {
    sums.Expose(trial, true, sign);
  } else if (capped == 0) {
    return;  // An explicit zero changes no sum, so it does not matter how late it is.
  }
  sums.losses += sign * std::max(0.0, -capped);
  if (kind == v1::Reward::REVENUE)
    sign > 0 ? sums.largest.Add(trial, capped) : sums.largest.Remove(trial, capped);
  sums.delays[decision.arm][tally.delay_bucket] += sign;
  if (metric == kReward && JoinEvidenceRound(definition, decision, sums))
    CountEvidence(definition.experiment().stopping().evidence(), EvidenceDrawOf(decision),
                  sums.evidence, sign);
}

void CountSpend(const Decision& decision, double spend, int sign, Statistics& delta) {
  const Billing& billing = decision.sections.billing.front();
  const auto day = static_cast<int>(billing.day);
  const Delivered sums{.rewards = static_cast<double>(sign), .spend = sign * spend};
  delta.delivery.Add(decision.arm, day, sums);
  if (billing.is_budgeted != 0) delta.delivery.AddRecent(decision.arm, day, decision.time, sums);
  delta.hours[decision.time / kHour][HourlyKey{HourlyKey::kSpend, decision.arm}.Pack()] +=
      {.rewards = sign, .sum = sums.spend};
}

// `sign` is 1 to add the tally, and -1 to take it back.
void CountTally(const Definition& definition, const Decision& decision, int metric,
                const Tally& tally, int sign, Statistics& delta) {
  if (tally.events == 0) return;
  delta.hours[decision.time / kHour][HourlyKey{metric, decision.arm}.Pack()] +=
      {.rewards = int64_t{sign} * tally.events, .sum = sign * tally.total};
  Statistics& sums = delta.Of(metric);
  sums.takes_back |= sign < 0;
  if (tally.events > 1) sums.repeats[decision.arm].rewards += int64_t{sign} * (tally.events - 1);

  const bool is_billed = metric == kReward && !decision.sections.billing.empty();
  const double bid =
      is_billed ? std::bit_cast<double>(uint64_t{decision.sections.billing.front().bid}) : 1;
  if (is_billed && tally.total != 0) CountSpend(decision, bid * tally.total, sign, delta);

  // The lift is in what the policy maximises.
  const double value = std::clamp(FlushTiny(bid * tally.capped), -kMaxLiftValue, kMaxLiftValue);
  const double share = decision.holdout_share();
  if (share > 0 && share < 1 && !definition.IsReset(kNoArm, decision.time) &&
      (value != 0 || definition.rule(metric).kind() == v1::Reward::SCORE)) {
    const bool held_out = decision.terms().group != Group::kPolicy;
    sums.lift[held_out] += LiftSums::Of(share, held_out, value, decision.time, sign);
  }

  if (const auto raw = RawOnlySums(definition, decision)) {
    (sums.*raw)[decision.arm] += {.rewards = sign, .sum = sign * tally.total};
  } else {
    Learn(definition, decision, metric, tally, sign, sums);
  }
}

}  // namespace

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
  if (*reward < 0 && rule.min() == 0 && rule.kind() == v1::Reward::REVENUE)
    return Invalid("reward", "is ", *reward, "; for refunds, set the experiment's `min` below 0");
  RETURN_IF_ERROR(CheckRange("reward", *reward, rule.min(), rule.max()));
  return FlushTiny(*reward);
}

void CountExposure(const Definition& definition, const Decision& decision, Statistics& delta) {
  if (RawOnlySums(definition, decision) != nullptr) return;
  ForEachOutcome(definition, decision, [&](int metric) {
    if (definition.rule(metric).kind() != v1::Reward::SCORE)
      delta.Of(metric).Expose(decision.trial(), decision.awaits_impression);
  });
}

void CountSelection(const Definition& definition, const Decision& decision, Statistics& delta) {
  const Sums selection{.selections = 1};
  const auto raw = RawOnlySums(definition, decision);
  delta.hours[decision.time / kHour][decision.arm] += selection;
  ForEachOutcome(definition, decision, [&](int metric) {
    if (raw == nullptr) return delta.Of(metric).Learn(decision.trial(), selection);
    (delta.Of(metric).*raw)[decision.arm] += selection;
  });
  CountExposure(definition, decision, delta);
}

void CountImpression(const Definition& definition, const Decision& decision, Statistics& delta) {
  if (!decision.awaits_impression) return;
  CountSelection(definition, decision, delta);
  if (RawOnlySums(definition, decision) == nullptr &&
      JoinEvidenceRound(definition, decision, delta))
    CountShown(EvidenceDrawOf(decision), delta.evidence);
}

void CountChange(const Definition& definition, const Decision& decision, int metric,
                 const Tally& before, const Tally& after, Millis now, Statistics& delta) {
  delta.as_of = std::max(delta.as_of, now);
  delta.Of(metric).as_of = delta.as_of;
  CountTally(definition, decision, metric, before, -1, delta);
  CountTally(definition, decision, metric, after, 1, delta);
  if (after.events < before.events) {
    delta.Of(metric).retracted[decision.arm] +=
        {.rewards = before.events - after.events, .sum = before.total - after.total};
  }
}

}  // namespace banditd
