#include "server/net/memory_budget.h"

#include "tests/support/helpers.h"

namespace banditd {
namespace {

using enum MemoryBudget::Need;

// Makes calls of 10 bytes until one is refused, and returns the bytes that it got.
int64_t Fill(MemoryBudget& budget, const std::string& connection) {
  int64_t held = 0;
  for (; budget.HasRoom(connection, kLargeCall); held += 10) budget.Charge(connection, 10);
  return held;
}

TEST(MemoryBudget, EachGreedyConnectionGetsAThirdOfWhatIsLeft) {
  MemoryBudget budget(900);
  EXPECT_EQ(Fill(budget, "a"), 300);
  EXPECT_FALSE(budget.IsAmple());
  EXPECT_TRUE(budget.HasRoom("a", kMoreWork));
  EXPECT_EQ(Fill(budget, "b"), 200);
  budget.Charge("a", -300);
  EXPECT_TRUE(budget.IsAmple());
}

TEST(MemoryBudget, ManyConnectionsStayWithinTheLimitAndLeaveSmallCalls) {
  MemoryBudget budget(900);
  int64_t total = 0;
  for (int i = 0; i < 100; ++i) total += Fill(budget, std::to_string(i));
  EXPECT_EQ(total, 900);
  EXPECT_FALSE(budget.HasRoom("0", kSmallCall));
  EXPECT_TRUE(budget.HasRoom("bystander", kSmallCall));
}

}  // namespace
}  // namespace banditd
