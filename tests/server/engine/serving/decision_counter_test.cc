#include "server/engine/serving/decision_counter.h"

#include "tests/support/counting.h"
#include "tests/support/helpers.h"

namespace banditd {
namespace {

TEST(DecisionCounter, CountsAddUpWhateverTheTimesAndPhasesAndFailedCommits) {
  Random random(2);
  DecisionCounter counter;
  UncommittedCounts drained;
  Statistics expected;
  Millis now = 5 * kHour - 20 * kSecond;
  for (int step = 0; step < 3000; ++step) {
    now += static_cast<Millis>(UniformIndex(random, 50)) - 10;  // A clock may step back.
    const int arms = 3 + step / 100;
    counter.SetTime(now, 16, arms);
    const auto arm = static_cast<int>(UniformIndex(random, arms));
    const bool running = Uniform(random) < 0.8;
    const bool selected = Uniform(random) < 0.9;
    counter.Count(arm, running, selected);
    ++(running ? expected.running_decisions : expected.other_decisions);
    if (selected) CountSums(expected, now, arm, {.selections = 1}, running);
    if (step % 70 != 0) continue;
    drained.Compact();
    counter.MoveTo(drained);
  }
  Statistics found;
  drained.AddTo(found);
  counter.AddTo(found);
  EXPECT_EQ(found.running_decisions, expected.running_decisions);
  EXPECT_EQ(found.other_decisions, expected.other_decisions);
  EXPECT_TRUE(found.learned == expected.learned);
  EXPECT_TRUE(found.raw_only == expected.raw_only);
  EXPECT_TRUE(found.hours == expected.hours);
  EXPECT_EQ(found.hours.size(), 2U);
  ArmSums in_periods;
  for (const Period& period : found.history.periods()) in_periods += period.arms;
  EXPECT_TRUE(in_periods == expected.learned);
}

TEST(DecisionCounter, DamagedCountsAreRefused) {
  for (const std::vector<int64_t>& counts :
       std::vector<std::vector<int64_t>>{{1000, 0, 1},
                                         {1000, 0, 1, 1, 2, 0, 1},
                                         {1000, 0, 1, 1, -1},
                                         {1000, 0, 1, 1, 1, -3, 1}}) {
    Statistics statistics;
    EXPECT_THAT(AddTraffic(counts, nullptr, statistics),
                FailsWith(absl::StatusCode::kDataLoss, "damaged"));
  }
}

}  // namespace
}  // namespace banditd
