// The commands for running many experiments.
#include "tests/e2e/banditctl_fixture.h"

namespace banditd {
namespace {

TEST_F(Banditctl, AppliesAFolderOnlyIfEveryFileIsSound) {
  std::filesystem::create_directories(folder / "all/team/.git");
  folder.Write("all/a.yaml", "{name: a, arms: [A], state: paused}");
  folder.Write("all/team/.git/x.json", "not an experiment");
  folder.Write("all/team/b.YML", "{name: b, arms: [A], holdout: {share: 2}}");
  folder.Write("all/z.json", R"({"name": "a", "arms": ["A"]})");
  const Words apply{"apply", "-f", folder / "all"};
  ExpectFailure(apply, 2, "b.YML: holdout.share");
  ExpectFailure(apply, 2, "z.json: the name \"a\" is in");
  EXPECT_THAT(Ok({"list"}), HasSubstr("No experiments yet"));

  std::filesystem::remove(folder / "all/z.json");
  folder.Write("all/team/b.YML", "{name: b, arms: [A]}");
  const Words check = apply + Words{"--dry-run", "--exit-code"};
  EXPECT_EQ(server.Ctl(check).code, 7);
  EXPECT_THAT(Ok(apply), HasSubstr("2 changed"));
  EXPECT_THAT(Ok({"list", "--state", "paused"}), AllOf(HasSubstr("\na "), HasSubstr("1 of 2")));
  Ok({"resume", "a"});
  Ok(check);
  Ok({"update", "b", "--epsilon", "0.3"});
  EXPECT_EQ(server.Ctl(check).code, 7);
}

TEST_F(Banditctl, WaitsForAStopThatLeavesATrace) {
  Ok({"create", "e", "--arms", "A,B", "--window", "1s", "--policy",
      "{epsilon_greedy: {inverse_n: 10}}", "--stopping", "{epsilon_below: 0.1}"});
  ExpectFailure({"wait", "e", "--timeout", "0s"}, 5, "e is RUNNING");
  ExpectFailure({"wait", "nope"}, 3, "no experiment");
  Process waiting({BANDITCTL, "--server", server.address(), "wait", "e", "--for", "winner"});
  const PlainClient client({server.address()});
  for (int i = 0; i < 110; ++i) Must(client.Choose());
  EXPECT_EQ(waiting.Wait(), 0);
  EXPECT_THAT(waiting.out(), testing::EndsWith(" is served.\n"));
  EXPECT_TRUE(
      Eventually([&] { return Json<v1::ListChangesResponse>({"changes"}).changes_size() == 3; }));
  EXPECT_THAT(server.process().err(), HasSubstr("epsilon fell below 0.1 after 100 decisions"));
}

TEST_F(Banditctl, ImportsArmsFromASpreadsheet) {
  Ok({"create", "e", "--arms-csv",
      folder.Write("first.csv",
                   "Ad name;Final URL;Bid;Impr.;Clicks;Notes\r\nBoots ;https://a.example/;0,40 "
                   "€;12.500;310;x\r\n")});
  Ok({"arm", "pause", "e", "Boots"});
  const auto experiment = Json<v1::Experiment>(
      {"arm", "import", "e", "-f",
       folder.Write("more.csv", "arm,payload,bid\nBoots,,0.5\nTents,\"{\"\"a\"\": 1}\",1\n")});
  EXPECT_EQ(
      ToJson(experiment.arms(0), false),
      ToJson(Yaml<v1::Arm>("{name: Boots, state: PAUSED, url: 'https://a.example/', bid: 0.5, "
                           "prior: {selections: 12500, reward_sum: 310}}"),
             false));
  EXPECT_EQ(experiment.arms(1).payload(), R"({"a": 1})");
  const auto report =
      Json<v1::Experiment>({"arm", "import", "e", "-f",
                            folder.Write("report.csv",
                                         "Ad status,Ad name,Final URL,Impr.,Clicks\nEnabled,Boots, "
                                         "--,900,\nRemoved,Tents, --,0,0\n")});
  EXPECT_EQ(ToJson(report.arms(0), false), ToJson(experiment.arms(0), false));
  EXPECT_EQ(report.arms(1).state(), v1::Arm::RETIRED);
  ExpectFailure({"arm", "import", "e", "-f", folder.Write("url.csv", "arm,bid,url\nHats,1,hats\n")},
                2, "(the arm \"Hats\")");
  ExpectFailure({"arm", "import", "e", "-f", folder.Write("bad.csv", "arm,bid\nA,1\nB,cheap\n")}, 2,
                "line 3: bid");
}

TEST_F(Banditctl, BashCompletesCommandsFlagsAndNames) {
  Ok({"create", "spring", "--arms", "$(false) sale,B"});
  const auto complete = [&](const std::string& line) {
    constexpr char kScript[] = R"sh(eval "$("$0" completion bash)"
        COMP_LINE="$0 $1"; COMP_POINT=${#COMP_LINE}; _banditctl; echo "${COMPREPLY[*]}")sh";
    return MustRun({"bash", "-c", kScript, BANDITCTL, "--server " + server.address() + " " + line});
  };
  EXPECT_EQ(complete("rep"), "report\n");
  EXPECT_EQ(complete("report "), "spring\n");
  EXPECT_EQ(complete("wait spring --f"), "--for\n");
  EXPECT_EQ(complete("wait spring --for w"), "winner\n");
  EXPECT_EQ(complete("arm pause spring "), "\\$\\(false\\)\\ sale B\n");
  EXPECT_EQ(complete("apply -f "), "\n");
}

TEST_F(Banditctl, ReadsLogsThatAreCompressedOrRenamed) {
  Ok({"load", "--experiment", "e", "--arms", "A=0.1,B=0.2", "--decisions", "500", "--policy",
      "equal"});
  ASSERT_EQ(server.Stop(), 0);
  const std::string log = std::filesystem::directory_iterator(folder / "log")->path();
  const std::string expected = Ok({"evaluate", log});
  std::filesystem::copy_file(log, folder / "copy.ndjson");
  EXPECT_EQ(Ok({"evaluate", folder / "copy.ndjson"}), expected);
  MustRun({"gzip", log});
  EXPECT_EQ(Ok({"evaluate", folder / "log"}), expected);
  EXPECT_EQ(Ok({"evaluate", folder / "log", folder / "copy.ndjson"}), expected);

  Ok({"export", folder / "log", "--format", "dsjson", "--output", folder / "e.dsjson"});
  ExpectFailure({"evaluate", folder / "e.dsjson"}, 2, "is DSJSON");
  std::filesystem::resize_file(log + ".gz", std::filesystem::file_size(log + ".gz") / 2);
  ExpectFailure({"evaluate", folder / "log"}, 2, "cut short");
}

}  // namespace
}  // namespace banditd
