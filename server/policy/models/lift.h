#pragma once

#include <optional>

#include "server/policy/models/assessment.h"

namespace banditd {

// How much more the policy's requests earn than the holdout's, as a share of what those earn.
//
// Its interval is an asymptotic confidence sequence (Waudby-Smith and others, arXiv:2103.06476), so
// it holds however often it is read. It rests only on the holdout's coin, as in Liang and Bojinov,
// arXiv:2311.05794, and so holds whatever the base rate and the policy do. The weak case is a
// policy whose rewards come later than the holdout's: it looks worse until they are in.
struct Lift {
  static Lift Of(v1::Reward::Kind kind, const SumMap<bool, LiftSums>& groups);

  // There is none while the holdout has earned too little to divide by.
  std::optional<Assessment::Estimate> estimate;
  // It is 1 or -1 once the policy is known to earn more or less, even if there is no estimate yet.
  int direction = 0;
  // About how much longer it takes to show a lift of kLiftWorthShowing, or the estimated one if
  // that is larger. It is 0 if that has been long enough, and unknown until some rewards have come.
  std::optional<Millis> time_needed;
};

inline constexpr double kLiftWorthShowing = 0.1;

}  // namespace banditd
