// Decisions, rewards and impressions over gRPC, with the server pinned to one core and the load to
// another. Decisions are driven by h2load, which must be on PATH.
#include <sched.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <regex>
#include <thread>

#include "absl/strings/str_format.h"
#include "server/engine/read_file.h"
#include "server/engine/text.h"
#include "tests/support/server.h"
#include "tests/support/test_store.h"

namespace banditd {
namespace {

using Allocator = v1::Allocator::Stub;
using Steady = std::chrono::steady_clock;

constexpr int kBatch = 256;

Words OnServerCore() { return {"taskset", "-c", "0"}; }

double Number(const std::string& text, const std::string& pattern) {
  std::smatch match;
  if (!std::regex_search(text, match, std::regex(pattern)))
    throw std::runtime_error("no " + pattern + " in " + text);
  return std::stod(match[1]);
}

double CpuSeconds(const Process& process) {
  clockid_t clock = 0;
  timespec time{};
  clock_getcpuclockid(process.pid(), &clock);
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

double ResidentMegabytes(const Process& process) {
  return Number(Must(ReadFile(absl::StrFormat("/proc/%d/status", process.pid()))),
                R"(VmRSS:\s*(\d+))") /
         1024;
}

struct Speed {
  double per_second;
  double cpu_nanos;
};

void Print(const std::string& name, Speed speed, const std::string& remark = "") {
  std::cout << absl::StrFormat("%-52s %11s a second %8.0f ns of server CPU each  %s", name,
                               FormatCount(std::llround(speed.per_second)), speed.cpu_nanos, remark)
            << std::endl;
}

// Sends one request over and over. It holds `items` decisions.
Speed Hammer(const Process& process, const std::string& address,
             const google::protobuf::Message& request, int items, int calls, int connections,
             int depth) {
  const std::string body = request.SerializeAsString();
  std::string frame(1, '\0');
  for (int shift = 24; shift >= 0; shift -= 8) frame += static_cast<char>(body.size() >> shift);
  const TempDir folder;
  const double before = CpuSeconds(process);
  const std::string out =
      MustRun({"h2load", "-n", std::to_string(calls), "-c", std::to_string(connections), "-m",
               std::to_string(depth), "-d", folder.Write("body", frame + body), "-H",
               "content-type: application/grpc", "-H", "te: trailers",
               "http://" + address + "/bandit.v1.Allocator/" +
                   (items == 1 ? "ChooseArm" : "BatchChooseArm")});
  if (Number(out, R"((\d+) succeeded)") != calls) throw std::runtime_error(out);
  return {Number(out, R"(([\d.]+) req/s)") * items,
          (CpuSeconds(process) - before) * 1e9 / calls / items};
}

// As Hammer(), and checks that the server really made the decisions.
Speed Decide(Server& server, const v1::ChooseArmRequest& request, int items, int calls,
             int connections = 8, int depth = 1) {
  const PlainClient client({server.address()});
  const int64_t before = Must(client.Report(request.experiment())).decisions();
  v1::BatchChooseArmRequest batch;
  while (batch.requests_size() < items) *batch.add_requests() = request;
  const Speed speed =
      Hammer(server.process(), server.address(),
             items == 1 ? static_cast<const google::protobuf::Message&>(request) : batch, items,
             calls, connections, depth);
  if (Must(client.Report(request.experiment())).decisions() - before != int64_t{items} * calls)
    throw std::runtime_error("decisions failed");
  return speed;
}

// An experiment that has learned from some traffic.
v1::ChooseArmRequest Prepare(const Server& server, const std::string& name, int arms,
                             const std::string& policy, const std::string& more = "") {
  const TempDir folder;
  const std::string world =
      absl::StrFormat("world: {random_arms: {count: %d, ctr: 0.005, spread: 0.3}, %s}", arms, more);
  MustRun({BANDITCTL, "--server", server.address(), "load", "-f", folder.Write("s.yaml", world),
           "--experiment", name, "--policy", policy, "--batch", "256", "--decisions", "200000"});
  return Yaml<v1::ChooseArmRequest>("experiment: " + name);
}

void CompareUnary(Server& server, const v1::ChooseArmRequest& request) {
  const Process empty(OnServerCore() + Words{EMPTY_SERVER});
  Eventually([&] { return empty.err().ends_with("\n"); });
  const std::string address =
      absl::StrFormat("127.0.0.1:%.0f", Number(empty.err(), R"(127.0.0.1:(\d+))"));
  for (const auto& [connections, depth] : {std::pair(50, 1), std::pair(8, 32)}) {
    // The median of rounds that alternate, since the machine's own speed drifts.
    std::array<std::vector<Speed>, 2> rounds;
    for (int round = 0; round < 5; ++round) {
      rounds[0].push_back(Hammer(empty, address, request, 1, 50'000, connections, depth));
      rounds[1].push_back(Decide(server, request, 1, 50'000, connections, depth));
    }
    for (auto& speeds : rounds) std::ranges::sort(speeds, {}, &Speed::per_second);
    const std::string shape = absl::StrFormat(", %d connections x %d", connections, depth);
    Print("empty handler" + shape, rounds[0][2]);
    Print("ChooseArm" + shape, rounds[1][2],
          absl::StrFormat("%.2f of empty", rounds[1][2].per_second / rounds[0][2].per_second));
  }
}

// 20 arms, with `categories` features of five categories each and `numbers` numbers.
v1::ChooseArmRequest PrepareContextual(const Server& server, int categories, int numbers) {
  auto request =
      Yaml<v1::ChooseArmRequest>(absl::StrFormat("experiment: c%d-n%d", categories, numbers));
  std::string features;
  for (int i = 0; i < categories + numbers; ++i) {
    absl::StrAppendFormat(&features, "{name: f%d, %s}, ", i,
                          i < categories ? "categories: [a, b, c, d, e]" : "max: 1");
    google::protobuf::Value& value = (*request.mutable_context())[absl::StrFormat("f%d", i)];
    i < categories ? value.set_string_value("c") : value.set_number_value(0.5);
  }
  Prepare(server, request.experiment(), 20, "thompson", "features: [" + features + "]");
  return request;
}

void MeasureLogging() {
  const TempDir folder;
  Server server({"--data", folder / "data", "--decision-log", folder / "log"}, "127.0.0.1:0",
                OnServerCore());
  Print("batches, thompson, 10 arms, decision log on",
        Decide(server, Prepare(server, "logged", 10, "thompson"), kBatch, 8000));
  server.Stop();
  const auto start = Steady::now();
  const double rows =
      Number(MustRun({BANDITCTL, "evaluate", folder / "log", "--json"}), R"re("rows": "(\d+)")re");
  std::cout << absl::StrFormat("evaluate read %.0f of those 2,248,000 decisions, %.0f a second",
                               rows,
                               rows / std::chrono::duration<double>(Steady::now() - start).count())
            << std::endl;
}

void MeasureDecisions() {
  const TempDir folder;
  Server server({"--data", folder / "data"}, "127.0.0.1:0", OnServerCore());
  const auto greedy = Prepare(server, "greedy", 10, "epsilon=0.1");
  auto thompson = Prepare(server, "thompson", 10, "thompson");
  CompareUnary(server, greedy);
  Print("batches, epsilon-greedy, 10 arms", Decide(server, greedy, kBatch, 30'000));
  Print("batches, thompson, 10 arms", Decide(server, thompson, kBatch, 30'000));
  Print("batches, thompson, 1,000 arms",
        Decide(server, Prepare(server, "wide", 1000, "thompson"), kBatch, 30'000));
  for (int arm = 1; arm <= 5; ++arm)
    thompson.mutable_eligible()->add_arms(absl::StrFormat("arm-%d", arm));
  Print("batches, thompson, 5 eligible of 10", Decide(server, thompson, kBatch, 8000));

  std::cout << absl::StrFormat("resident memory by 25 million unrewarded decisions: %.1f",
                               ResidentMegabytes(server.process()));
  for (int quarter = 0; quarter < 4; ++quarter) {
    Decide(server, greedy, kBatch, 25'000'000 / kBatch + 1);
    std::cout << absl::StrFormat(", %.1f", ResidentMegabytes(server.process())) << std::flush;
  }
  std::cout << " MB\n";
  Print("batches, thompson, 20 arms, 6 x 5 categories",
        Decide(server, PrepareContextual(server, 6, 0), kBatch, 3000));
  Print("batches, thompson, 20 arms, 29 numbers",
        Decide(server, PrepareContextual(server, 0, 29), kBatch, 1500));
}

// Records one in `stride` of some decisions, from 16 callers.
template <typename Request, typename Response>
Speed Record(Server& server,
             grpc::Status (Allocator::*method)(grpc::ClientContext*, const Request&, Response*),
             int stride, int count) {
  const PlainClient client({server.address()});
  v1::BatchChooseArmRequest chooses;
  while (chooses.requests_size() < 4096) chooses.add_requests()->set_experiment("e");
  std::vector<std::string> ids;
  while (std::ssize(ids) < count) {
    const auto chosen = Must(client.Call(&Allocator::BatchChooseArm, chooses));
    for (int i = 0; i < chosen.responses_size(); i += stride)
      ids.push_back(chosen.responses(i).decision_id());
  }
  if (stride > 1) std::ranges::shuffle(ids, Random(1));
  std::vector<Request> batches(count / kBatch);
  for (size_t i = 0; i < batches.size() * kBatch; ++i)
    batches[i / kBatch].add_requests()->set_decision_id(ids[i]);

  const double before = CpuSeconds(server.process());
  const auto start = Steady::now();
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> callers(16);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      for (size_t i = next++; i < batches.size(); i = next++) {
        const Response answers = Must(client.Call(method, batches[i]));
        if (answers.responses(kBatch - 1).outcome() != v1::APPLIED)
          throw std::runtime_error("not applied");
      }
    });
  }
  callers.clear();
  const auto sent = static_cast<double>(batches.size() * kBatch);
  return {sent / std::chrono::duration<double>(Steady::now() - start).count(),
          (CpuSeconds(server.process()) - before) * 1e9 / sent};
}

void MeasureRecording(Database database, const std::string& name) {
  const TestStore store(database);
  Server server(store.flags(), "127.0.0.1:0", OnServerCore());
  PlainClient({server.address()})
      .Create("{name: e, arms: [A, B, C], reward: {confirm_impressions: true}}");
  Print(name + ": impressions, in order",
        Record(server, &Allocator::BatchRecordImpression, 1, 1'000'000));
  Print(name + ": rewards, in order", Record(server, &Allocator::BatchRecordReward, 1, 1'000'000));
  Print(name + ": rewards on 1 decision in 128, shuffled",
        Record(server, &Allocator::BatchRecordReward, 128, 100'000));
}

}  // namespace
}  // namespace banditd

int main() {
  // Children inherit this, so h2load and PostgreSQL share the second core with the callers here.
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(1, &cores);
  sched_setaffinity(0, sizeof cores, &cores);
  banditd::MeasureDecisions();
  banditd::MeasureLogging();
  banditd::MeasureRecording(banditd::Database::kSqlite, "SQLite");
  banditd::MeasureRecording(banditd::Database::kPostgres, "PostgreSQL");
}
