#include "absl/time/time.h"
#include "tests/support/test_engine.h"

namespace banditd {
namespace {

class TotalsTest : public testing::TestWithParam<Database> {
 protected:
  static constexpr Millis kFirstHour = TestEngine::kStart / kHour * kHour;

  // One line for each: hours since the first, arm, selections, reward sum, and whether it is open.
  std::string Totals(v1::ListTotalsRequest request = {}) {
    request.set_name("e");
    std::ostringstream text;
    const v1::ListTotalsResponse response = Must(engine->operations.ListTotals(request));
    for (const v1::HourlyTotal& total : response.totals()) {
      text << (ToMillis(total.hour()) - kFirstHour) / kHour << total.arm() << " "
           << total.selections() << " " << total.reward_sum() << (total.open() ? " open;" : ";");
    }
    return text.str();
  }

  TestStore store{GetParam()};
  std::optional<TestEngine> engine{std::in_place, store, kFirstHour + kHour - 1};
};
ON_BOTH_DATABASES(TotalsTest);

TEST_P(TotalsTest, FollowDecisionTimeThroughCheckpointsAndRestarts) {
  engine->Create("{name: e, arms: [A, B], reward: {kind: REVENUE, window: 1h}}");
  const auto early = engine->ChooseMany(3, "A");
  engine->now += 1;
  Must(engine->operations.Pause(TestEngine::Named<v1::PauseExperimentRequest>(), "test"));
  engine->ChooseMany(2, "B");
  Must(engine->Reward(early[0].decision_id(), 2.5));
  EXPECT_EQ(Totals(), "0A 3 2.5 open;1B 2 0 open;");

  engine->now += 20 * kSecond;
  ASSERT_TRUE(Eventually([&] { return store.CountRows("hours") == 2; }));
  Must(engine->Reward(early[1].decision_id(), 1));
  EXPECT_EQ(Totals(), "0A 3 3.5 open;1B 2 0 open;");
  engine.emplace(store, kFirstHour + 2 * kHour + 1);
  EXPECT_EQ(Totals(), "0A 3 3.5;1B 2 0 open;");

  v1::ListTotalsRequest until;
  until.mutable_end_time()->set_seconds((kFirstHour + kHour) / kSecond);
  EXPECT_EQ(Totals(until), "0A 3 3.5;");
}

TEST_P(TotalsTest, AnHourClosesByTheWindowThatItsDecisionsWereMadeWith) {
  engine->Create("{name: e, arms: [A], reward: {window: 2h}}");
  engine->Choose();
  engine->now += 3 * kHour;
  engine->Choose();
  Must(engine->Update("{name: e, reward: {window: 1m}}"));
  engine->now += kHour;
  engine->Choose();
  engine->now += kHour / 2;
  EXPECT_EQ(Totals(), "0A 1 0;3A 1 0 open;4A 1 0;");
  Must(engine->Update("{name: e, reward: {window: 30d}}"));
  engine->now += kHour;
  EXPECT_EQ(Totals(), "0A 1 0;3A 1 0;4A 1 0;");
}

TEST_P(TotalsTest, GoOnlyAfterTheRetention) {
  engine->Create("{name: e, arms: [A]}");
  const auto serve_after = [&](Millis gap, int64_t rows) {
    engine->now += gap;
    engine->Choose();
    EXPECT_TRUE(Eventually([&] {
      engine->now += kSecond;
      return engine->IsAsleep() && store.CountRows("hours") == rows;
    }));
  };
  serve_after(0, 1);
  serve_after(399 * kDay, 2);
  serve_after(2 * kDay, 2);
  EXPECT_THAT(Totals(), Not(testing::StartsWith("0A")));
}

TEST_P(TotalsTest, DaysFollowAZoneThroughAChangeOfItsClocks) {
  // In Berlin, 31 March 2030 has 23 hours, from 23:00 UTC the day before.
  engine->now =
      absl::ToUnixMillis(absl::FromCivil(absl::CivilHour(2030, 3, 30, 22), absl::UTCTimeZone()));
  const Millis start = engine->now;
  engine->Create("{name: e, arms: [A], reward: {window: 1m}}");
  for (int hour = 0; hour < 26; ++hour, engine->now += kHour) engine->Choose();
  const auto day = [&](int hours, const char* rest) {
    return absl::StrCat((start - kFirstHour) / kHour + hours, rest);
  };
  v1::ListTotalsRequest request;
  request.set_days_in_zone("Europe/Berlin");
  EXPECT_EQ(Totals(request), day(-23, "A 1 0;") + day(1, "A 23 0;") + day(24, "A 2 0 open;"));

  // India's midnight is at 18:30 UTC, so its days run from 19:00.
  request.set_days_in_zone("Asia/Kolkata");
  request.mutable_start_time()->set_seconds((start + 20 * kHour + kHour / 2) / kSecond);
  EXPECT_EQ(Totals(request), day(21, "A 5 0 open;"));
}

TEST_P(TotalsTest, OfAllExperimentsComeWholeOverSeveralPages) {
  std::string arms;
  for (int i = 0; i < 700; ++i) absl::StrAppend(&arms, std::string(120, 'x'), i, ",");
  for (const std::string name : {"a", "b", "c", "idle"}) {
    engine->Create(absl::StrCat("{name: ", name, ", arms: [", arms,
                                "], policy: {epsilon_greedy: {constant: 1}}}"));
  }
  for (int hour = 0; hour < 6; ++hour, engine->now += kHour) {
    for (const std::string name : {"a", "b", "c"})
      engine->ChooseMany(2000, Yaml<v1::ChooseArmRequest>("experiment: " + name));
  }
  std::map<std::string, int64_t> selections;
  v1::ListTotalsRequest request;
  int pages = 0;
  do {
    const auto page = Must(engine->operations.ListTotals(request, Scope({"a", "c", "i*"})));
    for (const v1::HourlyTotal& total : page.totals())
      selections[total.experiment()] += total.selections();
    request.set_page_token(page.next_page_token());
    ++pages;
  } while (!request.page_token().empty());
  EXPECT_GT(pages, 1);
  EXPECT_EQ(selections, (std::map<std::string, int64_t>{{"a", 12'000}, {"c", 12'000}}));
  request.set_page_token("b/0");
  EXPECT_THAT(engine->operations.ListTotals(request, Scope({"a"})),
              FailsWith(absl::StatusCode::kPermissionDenied, "limited"));
}

}  // namespace
}  // namespace banditd
