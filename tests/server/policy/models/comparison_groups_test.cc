#include "server/policy/models/comparison_groups.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/server/policy/models/click_table.h"
#include "tests/server/policy/models/targeted_traffic.h"

namespace banditd {
namespace {

using ::testing::ElementsAre;

TEST(ComparisonGroups, SharedRequestsLinkArmsDirectlyOrThroughOthers) {
  TargetedTraffic traffic({1, 1, 1, 1, 1, 1}, 1);
  traffic.Serve({{0, 2}, {0.5, 0.5}, 0.01});
  traffic.Serve({{1, 3}, {0.5, 0.5}, 0.01});
  traffic.Serve({{5}, {1}, 0.01});
  EXPECT_THAT(FindComparisonGroups(traffic.ToObservations()), ElementsAre(1, 2, 1, 2, 0, 3));
  traffic.Serve({{2, 3}, {0.5, 0.5}, 0.01});
  EXPECT_THAT(FindComparisonGroups(traffic.ToObservations()), ElementsAre(1, 1, 1, 1, 0, 2));
}

TEST(ComparisonGroups, PlainRequestsLinkOnlyTheArmsOfOnePeriod) {
  Observations observations =
      ClickTable::Draw(
          4, 4, 1, [](int p, int arm) { return p / 2 == arm / 2 ? 1000 : 0; },
          [](int, int) { return 0.01; })
          .ToObservations();
  EXPECT_THAT(FindComparisonGroups(observations), ElementsAre(1, 1, 2, 2));
  // Arm 0 then has all its data before a change point.
  observations.Split(0, 2);
  EXPECT_THAT(FindComparisonGroups(observations), ElementsAre(1, 1, 2, 2));
}

}  // namespace
}  // namespace banditd
