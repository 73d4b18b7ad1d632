#pragma once

#include <algorithm>
#include <cmath>

#include "absl/container/fixed_array.h"
#include "server/engine/serving/stages/draft.h"

namespace banditd {

// Whether the request may be held out. The experiment may yet turn out to stop at this very
// decision.
inline bool HasHoldout(const Definition& definition) {
  return definition.has_terms() && definition.holdout_share() > 0 &&
         definition.state() == v1::Experiment::RUNNING;
}

// Whether every bare request is sure to be a decision of the policy, among all the active arms.
inline bool HasNoRules(const Definition& definition) {
  return !HasHoldout(definition) && !definition.has_campaign();
}

// Returns the one arm that the holdout gives this request, if that is eligible, and otherwise
// kNoArm.
inline int NamedHoldoutArm(const Draft& draft) {
  const Definition& definition = draft.batch.definition;
  const absl::string_view baseline = draft.request.baseline;
  const int arm = baseline.empty() ? definition.holdout_arm() : definition.FindActive(baseline);
  return std::ranges::binary_search(draft.query.arms, arm) ? arm : kNoArm;
}

// Tosses the request's one coin. If it is held out and its baseline is not eligible, it ends here,
// and is not a decision.
inline Flow TossHoldoutCoin(Draft& draft) {
  const Definition& definition = draft.batch.definition;
  if (!HasHoldout(definition) || draft.answer.has_arm() || draft.answer.filled_slots > 0)
    return Flow::kContinue;
  draft.holdout_chance = definition.holdout_share();
  draft.held_out = Uniform(draft.batch.random) < draft.holdout_chance;
  if (!draft.held_out || draft.request.baseline.empty() || NamedHoldoutArm(draft) != kNoArm)
    return Flow::kContinue;
  if (definition.FindActive(draft.request.baseline) == kNoArm)
    ++draft.batch.counter.sums().skipped_names;
  return Flow::kStop;
}

// Returns the probability that the policy would have given the query's i-th arm.
inline double PolicyProbability(const Draft& draft, size_t i) {
  const Snapshot& snapshot = draft.batch.snapshot;
  if (const int untried = snapshot.first_tries().Peek(draft.query.arms); untried != kNoArm)
    return untried == draft.query.arms[i] ? 1 : 0;
  absl::FixedArray<double, 128> probabilities(draft.query.arms.size());
  snapshot.plan().FillProbabilities(draft.query, probabilities);
  return probabilities[i];
}

// Gives a held-out request its arm. Like the stages of the policy, it leaves the policy's
// probability of that arm in the answer.
inline Flow ServeHoldout(Draft& draft) {
  if (!draft.held_out || draft.answer.has_arm()) return Flow::kContinue;
  const std::span<const int> arms = draft.query.arms;
  const int named = NamedHoldoutArm(draft);
  const size_t i = named == kNoArm ? UniformIndex(draft.batch.random, arms.size())
                                   : std::ranges::lower_bound(arms, named) - arms.begin();
  // An equal split compares arms too. With features, rivals need weights that only the plan has.
  if (named == kNoArm && draft.query.IsTargeted() && !draft.batch.definition.contextual()) {
    const absl::FixedArray<double, 128> weights(arms.size(), 1);
    SampleRivals(arms, weights, static_cast<double>(arms.size()), i, draft.batch.random,
                 draft.answer.decision.sections.rivals);
  }
  draft.answer.SetArm(arms[i], PolicyProbability(draft, i), v1::ChooseArmResponse::HOLDOUT);
  return Flow::kContinue;
}

// Makes the answer's probability that of the mixture:
//   chance * the holdout's probability + (1 - chance) * the policy's
// The chance is the share in the first slot, and each slot's arm updates it by Bayes' rule.
inline Flow MixInHoldout(Draft& draft) {
  if (draft.holdout_chance == 0 || !draft.answer.decision.running()) return Flow::kContinue;
  const int named = NamedHoldoutArm(draft);
  const double of_holdout = named == kNoArm && draft.request.baseline.empty()
                                ? 1 / static_cast<double>(draft.query.arms.size())
                                : static_cast<double>(named == draft.answer.decision.arm);
  draft.answer.probability = std::lerp(draft.answer.probability, of_holdout, draft.holdout_chance);
  draft.holdout_chance =
      std::min(draft.holdout_chance * of_holdout / draft.answer.probability, 1.0);
  return Flow::kContinue;
}

}  // namespace banditd
