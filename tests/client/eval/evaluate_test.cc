#include "client/eval/evaluate.h"

#include <sstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/eval/csv_rows.h"
#include "client/eval/exporters.h"
#include "client/eval/log_rows.h"
#include "tests/support/helpers.h"
#include "tests/support/test_engine.h"

namespace banditd {
namespace {

using ::testing::Contains;

absl::StatusOr<eval::Evaluation> EvaluateCsv(const std::string& text,
                                             const std::vector<std::string>& policies,
                                             const std::vector<std::string>& features = {}) {
  const TempDir folder;
  const auto rows = OpenCsvRows(folder.Write("log.csv", text), {.features = features});
  if (!rows.ok()) return rows.status();
  return Evaluate(**rows, policies);
}

TEST(Evaluate, AgreesWithASumByHand) {
  // Under an equal split the weights are 0.625, 0.625 and 2.5.
  const auto policy =
      Must(EvaluateCsv("Title\r\nArm;Reward;Probability\r\nA;1;0.8\r\nA;0;0.8\r\n\r\nB;1;20%\r\n",
                       {"uniform"}))
          .policies(0);
  EXPECT_DOUBLE_EQ(policy.ips().value(), 3.125 / 3);
  EXPECT_DOUBLE_EQ(policy.snips().value(), 3.125 / 3.75);
  EXPECT_DOUBLE_EQ(policy.mean_weight(), 1.25);
  EXPECT_DOUBLE_EQ(policy.effective_sample_size(), 2);
  EXPECT_THAT(policy.warnings(), Contains(HasSubstr("too few")));
}

TEST(Evaluate, BadInputIsNamed) {
  EXPECT_THAT(EvaluateCsv("arm,reward,probability\nA,1,0\n", {}),
              IsInvalid("line 2: probability: is 0"));
  EXPECT_THAT(EvaluateCsv("arm;reward;probability\nA;1;half\n", {}),
              IsInvalid("\"half\" is not a number"));
  EXPECT_THAT(EvaluateCsv("arm,reward\nA,1\n", {}), IsInvalid("no header"));
  EXPECT_THAT(EvaluateCsv("arm,reward,probability\nA,1,1\n", {"arm=Z"}), IsInvalid("no arm \"Z\""));
}

TEST(Evaluate, AMissingValueLeavesAColumnOfNumbersAsItIs) {
  const auto categories = [](const std::string& odd) -> absl::StatusOr<size_t> {
    std::string text = "arm;reward;probability;age\nA;0;0,5;" + odd + "\n";
    for (int age = 20; age < 60; ++age) absl::StrAppend(&text, "A;1;0,5;", age, ",5\n");
    const TempDir folder;
    const auto rows = OpenCsvRows(folder.Write("log.csv", text), {.features = {"age"}});
    if (!rows.ok()) return rows.status();
    return (*rows)->schema().features.at("age").size();
  };
  for (const char* missing : {"", "NA", "NaN", "null", "\\N"})
    EXPECT_EQ(Must(categories(missing)), 0U);
  EXPECT_THAT(categories("old"), IsInvalid("line 2: \"old\" is not a number"));
}

TEST(Evaluate, NamesThatDifferByASpaceStayApart) {
  for (const char* text :
       {"arm,reward,probability\nA,0,.5\n\"A \",1,.5\n A ,0,.5\n",
        "arm,reward,probability,eligible\nA,0,.5,\"A\tA \"\nA ,1,.5,\"A\tA \"\n"})
    EXPECT_EQ(Must(EvaluateCsv(text, {"arm=A "})).policies(0).snips().value(), 1) << text;
}

// A is better on phones and B elsewhere. The logging policy favours the worse arm.
std::string SimulatedLog(int seed, int rows) {
  Random random(seed);
  std::string text = "arm,reward,probability,device\n";
  for (int i = 0; i < rows; ++i) {
    const bool phone = Uniform(random) < 0.5;
    const bool better = Uniform(random) < 0.25;
    absl::StrAppend(&text, better == phone ? "A," : "B,",
                    Uniform(random) < (better ? 0.5 : 0.1) ? "1," : "0,",
                    better ? "0.25," : "0.75,", phone ? "phone\n" : "desktop\n");
  }
  return text;
}

TEST(Evaluate, IntervalsCoverTheTruth) {
  constexpr int kLogs = 400;
  std::array<int, 6> covered{};
  for (int seed = 0; seed < kLogs; ++seed) {
    const eval::Evaluation evaluation =
        Must(EvaluateCsv(SimulatedLog(seed, 1500), {"uniform", "arm=A"}, {"device"}));
    size_t next = 0;
    for (const auto& policy : evaluation.policies()) {
      for (const auto& estimate : {policy.ips(), policy.snips(), policy.doubly_robust()}) {
        covered.at(next++) += estimate.low() < 0.3 && 0.3 < estimate.high() ? 1 : 0;
      }
    }
  }
  RecordProperty("covered", testing::PrintToString(covered));
  for (const int count : covered) EXPECT_NEAR(count, 0.95 * kLogs, 13);  // Three standard errors.
}

TEST(Evaluate, ALearnedPolicyUsesTheFeatures) {
  const std::string log = SimulatedLog(1, 20'000);
  // The standard error is 0.007.
  EXPECT_NEAR(Must(EvaluateCsv(log, {"learned"}, {"device"})).policies(0).doubly_robust().value(),
              0.5, 0.025);
  EXPECT_NEAR(Must(EvaluateCsv(log, {"learned"})).policies(0).doubly_robust().value(), 0.3, 0.025);
}

TEST(Evaluate, WarnsOfAnArmThatTheLogHardlyTried) {
  std::string log = "arm,reward,probability\nB,1,0.5\n";
  for (int i = 0; i < 1000; ++i) log += "A,1,1\n";
  EXPECT_THAT(Must(EvaluateCsv(log, {"uniform"})).policies(0).warnings(),
              Contains(HasSubstr("rarely or never tried")));
}

// A alone is eligible in 4,000 rows, and earns 0.5. In 200 more, A earns 0.5 and B 0.1.
std::string MostlyWithoutChoice() {
  std::string log = "arm,reward,probability,eligible\n";
  for (int i = 0; i < 4000; ++i) absl::StrAppend(&log, "A,", i % 2, ",1,A\n");
  for (int i = 0; i < 100; ++i)
    absl::StrAppend(&log, "A,", i % 2, ",0.5,A\tB\nB,", i % 10 == 0 ? 1 : 0, ",0.5,A\tB\n");
  return log;
}

TEST(Evaluate, AnArmIsValuedWhereItWasEligible) {
  const auto evaluation = Must(EvaluateCsv(MostlyWithoutChoice(), {"arm=B", "arm=A"}));
  const auto& b = evaluation.policies(0);
  EXPECT_DOUBLE_EQ(b.ips().value(), 0.1);
  EXPECT_DOUBLE_EQ(b.snips().value(), 0.1);
  EXPECT_NEAR(b.doubly_robust().value(), 0.1, 0.09);  // Three standard errors.
  EXPECT_DOUBLE_EQ(b.effective_sample_size(), 100);
  EXPECT_EQ(b.rows(), 200);
  EXPECT_EQ(b.not_eligible(), 4000);
  EXPECT_DOUBLE_EQ(b.logged_mean_reward(), 0.3);
  EXPECT_THAT(b.warnings(), Contains(HasSubstr("4,000 decisions where it was not eligible")));
  // The rows where A stood alone do show what A earns.
  EXPECT_EQ(evaluation.policies(1).rows(), 4200);
  EXPECT_GT(evaluation.policies(1).effective_sample_size(), 4000);
}

TEST(Evaluate, RowsWithoutAChoiceAddNothingToTheEffectiveSize) {
  const auto evaluation = Must(EvaluateCsv(MostlyWithoutChoice(), {"uniform", "learned"}));
  EXPECT_DOUBLE_EQ(evaluation.policies(0).ips().value(), evaluation.logged_mean_reward());
  EXPECT_DOUBLE_EQ(evaluation.policies(0).effective_sample_size(), 200);
  EXPECT_LT(evaluation.policies(1).effective_sample_size(), 200);
  EXPECT_THAT(evaluation.warnings(), Contains(HasSubstr("4,000 decisions had one eligible arm")));
}

TEST(Evaluate, RowsWithoutAChoiceDoNotHideAnUntriedArm) {
  std::string log = "arm,reward,probability,eligible\n";
  for (int i = 0; i < 10'000; ++i) log += i < 200 ? "A,1,1,A\tB\n" : "A,1,1,A\n";
  EXPECT_THAT(Must(EvaluateCsv(log, {"uniform"})).policies(0).warnings(),
              Contains(HasSubstr("The mean weight is 0.50")));
}

TEST(Evaluate, AnArmThatWasNeverEligibleForADrawHasNoValue) {
  const auto evaluation =
      Must(EvaluateCsv("arm,reward,probability,eligible,reason\nB,1,1,B,FIRST_TRY\nA,1,1,A,\n",
                       {"arm=B", "uniform"}));
  const auto& b = evaluation.policies(0);
  EXPECT_FALSE(b.has_ips() || b.has_snips() || b.has_doubly_robust());
  EXPECT_THAT(b.warnings(), Contains(HasSubstr("No decision in the log")));
  EXPECT_THAT(evaluation.policies(1).warnings(), Contains(HasSubstr("No decision had a choice")));
}

TEST(LogRows, JoinAcrossReplicasAlikeInOnePartOrMany) {
  std::string decisions;
  std::string rewards;
  for (int i = 0; i < 50; ++i) {
    absl::StrAppend(
        &decisions, R"({"type":"decision","time":0,"decision_id":"id)", i,
        R"(","experiment":"e","arm":"=A,\"1\"","probability":0.5,"eligible":["B","=A,\"1\""],"context":{"age":3}})",
        "\n");
    for (const char* outcome :
         {R"("DUPLICATE","reward":7})",
          i % 2 == 0 ? R"("APPLIED","reward":1})" : R"("EXPIRED","reward":9})"}) {
      absl::StrAppend(&rewards, R"({"type":"reward","decision_id":"id)", i, R"(","outcome":)",
                      outcome, "\n");
    }
  }
  const TempDir folder;
  folder.Write("one.jsonl", rewards + R"({"type":"dropped","decisions":3,"feedback":0})" + "\n");
  folder.Write("two.jsonl", decisions + R"({"type":"deci)");
  folder.Write("copy.jsonl", decisions);
  folder.Write(
      "deleted.jsonl",
      R"({"type":"decision","experiment":"e","created":-1,"arm":"Z","probability":1,"eligible":["Z"]})");
  for (const size_t max_feedback_in_memory : {1000, 7}) {
    const auto rows =
        Must(OpenLogRows({{folder / "", folder / "two.jsonl"}, "", max_feedback_in_memory}));
    EXPECT_THAT(rows->schema().warnings, Contains(HasSubstr("dropped 3 decisions")));
    EXPECT_EQ(Must(Evaluate(*rows, {})).logged_mean_reward(), 4);

    std::ostringstream csv;
    EXPECT_EQ(Must(ExportCsv(*rows, csv)), 50);
    EXPECT_THAT(csv.str(), HasSubstr(R"(,id0,"'=A,""1""",0.5,1,1,)"));
    EXPECT_EQ(Must(EvaluateCsv(csv.str(), {"uniform"}, {"context.age"})).policies(0).ips().value(),
              4);
  }
}

// `more` is further keys, each with a comma before it.
std::string DecisionText(const std::string& id, const std::string& arm, const std::string& more,
                         Millis time = 0) {
  return absl::StrCat(R"({"type":"decision","experiment":"e","time":)", time, R"(,"decision_id":")",
                      id, R"(","arm":")", arm, R"(","probability":0.5,"eligible":["A","B"])", more,
                      "}\n");
}

std::string ImpressionText(const std::string& id, const std::string& outcome = "APPLIED") {
  return absl::StrCat(R"({"type":"impression","decision_id":")", id, R"(","outcome":")", outcome,
                      "\"}\n");
}

