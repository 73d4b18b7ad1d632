#include <algorithm>

#include "absl/strings/str_join.h"
#include "server/engine/definition/limits.h"
#include "tests/bench/speed/sections.h"
#include "tests/bench/speed/server_under_test.h"
#include "tests/bench/speed/valkey.h"
#include "tests/support/test_store.h"

namespace banditd::bench {
namespace {

using Allocator = v1::Allocator::Stub;

constexpr int kCallers = 16;

// Makes new decisions and returns one id in every `stride`. Unless that is all of them, they are
// shuffled.
std::vector<std::string> Ids(const ServerUnderTest& subject, int stride, int count) {
  const v1::BatchChooseArmRequest chooses = BatchOver(1, 0, 0, kMaxBatchItems);
  std::vector<std::string> ids;
  while (std::ssize(ids) < count) {
    const auto chosen = Must(subject.client().Call(&Allocator::BatchChooseArm, chooses));
    for (int i = 0; i < chosen.responses_size(); i += stride)
      ids.push_back(chosen.responses(i).decision_id());
  }
  if (stride > 1) std::ranges::shuffle(ids, Random(1));
  return ids;
}

template <typename Request, typename Response>
Speed Record(ServerUnderTest& subject,
             grpc::Status (Allocator::*method)(grpc::ClientContext*, const Request&, Response*),
             const std::vector<std::string>& ids, const std::string& fields = "") {
  const auto pattern = Yaml<Request>("requests: [{" + fields + "}]").requests(0);
  std::vector<Request> batches(ids.size() / kBatch);
  for (size_t i = 0; i < batches.size() * kBatch; ++i)
    (*batches[i / kBatch].add_requests() = pattern).set_decision_id(ids[i]);
  return Time(subject.pid(), [&] {
    InParallel(kCallers, batches.size(), [&](size_t i) {
      const Response answers = Must(subject.client().Call(method, batches[i]));
      Require(std::ranges::all_of(answers.responses(),
                                  [](const auto& item) { return item.outcome() == v1::APPLIED; }),
              "each is applied");
    });
    return static_cast<double>(batches.size() * kBatch);
  });
}

void Measure(Database database, const std::string& name, Speed valkey) {
  const TestStore store(database);
  ServerUnderTest subject(store.flags());
  subject.TrainMany(
      1, "reward: {confirm_impressions: true}, metrics: [{name: sale, kind: REVENUE}]", 0);
  const auto speeds = Alternate(
      3, {[&] { return Record(subject, &Allocator::BatchRecordReward, Ids(subject, 1, 400'000)); },
          [&] { return Record(subject, &Allocator::BatchRecordReward, Ids(subject, 128, 50'000)); },
          [&] {
            return Record(subject, &Allocator::BatchRecordImpression, Ids(subject, 1, 400'000));
          }});
  Print(name + ", every decision, in order", speeds[0], "Valkey", valkey);
  Print(name + ", one decision in 128, shuffled", speeds[1], "Valkey", valkey);
  Print(name + ", impressions, in order", speeds[2]);

  const std::vector<std::string> ids = Ids(subject, 8, 200'000);
  Record(subject, &Allocator::BatchRecordReward, ids);
  Print(name + ", a metric's events, shuffled",
        Record(subject, &Allocator::BatchRecordReward, ids,
               "metric: sale, event_id: order-1042, reward: 49.9"));
  Print(name + ", their retractions",
        Record(subject, &Allocator::BatchRetractReward, ids, "metric: sale"));
  const TempDir folder;
  const std::string file = folder.Write("ids.txt", absl::StrJoin(ids, "\n"));
  Print(name + ", banditctl retract -f, of the clicks", Time(subject.pid(), [&] {
          subject.TimeCommand({"retract", "-f", file});
          return static_cast<double>(ids.size());
        }));
}

}  // namespace

void Rewards() {
  Heading("Synced rewards in batches of 256, from 16 callers; PostgreSQL shares the load's core");
  const Speed valkey = [] {
    Valkey peer("always");
    peer.Choose(8192 * kBatch, kCallers, kBatch);
    return Alternate(3, {[&] { return peer.Reward(768 * kBatch, kCallers, kBatch); }})[0];
  }();
  Print("the Valkey script, synced always, shuffled", valkey);
  Measure(Database::kSqlite, "SQLite", valkey);
  Measure(Database::kPostgres, "PostgreSQL", valkey);
}

}  // namespace banditd::bench
