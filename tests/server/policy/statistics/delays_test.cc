#include "server/policy/statistics/delays.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "server/base/random.h"
#include "server/policy/models/pending_rewards.h"

namespace banditd {
namespace {

// The lower edges of the buckets from bucket 1 on: 4, 6, 8, 12, 16, 24 and so on.
std::vector<Millis> BucketEdges() {
  std::vector<Millis> edges{4, 6};
  while (edges.back() < 30 * kDay) edges.push_back(2 * edges[edges.size() - 2]);
  return edges;
}

TEST(Delays, BucketsAreHalfAnOctaveWide) {
  EXPECT_EQ(DelayBucket(-1), 0);
  int bucket = 0;
  for (const Millis edge : BucketEdges()) {
    EXPECT_EQ(DelayBucket(edge - 1), bucket);
    EXPECT_EQ(DelayBucket(edge), ++bucket);
    EXPECT_EQ(BucketBegin(bucket), edge);
  }
}

struct Selection {
  Millis time;
  int arm;
  // It is empty if no reward has arrived.
  std::optional<Millis> delay;
};

// Each selection has a period of its own, so the history loses nothing and a sum over the raw
// selections must agree with the estimates up to rounding.
class RawDelays : public testing::Test {
 protected:
  static constexpr Millis kNow = 2100;
  static constexpr double kRounding = 1e-9;

  // Arm 1 starts late and has the longer delays. A tenth of all rewards are immediate.
  void Simulate(double mean_delay) {
    Random random(5);
    for (Millis time = 0; time < kNow; time += 3) {
      Selection selection{time, time > 500 && Uniform(random) < 0.5 ? 1 : 0};
      const double mean = Uniform(random) < 0.1 ? 0 : mean_delay * (1 + 0.5 * selection.arm);
      const auto delay = static_cast<Millis>(-mean * std::log1p(-Uniform(random)));
      if (Uniform(random) < 0.6 && time + delay <= kNow) selection.delay = delay;
      Add(selection);
    }
  }

  void Add(const Selection& selection) {
    selections_.push_back(selection);
    history_.At(selection.time, selection.time).arms[selection.arm].selections += 1;
  }

  std::vector<Selection> SelectionsOf(int arm) const {
    std::vector<Selection> found = selections_;
    std::erase_if(found, [&](const Selection& each) { return arm != kNoArm && each.arm != arm; });
    return found;
  }

  Delays Histogram(int arm) const {
    Delays delays;
    for (const Selection& selection : SelectionsOf(arm)) {
      if (selection.delay) ++delays[DelayBucket(*selection.delay)];
    }
    return delays;
  }

  // Returns F as a function of age. Each reward is weighted by the inverse of the number of
  // selections that were old enough to show its delay, and spread evenly over its bucket.
  auto ReferenceCdf(int source) const {
    const auto elapsed = [edges = BucketEdges()](Millis delay, double age) {
      if (delay < edges[0]) return 1.0;
      const auto end = std::ranges::upper_bound(edges, delay);
      const auto begin = static_cast<double>(end[-1]);
      return std::clamp((age - begin) / (static_cast<double>(*end) - begin), 0.0, 1.0);
    };
    const std::vector<Selection> selections = SelectionsOf(source);
    std::vector<std::pair<Millis, double>> weights;
    for (const Selection& rewarded : selections) {
      if (!rewarded.delay) continue;
      const Millis delay = *rewarded.delay;
      double at_risk = 0;
      for (const Selection& other : selections) at_risk += elapsed(delay, Age(other));
      weights.emplace_back(delay,
                           1 / std::max(at_risk, 0.05 * static_cast<double>(selections.size())));
    }
    return [=, max_age = Age(selections.front())](double age) {
      double by_age = 0;
      double by_max_age = 0;
      for (const auto& [delay, weight] : weights) {
        by_age += weight * elapsed(delay, age);
        by_max_age += weight * elapsed(delay, max_age);
      }
      return std::min(1.0, by_age / by_max_age);
    };
  }

  static double Age(const Selection& selection) {
    return static_cast<double>(kNow - selection.time);
  }

  std::vector<Selection> selections_;
  History history_;
};

TEST_F(RawDelays, ThePendingRatioMatchesASumOverSelectionsAndTheTail) {
  Simulate(300);
  // Almost no selection has reached this delay's bucket, so the floor on those at risk applies.
  selections_.front().delay = 2090;
  for (const int source : {kNoArm, 1}) {
    const auto cdf = ReferenceCdf(source);
    const double first_half = cdf(Age(SelectionsOf(source).front()) / 2);
    // This adds up the halves one at a time, in units of the rewards seen within the greatest age.
    double with_tail = 0;
    for (int half = 0; half < 200; ++half)
      with_tail += first_half * std::pow(1 / first_half - 1, half);
    double eventual = 0;
    double arrived = 0;
    for (const Selection& selection : SelectionsOf(1)) {
      eventual += with_tail;
      arrived += cdf(Age(selection));
    }
    EXPECT_NEAR(PendingRewardRatio(history_, Histogram(source), source, 1, kNow),
                (eventual - arrived) / arrived, kRounding);
  }
}

TEST_F(RawDelays, ThePendingRatioIsInfiniteWhileDelaysLookAsLongAsTheExperiment) {
  for (Millis time = 0; time < 200; ++time) Add({time, 0, time % 4 == 0 ? 100 : 1500});
  EXPECT_TRUE(std::isinf(PendingRewardRatio(history_, Histogram(0), 0, 0, kNow)));
}

TEST_F(RawDelays, ImmediateRewardsLeaveNothingPending) {
  Simulate(0);
  EXPECT_EQ(PendingRewardRatio(history_, Histogram(1), 1, 1, kNow), 0);
}

}  // namespace
}  // namespace banditd
