// A store that a release wrote opens whole, and its decision ids still count exactly once.
#include <set>

#include "server/store/check.h"
#include "tests/formats/released_store.h"
#include "tests/support/test_engine.h"

namespace banditd {
namespace {

class ReleasedStoreTest : public testing::TestWithParam<Database> {};
ON_BOTH_DATABASES(ReleasedStoreTest);

TEST_P(ReleasedStoreTest, HoldsEveryKindOfThing) {
  const ReleasedStore released(GetParam());
  for (const char* table : {"log", "checkpoints", "hours", "marks", "audit"})
    EXPECT_GT(released.store().CountRows(table), 1) << table;
  std::set<v1::Outcome> outcomes;
  for (const fixture::Feedback& feedback : released.fixture().feedback())
    outcomes.insert(feedback.outcome());
  EXPECT_THAT(outcomes, testing::ElementsAre(v1::OUTCOME_UNSPECIFIED, v1::APPLIED, v1::DUPLICATE,
                                             v1::EXPIRED));
}

TEST_P(ReleasedStoreTest, OpensWholeAndCountsItsPendingIdsOnce) {
  const ReleasedStore released(GetParam());
  const auto check = [&] {
    return Must(CheckStore(*Must(released.store().Connect()),
                           [](const std::string& fault) { ADD_FAILURE() << fault; }));
  };
  const CheckSummary before = check();
  EXPECT_EQ(before.version, 1);
  EXPECT_EQ(before.rows_without_checksum, before.rows);
  released.ExpectWhole(released.store());
  const CheckSummary after = check();
  EXPECT_LE(after.rows_without_checksum, released.store().CountRows("hours") +
                                             released.store().CountRows("marks") +
                                             released.store().CountRows("audit"));
}

TEST_P(ReleasedStoreTest, OfFormatTwoOpensWholeWithItsEventsAndVisitors) {
  const ReleasedStore released(GetParam(), "0.2.0");
  const CheckSummary summary = Must(CheckStore(
      *Must(released.store().Connect()), [](const std::string& fault) { ADD_FAILURE() << fault; }));
  EXPECT_EQ(summary.version, 2);
  EXPECT_EQ(summary.rows_without_checksum, 0);
  EXPECT_GT(released.fixture().visits_size(), 0);
  released.ExpectWhole(released.store());
}

TEST_P(ReleasedStoreTest, OnlyARewardThatItDidNotCountCanBeRetracted) {
  const ReleasedStore released(GetParam());
  TestEngine engine(released.store(), released.fixture().time());
  std::set<std::string> seen;
  std::set<v1::Outcome> tried;
  for (const fixture::Feedback& feedback : released.fixture().feedback()) {
    const std::string& id = feedback.decision_id();
    if (feedback.is_impression() || !seen.insert(id).second) continue;
    tried.insert(feedback.outcome());
    if (feedback.outcome() == v1::DUPLICATE) {
      EXPECT_THAT(engine.Retract(id), FailsWith(absl::StatusCode::kFailedPrecondition, "0.1.0"));
    } else if (feedback.outcome() == v1::APPLIED) {
      Must(engine.Reward(id, feedback.reward()));
      EXPECT_EQ(Must(engine.Retract(id)), v1::APPLIED);
    }
  }
  EXPECT_THAT(tried, testing::IsSupersetOf({v1::APPLIED, v1::DUPLICATE}));
}

}  // namespace
}  // namespace banditd