std::string RewardText(const std::string& id, int reward = 1) {
  return absl::StrCat(R"({"type":"reward","decision_id":")", id,
                      R"(","outcome":"APPLIED","reward":)", reward, "}\n");
}

// Evaluates a log, and checks that its export gives the same numbers.
eval::Evaluation EvaluateLog(const std::string& text, const std::vector<std::string>& policies,
                             size_t max_feedback_in_memory = 1'000'000) {
  const TempDir folder;
  const auto rows =
      Must(OpenLogRows({{folder.Write("log.jsonl", text)}, "", max_feedback_in_memory}));
  const eval::Evaluation evaluation = Must(Evaluate(*rows, policies));
  std::ostringstream csv;
  Must(ExportCsv(*rows, csv));
  eval::Evaluation from_csv = Must(EvaluateCsv(csv.str(), policies));
  *from_csv.mutable_warnings() = evaluation.warnings();
  EXPECT_EQ(from_csv.DebugString(), evaluation.DebugString());
  return evaluation;
}

// A is shown a fifth of the time and clicked at 30%. B is always shown and clicked at 10%. A click
// comes without an impression.
std::string SeldomShownLog(const std::string& more) {
  std::string log;
  for (int i = 0; i < 2000; ++i) {
    const std::string a = absl::StrCat("a", i);
    const std::string b = absl::StrCat("b", i);
    log += DecisionText(a, "A", more) + DecisionText(b, "B", more);
    log += i % 50 < 3 ? RewardText(a) : ImpressionText(a, i % 50 < 10 ? "APPLIED" : "EXPIRED");
    log += i % 10 == 0 ? RewardText(b) : ImpressionText(b);
  }
  return log;
}

