#include "server/policy/models/low_bids.h"

#include <gmock/gmock.h>

#include <vector>

#include "tests/server/policy/models/click_table.h"

namespace banditd {
namespace {

// Arm 0 bids 10 and has a rate of 2%. Arm 1 has had `selections` and no click. Arm 2 is a house ad,
// which bids nothing and is served most.
std::vector<LowBidder> LowBiddersWith(double bid, double selections, bool is_revenue = false) {
  ClickTable table{1, 3};
  table.exposure.push_back({10'000, selections, 1e6});
  table.clicks.push_back({200, 0, 20'000});
  const Observations observations = table.ToObservations();
  const std::vector<double> bids{10, bid, 0};
  return FindLowBidders(observations, RateModel::Fit(observations, {}), table.AllArms(),
                        {.by_arm = bids, .max_mean = 1, .is_revenue = is_revenue});
}

TEST(LowBids, OneMayBeTheBestUntilItHasBeenTried) {
  const std::vector<LowBidder> untried = LowBiddersWith(1, 0);
  ASSERT_EQ(untried.size(), 1);
  EXPECT_EQ(untried[0].arm, 1);
  EXPECT_NEAR(untried[0].rate_to_beat, 0.2, 0.01);
  EXPECT_GT(untried[0].probability, 0.05);
  // At that rate, 50 selections would have had 10 clicks.
  EXPECT_LT(LowBiddersWith(1, 50).at(0).probability, 0.001);
}

TEST(LowBids, OneThatNeverSellsIsRuledOutLaterAndForGood) {
  EXPECT_GT(LowBiddersWith(1, 50, true).at(0).probability, 0.02);
  for (const double selections : {500.0, 50'000.0})
    EXPECT_LT(LowBiddersWith(1, selections, true).at(0).probability, 0.001);
}

TEST(LowBids, AnEqualBidIsNotLowAndATinyOneCannotWin) {
  for (const double bid : {10.0, 0.1, 0.0}) EXPECT_THAT(LowBiddersWith(bid, 0), testing::IsEmpty());
}

}  // namespace
}  // namespace banditd
