#include "server/base/duty_cycle.h"

#include <gtest/gtest.h>

namespace banditd {
namespace {

TEST(DutyCycle, AllowsOneBurstAndThenATenthOfTheTime) {
  using std::chrono::milliseconds;
  DutyCycle duty(milliseconds(90));
  // A long rest earns no more than the first did.
  for (const auto begin : {std::chrono::hours(1), std::chrono::hours(9)}) {
    DutyCycle::Steady::time_point now(begin);
    const auto end = now + std::chrono::seconds(10);
    int at_once = 0;
    int in_all = 0;
    for (; now < end; now = std::max(now + milliseconds(1), duty.next_start())) {
      if (now == DutyCycle::Steady::time_point(begin + milliseconds(in_all))) ++at_once;
      ++in_all;
      duty.Charge(now, now + milliseconds(1));
    }
    // A tenth of the burst is earned back while it lasts.
    EXPECT_NEAR(at_once, 100, 1);
    EXPECT_NEAR(in_all, 90 + 1000, 1);
  }
}

}  // namespace
}  // namespace banditd
