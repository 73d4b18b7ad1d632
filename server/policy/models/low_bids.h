// The rate model's prior takes the arms' rates to be alike. By that alone, an arm with a low bid
// could not win and would never be tried, though low bids often go with high rates.
#pragma once

#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "server/policy/models/rate_model.h"
#include "server/policy/plan.h"

namespace banditd {

// An arm that is better than it seems has one of these multiples of the rate that it must beat.
// They are judgements.
inline constexpr std::array kSurpriseLifts{1.25F, 2.0F};

struct TypicalBids {
  static TypicalBids Of(const PolicyInput& input);

  // It is empty if there are no bids.
  std::span<const double> by_arm;
  // No arm's mean reward can be higher.
  double max_mean = HUGE_VAL;
  // Whether an arm can make up for its bid by the size of its rewards too.
  bool is_revenue = false;
};

// An arm that bids less than the incumbent, which is the most valuable of those now being served.
struct LowBidder {
  int arm;
  // The rate at which it would equal the incumbent in value.
  double rate_to_beat;
  // The probability that it has beaten that rate from the start.
  double probability;
};

// Leaves out any arm that no rate could make the best.
std::vector<LowBidder> FindLowBidders(const Observations& observations, const RateModel& model,
                                      std::span<const int> active, const TypicalBids& bids);

}  // namespace banditd
