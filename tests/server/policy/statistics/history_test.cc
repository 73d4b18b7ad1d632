#include "server/policy/statistics/history.h"

#include <rapidcheck.h>

#include <algorithm>

#include "tests/support/helpers.h"

namespace banditd {
namespace {

TEST(History, CoarseningKeepsTotalsAndOrderWithinItsBound) {
  EXPECT_TRUE(rc::check([] {
    History history;
    ArmSums expected;
    for (int left = *rc::gen::inRange(1, 600); left > 0; --left) {
      const auto first = *rc::gen::resize(100, rc::gen::inRange<Millis>(0, 1'000'000));
      const int arm = *rc::gen::inRange(0, 5);
      history.At(first, first + *rc::gen::inRange(0, 9)).arms[arm] += {3, 1, 2};
      expected[arm] += {3, 1, 2};
      history.Coarsen(SIZE_MAX);
    }
    ArmSums total;
    Millis last = -1;
    for (const Period& period : history.periods()) {
      RC_ASSERT(period.first > std::exchange(last, period.last));
      total += period.arms;
    }
    RC_ASSERT(total == expected);
    RC_ASSERT(history.periods().size() <= 80U);
  }));
}

TEST(History, TheOrderOfRewardsDoesNotMatter) {
  History selections;
  std::vector<Millis> rewarded;
  for (Millis time = 1000; time < 50'000; time += 7) {
    selections.At(time, time).arms[0] += {.selections = 1};
    selections.Coarsen(SIZE_MAX);
    if (time % 5 == 0) rewarded.push_back(time);
  }
  const auto with_rewards = [&] {
    History history = selections;
    for (const Millis time : rewarded) {
      history.At(time, time).arms[0] += {.rewards = 1, .sum = 1};
      history.Coarsen(SIZE_MAX);
    }
    return history;
  };
  const History in_order = with_rewards();
  std::ranges::shuffle(rewarded, Random(1));
  EXPECT_EQ(with_rewards(), in_order);
}

}  // namespace
}  // namespace banditd