constexpr char kAwaits[] = R"(,"awaits_impression":true)";

TEST(Evaluate, ValuesAreForEachDecisionShown) {
  const auto evaluation = EvaluateLog(SeldomShownLog(kAwaits), {"arm=A", "arm=B", "uniform"});
  EXPECT_EQ(evaluation.rows(), 2400);
  EXPECT_EQ(evaluation.not_shown(), 1600);
  EXPECT_THAT(evaluation.warnings(), Contains(HasSubstr("1,600 decisions were not shown")));
  EXPECT_DOUBLE_EQ(evaluation.logged_mean_reward(), 320.0 / 2400);
  const std::array<double, 3> values{0.3, 0.1, 320.0 / 2400};
  for (int i = 0; i < 3; ++i) {
    const auto& policy = evaluation.policies(i);
    EXPECT_DOUBLE_EQ(policy.ips().value(), values[i]);
    EXPECT_DOUBLE_EQ(policy.snips().value(), values[i]);
    EXPECT_NEAR(policy.doubly_robust().value(), values[i], 0.023);  // One standard error, for A.
    EXPECT_DOUBLE_EQ(policy.mean_weight(), 1);
    EXPECT_THAT(policy.warnings(), testing::IsEmpty());
  }
  EXPECT_DOUBLE_EQ(evaluation.policies(0).effective_sample_size(), 400);
}

