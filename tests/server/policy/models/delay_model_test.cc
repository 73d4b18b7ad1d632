#include "server/policy/models/delay_model.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

#include "tests/support/counting.h"

namespace banditd {
namespace {

// Each arm gets ten selections a second, of which a tenth are clicked. The window is a day.
class Traffic {
 public:
  // `delay(arm, age)` draws the delay of a click on a selection that is now `age` old.
  template <typename Delay>
  Traffic(int arms, Millis now, Random& random, Delay delay) : arms_(arms), now_(now) {
    experiment_.mutable_reward()->set_kind(v1::Reward::CLICK);
    experiment_.mutable_reward()->mutable_window()->set_seconds(kDay / kSecond);
    for (Millis time = kSecond / 2; time < now; time += kSecond) {
      for (int arm = 0; arm < arms; ++arm) {
        CountSums(statistics_, time, arm, {.selections = 10});
        for (int clicks = std::binomial_distribution(10, 0.1)(random); clicks > 0; --clicks) {
          const Millis wait = delay(arm, now - time);
          if (time + wait > now) continue;
          CountSums(statistics_, time, arm, {0, 1, 1, 1});
          ++statistics_.delays[arm][DelayBucket(wait)];
        }
      }
      statistics_.Coarsen();
    }
  }

  // Each arm's delays are exponential, with a mean in seconds.
  static Traffic Exponential(const std::vector<double>& means, Millis now, Random& random) {
    return {static_cast<int>(means.size()), now, random, [&](int arm, Millis /*age*/) {
              return static_cast<Millis>(
                  std::exponential_distribution(1 / (means[arm] * kSecond))(random));
            }};
  }

  DelayModel Fit() const { return DelayModel({experiment_, statistics_, {}, arms_, now_}); }

  double Exposure(const DelayModel& model, int arm) const {
    double exposure = 0;
    for (size_t p = 0; const Period& period : statistics_.history.periods())
      exposure += static_cast<double>(period.arms.Get(arm).selections) * model.Observed(arm, p++);
    return exposure;
  }

 private:
  int arms_;
  Millis now_;
  v1::Experiment experiment_;
  Statistics statistics_;
};

// Returns the selections that exponential delays leave pending. Both arguments are in seconds.
double TruePending(double mean, double age) { return -10 * mean * std::expm1(-age / mean); }

TEST(DelayModel, PendingSelectionsAreLearnedFromCensoredRewards) {
  Random random(1);
  double mean = 0;
  for (int run = 0; run < 10; ++run)
    mean += Traffic::Exponential({600}, 4000 * kSecond, random).Fit().PendingSelections()[0] / 10;
  // The standard error is about 1%, and buckets half an octave wide add a few.
  EXPECT_NEAR(mean, TruePending(600, 4000), 400);
}

// No smooth curve fits all arms' delays together, which is no reason to think them all pending.
TEST(DelayModel, DelaysThatDifferAThousandfoldLeaveTheFastArmComplete) {
  Random random(1);
  const std::vector<double> pending =
      Traffic::Exponential({0.1, 100}, 600 * kSecond, random).Fit().PendingSelections();
  EXPECT_LT(pending[0], 100);
  EXPECT_NEAR(pending[1], TruePending(100, 600), 500);
}

TEST(DelayModel, ImmediateRewardsLeaveNothingPending) {
  Random random(1);
  const Traffic traffic(2, 100 * kSecond, random, [](int, Millis) { return Millis{3}; });
  EXPECT_EQ(traffic.Fit().PendingSelections(), std::vector<double>(2));
  EXPECT_EQ(traffic.Exposure(traffic.Fit(), 1), 1000);
}

TEST(DelayModel, ASlowArmGetsACurveOfItsOwn) {
  Random random(1);
  const Traffic traffic = Traffic::Exponential({10, 1000}, 6000 * kSecond, random);
  const DelayModel model = traffic.Fit();
  // Each mean delay has a standard error under 2%, and buckets add a few. One curve for both arms
  // would leave about 5,000 pending on each.
  EXPECT_NEAR(model.PendingSelections()[0] / TruePending(10, 6000), 1, 0.15);
  EXPECT_NEAR(model.PendingSelections()[1] / TruePending(1000, 6000), 1, 0.15);
  EXPECT_NEAR(traffic.Exposure(model, 1), 60'000 - TruePending(1000, 6000), 0.15 * 10'000);
  EXPECT_LT(std::sqrt(model.uncertainty(1).own_variance), 0.05);
}

TEST(DelayModel, AYoungSlowArmsExposureIsUncertainAndCoversTheTruth) {
  Random random(1);
  int covered = 0;
  for (int run = 0; run < 40; ++run) {
    // Only 14% of the slow arm's clicks have come.
    const Traffic traffic = Traffic::Exponential({10, 1000}, 300 * kSecond, random);
    const DelayModel model = traffic.Fit();
    const double deviation = std::sqrt(model.uncertainty(1).own_variance);
    EXPECT_GT(deviation, 0.1);
    EXPECT_LT(std::sqrt(model.uncertainty(0).own_variance), deviation / 4);
    const double error = std::log(traffic.Exposure(model, 1) / (3000 - TruePending(1000, 300)));
    if (std::abs(error) < 2 * deviation) ++covered;
  }
  EXPECT_GE(covered, 34);  // This is 38, less three binomial standard errors.
}

TEST(DelayModel, ClicksThatWereUploadedTogetherLeaveAlmostNothingPending) {
  Random random(1);
  const Traffic traffic(2, kHour, random, [](int, Millis age) { return age; });
  // Only the selections after the last click can be pending. Five seconds without one have a
  // probability of exp(-10).
  for (const double pending : traffic.Fit().PendingSelections()) EXPECT_LE(pending, 50);
}

}  // namespace
}  // namespace banditd
