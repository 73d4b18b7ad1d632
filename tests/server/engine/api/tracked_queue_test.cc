#include "server/engine/api/tracked_queue.h"

#include "tests/support/test_engine.h"

namespace banditd {
namespace {

TEST(TrackedQueue, IsBoundedAndOneRepeatedIdCannotFillIt) {
  const TestStore store(Database::kSqlite);
  TestEngine engine(store);
  engine.Create("{name: e, arms: [A]}");
  const auto decisions = engine.ChooseMany(200);
  TrackedQueue queue(16'000);
  for (int i = 0; i < 1000; ++i) EXPECT_TRUE(queue.Push({decisions[0].decision_id()}));
  const size_t repeats = queue.size();

  size_t taken = 0;
  for (size_t i = 1; i < decisions.size(); ++i) taken += queue.Push({decisions[i].decision_id()});
  EXPECT_GT(taken, 2 * repeats);
  EXPECT_LT(taken, decisions.size() - 1);

  // Those that are being committed keep their room, since they may come back.
  const std::vector<TrackedEvent> batch = queue.Take(1000);
  EXPECT_FALSE(queue.Push({decisions.back().decision_id()}));
  for (const TrackedEvent& event : batch) queue.Release(event);
  EXPECT_TRUE(queue.empty());
  EXPECT_TRUE(queue.Push({decisions.back().decision_id()}));
}

}  // namespace
}  // namespace banditd