TEST(Evaluate, UnshownDecisionsCanBeIncluded) {
  const TempDir folder;
  const auto rows = Must(OpenLogRows({{folder.Write("log.jsonl", SeldomShownLog(kAwaits))}}));
  const auto evaluation = Must(Evaluate(*rows, {"arm=A"}, {.include_unshown = true}));
  EXPECT_EQ(evaluation.rows(), 4000);
  EXPECT_DOUBLE_EQ(evaluation.policies(0).ips().value(), 0.06);
}

TEST(Evaluate, ImpressionsThatWereNotAwaitedChangeNothing) {
  EXPECT_EQ(EvaluateLog(SeldomShownLog(R"(,"awaits_impression":false)"), {}).rows(), 4000);
}

TEST(Evaluate, AnOldLogWithReplacedIdsIsJudgedByItsImpressions) {
  for (const size_t max_feedback_in_memory : {10'000, 1000}) {
    const auto evaluation = EvaluateLog(SeldomShownLog(""), {"arm=A"}, max_feedback_in_memory);
    EXPECT_DOUBLE_EQ(evaluation.policies(0).ips().value(), 0.3);
    EXPECT_THAT(evaluation.warnings(), Contains(HasSubstr("taken to have had")));
  }
  const std::string log = DecisionText("a", "A", "") + DecisionText("b", "B", "") + RewardText("b");
  EXPECT_EQ(EvaluateLog(log + ImpressionText("of another experiment"), {}).rows(), 2);
}

TEST(Evaluate, TheIdsOfRelease010SayWhatItsLogsAndExportsDoNot) {
  // Only the second was made under confirm_impressions.
  const std::string plain = "EQAAYjjtQ-IfawEAAADUi86iAQBcJgWXYn4_8jN7AAAAAAAAUXr6RI6oadQaa5bF";
  const std::string awaiting = "FQD1_VmS4iwmGAAAALzWi86iAQBcJgWXYn4_8jN7sAQAAAAAlOvddq5kAut8fnCN";
  const std::string log = DecisionText(plain, "A", "", 1'798'761'600'000) +
                          DecisionText(awaiting, "B", "", 1'798'761'600'700);
  const std::string csv = absl::StrCat("time,decision_id,arm,probability,reward,confirmed\n",
                                       "2027-01-01T00:00:00.000Z,", plain, ",A,0.5,0,0\n",
                                       "2027-01-01T00:00:00.700Z,", awaiting, ",B,0.5,0,0\n");
  for (const auto& evaluation : {EvaluateLog(log, {"arm=B"}), Must(EvaluateCsv(csv, {"arm=B"}))}) {
    EXPECT_EQ(evaluation.rows(), 1);
    EXPECT_EQ(evaluation.not_shown(), 1);
    const auto& b = evaluation.policies(0);
    EXPECT_FALSE(b.has_ips() || b.has_snips() || b.has_doubly_robust());
  }
}

TEST(Evaluate, AgreesWithTheReportAcrossAnEditOfConfirmImpressions) {
  const TestStore store(Database::kSqlite);
  TestEngine engine(store);
  const std::string experiment = "{name: e, arms: [A, B], policy: {epsilon_greedy: {constant: 1}}";
  engine.Create(experiment + "}");
  std::string log;
  const auto serve = [&](int count) {
    int i = 0;
    for (const auto& response : engine.ChooseMany(count)) {
      const std::string& id = response.decision_id();
      log += DecisionText(id, response.arm(), "", engine.now);
      if (++i % 5 != 0 && response.arm() == "A") continue;
      Must(i % 3 == 0 ? engine.Reward(id) : engine.Impression(id));
      log += i % 3 == 0 ? RewardText(id) : ImpressionText(id);
    }
  };
  serve(40);
  Must(engine.Update(experiment + ", reward: {confirm_impressions: true}}"));
  serve(120);
  const v1::Report report = engine.Report();
  for (const auto& arm : report.arms()) {
    const auto evaluation = EvaluateLog(log, {"arm=" + arm.name()});
    EXPECT_DOUBLE_EQ(evaluation.policies(0).ips().value(), arm.mean_reward());
    EXPECT_DOUBLE_EQ(evaluation.logged_mean_reward(), report.mean_reward());
  }
}

TEST(Evaluate, BadImpressionColumnsAreNamed) {
  const std::string header = "arm,reward,probability,confirmed,awaits_impression\n";
  EXPECT_THAT(EvaluateCsv(header + "A,0,1,0,maybe\n", {}), IsInvalid("awaits_impression must be"));
  EXPECT_THAT(EvaluateCsv(header + "A,0,1,2,1\n", {}), IsInvalid("confirmed must be"));
  EXPECT_THAT(EvaluateCsv(header + "A,0,1,0,1\n", {}), IsInvalid("none of the 1 decisions"));
  // Another program's column of this name is not export's.
  EXPECT_EQ(Must(EvaluateCsv("arm,reward,probability,confirmed\nA,0,1,no\n", {})).rows(), 1);
}

// Each arm is clicked at 50% on one device, where it is shown 15% of the time and chosen 30%. On
// the other it is clicked at 10% and shown 90% of the time, and so earns more for each decision.
std::string SimulatedImpressions(int seed, int rows) {
  Random random(seed);
  std::string text = "arm,reward,probability,confirmed,awaits_impression,device\n";
  for (int i = 0; i < rows; ++i) {
    const bool phone = Uniform(random) < 0.5;
    const bool better = Uniform(random) < 0.3;
    const bool shown = Uniform(random) < (better ? 0.15 : 0.9);
    absl::StrAppend(&text, better == phone ? "A," : "B,",
                    shown && Uniform(random) < (better ? 0.5 : 0.1) ? "1," : "0,",
                    better ? "0.3," : "0.7,", shown ? "1,1," : "0,1,",
                    phone ? "phone\n" : "desktop\n");
  }
  return text;
}

TEST(Evaluate, IntervalsCoverTheValueForEachDecisionShown) {
  constexpr int kLogs = 400;
  constexpr double kValue = (0.15 * 0.5 + 0.9 * 0.1) / (0.15 + 0.9);
  std::array<int, 6> covered{};
  for (int seed = 0; seed < kLogs; ++seed) {
    const eval::Evaluation evaluation =
        Must(EvaluateCsv(SimulatedImpressions(seed, 3000), {"uniform", "arm=A"}, {"device"}));
    size_t next = 0;
    for (const auto& policy : evaluation.policies()) {
      for (const auto& estimate : {policy.ips(), policy.snips(), policy.doubly_robust()})
        covered.at(next++) += estimate.low() < kValue && kValue < estimate.high() ? 1 : 0;
    }
  }
  RecordProperty("covered", testing::PrintToString(covered));
  for (const int count : covered) EXPECT_NEAR(count, 0.95 * kLogs, 13);  // Three standard errors.
}

TEST(Evaluate, ALearnedPolicyRatesArmsByTheDecisionsShown) {
  const auto evaluation =
      Must(EvaluateCsv(SimulatedImpressions(1, 40'000), {"learned"}, {"device"}));
  // The standard error is 0.012.
  EXPECT_NEAR(evaluation.policies(0).doubly_robust().value(), 0.5, 0.036);
}

std::vector<std::string> Dsjson(const std::string& log) {
  const TempDir folder;
  std::ostringstream out;
  Must(ExportDsjson(*Must(OpenLogRows({{folder.Write("log.jsonl", log)}})), out));
  return absl::StrSplit(out.str(), '\n', absl::SkipEmpty());
}

TEST(ExportDsjson, ADecisionThatWasNotShownIsNotLearned) {
  EXPECT_THAT(Dsjson(DecisionText("a", "A", kAwaits) + DecisionText("b", "B", kAwaits) +
                     ImpressionText("b")),
              testing::ElementsAre(HasSubstr(R"("_skipLearn":true)"),
                                   testing::Not(HasSubstr("_skipLearn"))));
}

TEST(Evaluate, AnArmThatIsSeldomScoredIsValuedByItsScores) {
  const std::string kind = R"(,"kind":"SCORE","awaits_impression":false)";
  std::string log;
  for (int i = 0; i < 2000; ++i) {
    const std::string a = absl::StrCat("a", i);
    const std::string b = absl::StrCat("b", i);
    log += DecisionText(a, "A", kind) + DecisionText(b, "B", kind) + RewardText(b, 2);
    if (i % 5 == 0) log += RewardText(a, 4);
  }
  const auto evaluation = EvaluateLog(log, {"arm=A", "arm=B", "learned"});
  EXPECT_EQ(evaluation.rows(), 2400);
  EXPECT_EQ(evaluation.not_scored(), 1600);
  EXPECT_DOUBLE_EQ(evaluation.policies(0).ips().value(), 4);
  EXPECT_DOUBLE_EQ(evaluation.policies(0).mean_weight(), 1);
  EXPECT_DOUBLE_EQ(evaluation.policies(1).ips().value(), 2);
  EXPECT_GT(evaluation.policies(2).doubly_robust().value(), 3);  // It is nearer to A than to B.
  EXPECT_EQ(Dsjson(log).size(), 2400U);
  EXPECT_THAT(EvaluateCsv("arm,reward,probability\nA,,1\n", {}), IsInvalid("line 2: reward"));
}

}  // namespace
}  // namespace banditd
