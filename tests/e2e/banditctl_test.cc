#include "client/eval/evaluation.pb.h"
#include "client/eval/log_rows.h"
#include "client/sim/scenario.pb.h"
#include "google/protobuf/util/json_util.h"
#include "server/base/read_file.h"
#include "tests/e2e/banditctl_fixture.h"
#include "tests/support/loopback.h"
#include "tests/support/server.h"

namespace banditd {
namespace {

TEST_F(Banditctl, RunsAnExperimentByHand) {
  EXPECT_THAT(
      Ok({"create", "-f", Example("experiments/click-models.yaml")}),
      AllOf(HasSubstr("decay"), HasSubstr("window 24h"), HasSubstr("after 100,000 decisions")));
  const std::string id =
      Json<v1::ChooseArmResponse>({"choose", "click-models", "--eligible", "B"}).decision_id();
  EXPECT_EQ(Ok({"reward", id}), "APPLIED\n");
  EXPECT_EQ(Json<v1::RecordRewardResponse>({"reward", id, "1"}).outcome(), v1::DUPLICATE);
  EXPECT_THAT(Ok({"arm", "add", "click-models", "C"}), HasSubstr("after 150,000 decisions"));
  EXPECT_THAT(Ok({"arm", "retire", "click-models", "A"}), HasSubstr("ACTIVE -> RETIRED"));
  EXPECT_TRUE(Json<v1::Experiment>(
                  {"update", "click-models", "--policy", "thompson", "--stopping", "never"})
                  .policy()
                  .has_thompson());
  EXPECT_EQ(Json<v1::Experiment>({"pause", "click-models"}).state(), v1::Experiment::PAUSED);
  EXPECT_EQ(Json<v1::Experiment>({"resume", "click-models"}).state(), v1::Experiment::RUNNING);
  Ok({"stop", "click-models", "--winner", "C"});
  EXPECT_THAT(Ok({"report", "click-models", "--watch"}), HasSubstr("Stopped with C as the winner"));
  EXPECT_EQ(Json<v1::Report>({"report", "click-models"}).arms(1).rewards(), 1);
  EXPECT_EQ(Json<v1::ListChangesResponse>({"changes"}).changes_size(), 7);
  EXPECT_EQ(Json<v1::ListExperimentsResponse>({"list"}).experiments_size(), 1);
  Ok({"delete", "click-models", "--yes"});
  EXPECT_THAT(Ok({"list"}), HasSubstr("No experiments"));
}

TEST_F(Banditctl, FailuresHaveTheirOwnExitCodes) {
  Ok({"create", "e", "--arms", "A,B", "--epsilon", "0.1"});
  ExpectFailure({"create", "-f", folder.Write("bad.yaml", "name: x\narmz: [A]")}, 2,
                "line 2: unknown key \"armz\"");
  ExpectFailure({"frobnicate"}, 2, "is not a command");
  ExpectFailure({"delete", "e"}, 2, "--yes");
  ExpectFailure({"report", "nope"}, 3, "\"nope\"");
  ExpectFailure({"create", "e", "--arms", "A"}, 4, "in use");
  const Finished nobody =
      RunCommand({BANDITCTL, "list", "--server", "127.0.0.1:" + std::to_string(FreePort())});
  EXPECT_EQ(nobody.code, 5);
  EXPECT_THAT(nobody.err, HasSubstr("Start one with `banditd`"));
}

TEST_F(Banditctl, HourlyTotalsKeepNamesAsText) {
  Ok({"create", "e", "--arms", "=cmd()"});
  Ok({"choose", "e"});
  EXPECT_THAT(Ok({"report", "e", "--from", "2020-01-01", "--csv"}),
              testing::EndsWith(":00:00Z,'=cmd(),1,0,0,open\n"));
  EXPECT_EQ(Json<v1::ListTotalsResponse>({"report", "e", "--to", "2020-01-01T10:30"}).totals_size(),
            0);
  ExpectFailure({"report", "e", "--from", "01/02/2027"}, 2, "is not a time like");
}

TEST_F(Banditctl, ApplyNeverUndoesAPauseAndPrunesOnlyWhenTold) {
  Ok({"apply", "-f", folder.Write("e.yaml", "{name: e, arms: [A, B, C]}")});
  const std::string exported = folder.Write("e.json", Ok({"get", "e", "--json"}));
  Ok({"pause", "e"});
  Ok({"arm", "pause", "e", "B"});
  EXPECT_THAT(Ok({"apply", "-f", exported}), HasSubstr("unchanged"));

  const std::string file = folder.Write("e.yaml", "{name: e, arms: [A, B, D]}");
  EXPECT_THAT(Ok({"apply", "-f", file, "--prune", "--dry-run"}),
              HasSubstr("arm C: ACTIVE -> RETIRED"));
  const auto kept = Json<v1::Experiment>({"apply", "-f", file});
  EXPECT_EQ(kept.state(), v1::Experiment::PAUSED);
  EXPECT_EQ(kept.arms(1).state(), v1::Arm::PAUSED);
  EXPECT_EQ(kept.arms(3).state(), v1::Arm::ACTIVE);
  EXPECT_EQ(Json<v1::Experiment>({"apply", "-f", file, "--prune"}).arms(3).state(),
            v1::Arm::RETIRED);
}

TEST_F(Banditctl, LoadAgreesWithTheServerInEveryMode) {
  const std::string shown = folder.Write(
      "shown.yaml",
      "{experiment: {reward: {confirm_impressions: true}}, "
      "world: {arms: [{name: A, ctr: 0.2, shown: 0.5}, {name: B, ctr: 0.1, eligible: 0.5}]}}");
  for (const Words& mode : std::vector<Words>{
           {"-f", Example("scenarios/jalebi.yaml")},
           {"-f", Example("scenarios/late-clicks.yaml"), "--decisions", "20000", "--batch", "64",
            "--connections", "3", "--concurrency", "6"},
           {"-f", Example("scenarios/revenue.yaml"), "--decisions", "1000", "--rate", "4000"},
           {"-f", shown, "--duration", "300ms"},
           {"-f", shown, "--decisions", "500", "--plain"},
           {"-f", shown, "--decisions", "2000", "--batch", "50"}}) {
    const auto result = Json<sim::LoadResult>(Words{"load"} + mode);
    EXPECT_TRUE(result.tally_matches());
    // A slow machine may make too few decisions in that duration for a click.
    EXPECT_GT(mode.back() == "300ms" ? result.decisions() : result.rewards(), 0);
    EXPECT_GT(result.latency_micros().p999(), 0);
    EXPECT_TRUE(result.errors().empty());
  }
}

TEST_F(Banditctl, LoadCountsTheRequestsThatGetNoArm) {
  const std::string scenario =
      folder.Write("small.yaml",
                   "{decisions: 500, experiment: {budgets: [{arm: A, selections: 20}]}, "
                   "world: {arms: [{name: A, ctr: 0.1}]}}");
  const auto result = Json<sim::LoadResult>({"load", "-f", scenario});
  EXPECT_LE(result.decisions(), 20);
  EXPECT_EQ(result.decisions() + result.unfilled_requests(), 500);
  EXPECT_THAT(Ok({"load", "-f", scenario}), HasSubstr("requests had no eligible arm"));
}

TEST_F(Banditctl, LoadEntersAnExistingExperimentOnlyByName) {
  Ok({"create", "live", "--arms", "A"});
  const std::string file = folder.Write(
      "s.yaml", "{decisions: 10, experiment: {name: live}, world: {arms: [{name: A, ctr: 1}]}}");
  ExpectFailure({"load", "-f", file}, 4, "--experiment live");
  EXPECT_EQ(Json<v1::Report>({"report", "live"}).decisions(), 0);
  EXPECT_EQ(
      Json<sim::LoadResult>({"load", "-f", file, "--experiment", "live"}).report().decisions(), 10);
}

TEST_F(Banditctl, AContextualRunIsLoggedExportedAndEvaluated) {
  Ok({"create", "-f", Example("experiments/by-device.yaml"), "--epsilon", "1"});
  ExpectFailure({"choose", "by-device", "--context", "devcie=phone"}, 2,
                "\"devcie\" is not a feature");
  Ok({"choose", "by-device", "--context", "device=phone,age=30"});
  const auto load =
      Json<sim::LoadResult>({"load", "-f", Example("scenarios/segments.yaml"), "--experiment",
                             "by-device", "--decisions", "5000", "--batch", "50"});
  EXPECT_THAT(Ok({"report", "by-device"}), HasSubstr("desktop"));
  EXPECT_EQ(server.Stop(), 0);

  EXPECT_EQ(
      Json<eval::Export>({"export", folder / "log", "--format", "dsjson", "-o", folder / "out"})
          .rows(),
      5001);
  EXPECT_THAT(Must(ReadFile(folder / "out")), testing::StartsWith("{\"_label_cost\":"));
  Ok({"export", folder / "log", "-o", folder / "out.csv"});
  for (const char* source : {"log", "out.csv"}) {
    // The decision log holds an equal split, apart from its two first tries.
    const auto evaluation =
        Json<eval::Evaluation>({"evaluate", folder / source, "--policy", "uniform"});
    EXPECT_EQ(evaluation.rows(), 4999);
    EXPECT_NEAR(evaluation.policies(0).ips().value() * 4999, static_cast<double>(load.rewards()),
                1.1);
  }
}

TEST_F(Banditctl, SimulateRunsEveryExampleAndDrawsASweep) {
  for (const auto& file : std::filesystem::directory_iterator(Example("scenarios"))) {
    if (file.path().extension() != ".yaml") continue;
    EXPECT_EQ(Json<sim::Simulation>(
                  {"simulate", "--scenario", file.path(), "--runs", "2", "--decisions", "300"})
                  .runs_size(),
              2);
  }
  const std::string file =
      folder.Write("<script>.yaml", "{decisions: 100, world: {arms: [{name: A, ctr: 0.5}]}}");
  const auto sweep =
      Json<sim::Simulation>({"simulate", "-f", file, "--policy", "thompson", "--sweep",
                             "epsilon=0:1:0.25", "--html", folder / "page"});
  EXPECT_EQ(sweep.summaries_size(), 6);
  EXPECT_THAT(Must(ReadFile(folder / "page")),
              AllOf(HasSubstr("epsilon=0.75"), Not(HasSubstr("Simulation: <script"))));
}

TEST_F(Banditctl, CountsEventsAndRetractsAList) {
  EXPECT_THAT(
      Ok({"create", "-f", Example("experiments/shop.yaml")}),
      AllOf(HasSubstr("complaint: CLICK"), HasSubstr("10% of requests"), HasSubstr("in 12,500")));
  const auto choose = [&] {
    return Json<v1::ChooseArmResponse>({"choose", "shop", "--baseline", "hats"}).decision_id();
  };
  const Words ids{choose(), choose(), choose()};
  for (const std::string& id : ids) {
    Ok({"reward", id, "30", "--event-id", "order"});
    Ok({"reward", id, "-5", "--event-id", "refund"});
    Ok({"reward", id, "--metric", "complaint"});
  }
  const std::string list =
      folder.Write("list.csv", "decision_id,metric,event_id\n" + ids[0] + "\nforged\n" + ids[1] +
                                   ",,refund\n" + ids[2] + ",complaint\n" + ids[0] + "\n");
  const Finished first = server.Ctl({"retract", "-f", list});
  EXPECT_EQ(first.code, 2);
  EXPECT_THAT(first.out,
              testing::ContainsRegex("APPLIED +3\nDUPLICATE +1\nEXPIRED +0\nINVALID_ARGUMENT +1"));
  EXPECT_THAT(first.err, HasSubstr("line 3: decision_id"));
  EXPECT_THAT(Ok({"retract", ids[0]}), testing::ContainsRegex("DUPLICATE +1"));

  Ok({"reset", "shop"});
  const auto report = Json<v1::Report>({"report", "shop"});
  EXPECT_EQ(report.reward_sum(), 55);
  EXPECT_EQ(report.metrics(0).rewards(), 2);
  EXPECT_THAT(Ok({"report", "shop"}), HasSubstr("in no figure above: 3, with a sum of 20"));
  EXPECT_EQ(Ok({"report", "shop", "--final", "--csv"}),
            "hour,arm,selections,rewards,reward_sum,window\n");
  ExpectFailure({"report", "shop", "--metric", "sale"}, 2, "--metric");

  // The decision log comes to the same.
  server.Stop();
  double logged = 0;
  Must(Must(OpenLogRows({.paths = {folder / "log"}}))->Read([&](const Row& row) {
    logged += row.reward;
    return absl::OkStatus();
  }));
  EXPECT_EQ(logged, 55);
}

TEST_F(Banditctl, LoadTalliesBotsRefundsAndMetrics) {
  const std::string refunds = folder.Write("refunds.yaml",
                                           "world: {click_delay_mean: 1h, arms: [{name: A, ctr: "
                                           "0.2, revenue: {max: 9}, refunded: 0.3}]}");
  for (const Words& way : {Words{}, Words{"--batch", "64"}}) {
    const Words load = Words{"load", "--decisions", "4000"} + way;
    const auto result =
        Json<sim::LoadResult>(load + Words{"--scenario", Example("scenarios/click-fraud.yaml")});
    EXPECT_TRUE(result.tally_matches());
    EXPECT_GT(result.report().retracted_rewards(), 0);
    EXPECT_TRUE(Json<sim::LoadResult>(load + Words{"--scenario", refunds}).tally_matches());
  }
}

TEST_F(Banditctl, DrivesACampaignAndEvaluatesItsSlots) {
  const std::string scenario = folder.Write("page.yaml", R"(
      decisions: 6000
      experiment:
        name: page
        policy: {epsilon_greedy: {constant: 0.5, skip_first_tries: true}}
        arms: [{name: A, bid: 2}, {name: B, bid: 1}, {name: C, bid: 1, frequency_cap: {limit: 50, period: 1h}}]
        budgets: [{arm: A, selections: 1e6}]
      world:
        slots: [1, 0.5]
        visitors: 3000
        arms: [{name: A, ctr: 0.6}, {name: B, ctr: 0.3}, {name: C, ctr: 0.1}])");
  const auto result = Json<sim::LoadResult>({"load", "--scenario", scenario, "--batch", "16"});
  EXPECT_TRUE(result.tally_matches());
  EXPECT_EQ(result.decisions(), 12'000);
  EXPECT_THAT(Ok({"report", "page"}),
              AllOf(HasSubstr("SPEND"), HasSubstr("A, selections in total")));
  EXPECT_THAT(Ok({"choose", "page", "--slots", "2"}),
              AllOf(HasSubstr("slot         2"), HasSubstr("visitor")));
  EXPECT_THAT(Ok({"choose", "page", "--preview", "C"}), HasSubstr("PREVIEW"));
  ExpectFailure({"arm", "add", "page", "D"}, 2, "every active arm");
  Ok({"arm", "add", "page", "D", "--bid", "0.5"});

  server.Stop();
  Ok({"export", folder / "log", "--output", folder / "page.csv"});
  for (const std::string& source : {folder / "log", folder / "page.csv"}) {
    // A random slate earns 1/3 in its first slot and 1/6 in its second. The standard error is
    // 0.006.
    const auto evaluation =
        Json<eval::Evaluation>({"evaluate", source, "--policy", "uniform", "--policy", "arm=B"});
    EXPECT_NEAR(evaluation.policies(0).ips().value(), 0.25, 0.03) << source;
    EXPECT_NEAR(evaluation.policies(1).ips().value(), 0.3, 0.06) << source;
  }
}

}  // namespace
}  // namespace banditd
