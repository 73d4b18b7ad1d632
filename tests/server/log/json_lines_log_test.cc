#include "server/log/json_lines_log.h"

#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/eval/log_line.h"
#include "server/base/read_file.h"
#include "server/log/rotating_files.h"
#include "tests/support/test_engine.h"

namespace banditd {
namespace {

namespace fs = std::filesystem;

TEST(RotatingFiles, KeepTheNewestWithinTheirBoundAndTouchNothingElse) {
  const TempDir folder;
  folder.Write("notes.jsonl", "mine");
  for (int start = 0; start < 2; ++start) {
    const auto files = Must(RotatingFiles::Open(folder / "", 16'000));
    EXPECT_THAT(RotatingFiles::Open(folder / "", 16'000),
                FailsWith(absl::StatusCode::kFailedPrecondition, "its own --decision-log"));
    for (int i = 0; i < 500; ++i) Must(files->Append(absl::StrCat(std::string(90, 'x'), i, "\n")));
  }
  EXPECT_TRUE(fs::remove(folder / "notes.jsonl"));
  std::string all;
  for (const auto& file : fs::directory_iterator(folder / "")) all += Must(ReadFile(file.path()));
  EXPECT_THAT(all.size(), testing::AllOf(testing::Gt(13'000U), testing::Le(16'000U)));
  EXPECT_THAT(all, HasSubstr("x499\n"));
}

TEST(DecisionLog, WhatCannotBeWrittenIsCountedInTheLog) {
  const TestStore store(Database::kSqlite);
  // A line for the wide experiment is larger than the whole log.
  std::string arms;
  for (int i = 0; i < 9000; ++i) absl::StrAppend(&arms, std::string(120, 'x'), i, ",");
  const TempDir folder;
  {
    TestEngine engine(store, TestEngine::kStart, TestEngine::kFastTicks,
                      Must(OpenDecisionLog(folder / "", 1 << 20)));
    engine.Create("{name: wide, arms: [" + arms + "]}");
    engine.Create("{name: e, arms: [A]}");
    const auto choose = [&](const std::string& name, int count) {
      const auto request = Yaml<v1::ChooseArmRequest>("experiment: " + name);
      const ChooseRequests requests(request);
      v1::ChooseArmResponse response;
      auto* slot = &response;
      for (int i = 0; i < count; ++i) engine.ChooseInto(requests, {&slot, 1});
    };
    const std::jthread first(choose, "e", 500);
    const std::jthread second(choose, "e", 500);
    choose("wide", 3);
  }
  int64_t written = 0;
  int64_t dropped = 0;
  for (const auto& file : fs::directory_iterator(folder / "")) {
    for (const absl::string_view view :
         absl::StrSplit(Must(ReadFile(file.path())), '\n', absl::SkipEmpty())) {
      std::string text(view);
      LogLine line;
      ASSERT_TRUE(line.Parse(text));
      written += line.type == "decision" ? 1 : 0;
      dropped += line.dropped_decisions;
    }
  }
  EXPECT_EQ(written, 1000);
  EXPECT_EQ(dropped, 3);
}

TEST(DecisionLog, ADecisionSaysWhetherItAwaitsAnImpression) {
  const TestStore store(Database::kSqlite);
  const TempDir folder;
  {
    TestEngine engine(store, TestEngine::kStart, TestEngine::kFastTicks,
                      Must(OpenDecisionLog(folder / "", 1 << 20)));
    engine.Create("{name: e, arms: [A]}");
    engine.Choose();
    Must(engine.Update("{name: e, arms: [A], reward: {confirm_impressions: true}}"));
    engine.Choose();
  }
  std::string all;
  for (const auto& file : fs::directory_iterator(folder / "")) all += Must(ReadFile(file.path()));
  const std::vector<std::string> lines = absl::StrSplit(all, '\n', absl::SkipEmpty());
  EXPECT_THAT(lines, testing::ElementsAre(HasSubstr(R"("awaits_impression":false)"),
                                          HasSubstr(R"("awaits_impression":true)")));
}

}  // namespace
}  // namespace banditd
