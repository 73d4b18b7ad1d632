// The evidence rule is an anytime-valid sequential test by betting (Shafer, "Testing by betting",
// 2021). The particular bets and the allocation are the project's own.
//
// For each ordered pair of arms it bets, click by click, against the null hypothesis that the first
// has at most 1 - tolerance times the second's rate. Each bet uses the probabilities with which the
// clicked decision was drawn. Under the null hypothesis the wealth is therefore a supermartingale,
// whatever the base rate and the allocation do, and by Ville's inequality it ever reaches 1 / alpha
// with probability at most alpha.
//
// Where impressions are confirmed, an arm's probability is multiplied by its chance of being shown,
// as estimated before the draw. A bet is also charged for the impressions that its arm got beyond
// that estimate, so the guarantee there is approximate, and holds as impressions grow.
//
// Delayed clicks are outside that proof. The rule charges each bet for the rival's pending clicks,
// and waits while an arm's delays look as long as the experiment. The weak case is delays so long
// that none of them has been observed yet.
#pragma once

#include <memory>
#include <string_view>

#include "server/policy/plan.h"

namespace banditd {

// The limit is a judgement. Each arm adds three bytes to a decision id, and the number of bets
// grows with the square of the arms.
inline constexpr int kMaxEvidenceArms = 16;

// Wraps the policy's plan in one that reserves traffic for the arms that the leader has yet to
// beat, and that reports the weights of each draw. Its proven winner has beaten every other active
// arm.
std::unique_ptr<Plan> PlanForEvidence(const PolicyInput& input, std::unique_ptr<Plan> policy);

// A decision under the evidence rule, with the parts of its DrawRecord.
struct EvidenceDraw {
  int arm;
  std::span<const ArmWeight> weights;
  std::span<const uint16_t> shown_ratios;
};

// Counts a confirmed impression, from which later draws take the arms' chances of being shown.
void CountShown(const EvidenceDraw& draw, EvidenceSums& sums);

// Updates the bets for a click. With `own` and `weight` the
// weights of the clicked arm and another in the draw, each times its chance of being shown, and
// boundary = 1 - tolerance, wealth is multiplied by
//   (arm, other): lift * (own * boundary + weight) / (own * boundary * lift + weight)
//   (other, arm): (weight * boundary + own) / (weight * boundary * lift + own)
// Each is the likelihood ratio, for which of the two arms was clicked, of the rate ratio boundary *
// lift against the rate ratio `boundary`. A `sign` of -1 takes the click back.
void CountEvidence(const v1::Stopping::Evidence& rule, const EvidenceDraw& draw, EvidenceSums& sums,
                   int sign = 1);

}  // namespace banditd
