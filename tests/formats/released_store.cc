#include "tests/formats/released_store.h"

#include <filesystem>

#include "google/protobuf/util/json_util.h"
#include "server/base/read_file.h"
#include "tests/formats/contents.h"

namespace banditd {
namespace {

// Better statistics may move an estimate, but not overturn a leader that was this likely.
constexpr double kCertain = 0.99;

// The part of a report that no statistical method has a say in.
v1::Report RawFigures(const v1::Report& report) {
  v1::Report raw;
  raw.set_state(report.state());
  raw.set_epsilon(report.epsilon());
  raw.set_winner(report.winner());
  raw.set_winner_final(report.winner_final());
  raw.set_decisions(report.decisions());
  raw.set_running_decisions(report.running_decisions());
  raw.set_reward_sum(report.reward_sum());
  raw.set_expired_rewards(report.expired_rewards());
  raw.set_skipped_names(report.skipped_names());
  for (const v1::BudgetReport& budget : report.budgets())
    raw.add_budgets()->set_used(budget.used());
  for (const v1::ArmReport& arm : report.arms()) {
    v1::ArmReport& copy = *raw.add_arms();
    copy.set_name(arm.name());
    copy.set_state(arm.state());
    copy.set_selections(arm.selections());
    copy.set_rewards(arm.rewards());
    copy.set_reward_sum(arm.reward_sum());
    copy.set_retracted_sum(arm.retracted_sum());
    copy.set_spend(arm.spend());
    for (const v1::MetricReport& metric : arm.metrics())
      copy.add_metrics()->set_reward_sum(metric.reward_sum());
  }
  return raw;
}

std::string RawJson(fixture::Contents contents, const std::string& release) {
  for (fixture::Contents::Experiment& entry : *contents.mutable_experiments()) {
    *entry.mutable_report() = RawFigures(entry.report());
    if (release != "0.1.0") continue;
    // That release had none of these.
    entry.mutable_definition()->mutable_reward()->clear_retract_for();
    for (v1::HourlyTotal& total : *entry.mutable_totals()) {
      total.clear_final();
      total.clear_experiment();
    }
  }
  // Nor did it record what an experiment did by itself.
  auto& changes = *contents.mutable_changes();
  changes.erase(
      std::remove_if(changes.begin(), changes.end(),
                     [](const v1::Change& change) { return change.caller() == kServerCaller; }),
      changes.end());
  return ToJson(contents, true);
}

void ExpectSameLearning(const v1::Report& found, const v1::Report& released) {
  SCOPED_TRACE(released.name());
  for (int i = 0; i < released.arms_size(); ++i) {
    const v1::ArmReport& arm = released.arms(i);
    EXPECT_GT(found.arms(i).probability_best(), arm.probability_best() > kCertain ? 0.9 : -1);
    if (!arm.has_estimate()) continue;
    EXPECT_THAT(
        found.arms(i).estimate().mean(),
        testing::AllOf(testing::Ge(arm.estimate().low()), testing::Le(arm.estimate().high())));
  }
  ASSERT_EQ(found.segments_size(), released.segments_size());
  for (int i = 0; i < released.segments_size(); ++i) {
    const v1::Segment& segment = released.segments(i);
    EXPECT_EQ(found.segments(i).value(), segment.value());
    EXPECT_EQ(found.segments(i).observations(), segment.observations());
    if (segment.probability_best() <= kCertain) continue;
    EXPECT_EQ(found.segments(i).leader(), segment.leader());
  }
}

void ExpectSame(const fixture::Contents& found, const fixture::Contents& released,
                const std::string& release) {
  ASSERT_EQ(RawJson(found, release), RawJson(released, release));
  for (int i = 0; i < released.experiments_size(); ++i)
    ExpectSameLearning(found.experiments(i).report(), released.experiments(i).report());
}

}  // namespace

ReleasedStore::ReleasedStore(Database database, std::string release)
    : release_(std::move(release)), store_(database) {
  const std::filesystem::path folder = FIXTURES "/" + release_;
  const bool is_sqlite = database == Database::kSqlite;
  if (is_sqlite) {
    std::filesystem::copy(folder / "sqlite", store_.place());
  } else {
    MustRun({PostgresServer::Program("pg_restore"), "--dbname", store_.place(),
             folder / "postgres.dump"});
  }
  const std::string json = Must(ReadFile(folder / (is_sqlite ? "sqlite.json" : "postgres.json")));
  if (!google::protobuf::util::JsonStringToMessage(json, &fixture_).ok())
    throw std::runtime_error("the fixture does not parse");
}

void ReleasedStore::ExpectWhole(const TestStore& store) const {
  std::optional<TestEngine> engine(std::in_place, store, fixture_.time());
  ExpectSame(ReadContents(*engine), fixture_.before(), release_);
  for (const fixture::Feedback& feedback : fixture_.feedback()) {
    const absl::StatusOr<v1::Outcome> outcome = Send(*engine, feedback);
    if (feedback.outcome() == v1::OUTCOME_UNSPECIFIED) {
      EXPECT_THAT(outcome, FailsWith(absl::StatusCode::kNotFound, "deleted"));
    } else {
      EXPECT_EQ(Must(outcome), feedback.outcome()) << feedback.decision_id();
    }
  }
  EXPECT_TRUE(Eventually([&] { return engine->Report("nearly-proved").winner_final(); }));
  ExpectSame(ReadContents(*engine), fixture_.after(), release_);

  engine.emplace(store, fixture_.time());
  for (const fixture::Feedback& feedback : fixture_.feedback()) {
    if (feedback.outcome() != v1::APPLIED) continue;
    EXPECT_EQ(Must(Send(*engine, feedback)), v1::DUPLICATE) << feedback.decision_id();
  }
  ExpectSame(ReadContents(*engine), fixture_.after(), release_);
  for (const fixture::Visit& visit : fixture_.visits())
    EXPECT_EQ(engine->ChooseMany(1, visit.request())[0].arm(), visit.arm());
}

}  // namespace banditd
