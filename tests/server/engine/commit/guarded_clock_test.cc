#include "server/engine/commit/guarded_clock.h"

#include <gtest/gtest.h>

#include <array>

#include "server/engine/commit/purge_horizon.h"

namespace banditd {
namespace {

constexpr Millis kStart = 1'900'000'000'000;

class GuardedClockTest : public testing::Test {
 protected:
  Millis TrueTime() const { return kStart + steady; }
  // Checks the clock once a second.
  void Pass(int seconds, std::optional<Millis> database_error = {}) {
    for (int i = 0; i < seconds; ++i) {
      steady += kSecond;
      clock.Check(database_error ? std::optional(TrueTime() + *database_error) : std::nullopt);
    }
  }

  Millis steady = 0;
  Millis wall_error = 0;
  GuardedClock clock{[this] { return TrueTime() + wall_error; }, [this] { return steady; }};
};

TEST_F(GuardedClockTest, DriftIsFollowedAtOnce) {
  wall_error = 300;
  Pass(1);
  EXPECT_EQ(clock.Now(), TrueTime() + 300);
  EXPECT_FALSE(clock.InDoubt());
}

TEST_F(GuardedClockTest, AStepIsFollowedOnlyOnceItHasLasted) {
  for (const Millis error : {2 * kDay, -2 * kDay}) {
    const Millis before = std::exchange(wall_error, error);
    Pass(29);
    EXPECT_EQ(clock.Now(), TrueTime() + before);
    EXPECT_EQ(clock.Skew(), error - before);
    EXPECT_TRUE(clock.InDoubt());
    Pass(2);
    EXPECT_EQ(clock.Now(), TrueTime() + error);
    EXPECT_FALSE(clock.InDoubt());
  }
}

TEST_F(GuardedClockTest, AStepOfOneClockOfTwoIsNeverFollowed) {
  Pass(1, 0);
  for (const Millis error : {kDay, Millis{0}}) {
    wall_error = error;
    Pass(100, kDay - error);
    EXPECT_EQ(clock.Now(), TrueTime());
    EXPECT_TRUE(clock.InDoubt());
  }
  wall_error = kDay;
  Pass(31, kDay);
  EXPECT_EQ(clock.Now(), TrueTime() + kDay);
  EXPECT_FALSE(clock.InDoubt());
}

TEST_F(GuardedClockTest, AServerThatStartsFarFromTheDatabaseTakesItsTime) {
  Pass(100, kHour);
  EXPECT_EQ(clock.Now(), TrueTime() + kHour);
  EXPECT_TRUE(clock.InDoubt());
}

TEST_F(GuardedClockTest, ThePurgeHorizonGainsAQuarterAndWaitsWhileInDoubt) {
  PurgeHorizon horizon;
  EXPECT_EQ(horizon.Advance(clock), kStart);
  wall_error = kHour;
  Pass(10);
  EXPECT_EQ(horizon.Advance(clock), std::nullopt);
  Pass(100);
  EXPECT_EQ(horizon.Advance(clock), kStart + 125 * kSecond);
  steady += 5 * kHour;
  EXPECT_EQ(horizon.Advance(clock), TrueTime() + kHour);
}

TEST_F(GuardedClockTest, ThePurgeHorizonGainsNoFasterOnSeveralReplicas) {
  std::array<PurgeHorizon, 3> replicas;
  for (PurgeHorizon& replica : replicas) replica.AddRecorded(kStart - kDay);
  for (int second = 0; second < 100; ++second) {
    Pass(1);
    for (PurgeHorizon& writer : replicas) {
      writer.Advance(clock);
      for (PurgeHorizon& reader : replicas) reader.AddRecorded(writer.time());
    }
  }
  // The first second only starts the count.
  EXPECT_EQ(replicas[0].time(), kStart - kDay + 99 * kSecond * 5 / 4);
}

}  // namespace
}  // namespace banditd
