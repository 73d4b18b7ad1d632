// A whole campaign on three replicas, while they and PostgreSQL are killed and a clock steps.
#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "absl/strings/str_format.h"
#include "server/base/text.h"
#include "tests/bench/speed/campaign_visitors.h"
#include "tests/bench/speed/figures.h"
#include "tests/bench/speed/sections.h"
#include "tests/support/campaigns.h"
#include "tests/support/postgres_server.h"

namespace banditd::bench {
namespace {

using namespace std::chrono_literals;

// The first budgets run out along the way, and the EVEN one is paced to the end.
v1::Experiment SoakCampaign(int minutes) {
  auto experiment = Yaml<v1::Experiment>(absl::StrFormat(R"(
      name: e
      reward: {window: 40s, retract_for: 20s}
      metrics: [{name: sale, kind: REVENUE, window: 40s, min: -1000}]
      holdout: {share: 0.1}
      budgets:
        - {arm: a9, selections: %d}
        - {arm: a8, selections: %d}
        - {arm: a0, selections: %d, pacing: EVEN}
        - {group: g1, spend: %d})",
                                                         10'000 * minutes, 30'000 * minutes,
                                                         5'000 * minutes, 1000 * minutes));
  for (int i = 0; i < CampaignVisitors::kArms; ++i) {
    v1::Arm& arm = *experiment.add_arms() = Yaml<v1::Arm>(absl::StrFormat(
        "{name: a%d, group: g%d, bid: 0.5, url: 'https://shop.example'}", i, i % 6));
    if (i == 0)
      arm.MergeFrom(Yaml<v1::Arm>("end_time: " + Rfc3339(SystemTime() + Millis{minutes} * 60'000)));
    if (i >= CampaignVisitors::kFirstCappedArm)
      arm.MergeFrom(Yaml<v1::Arm>(
          absl::StrFormat("frequency_cap: {limit: %d, period: 1h}", CampaignVisitors::kCap)));
  }
  return experiment;
}

// The first replica is never killed, so that its memory shows any leak. Its clock steps instead.
class Cluster {
 public:
  Cluster() {
    for (int i = 0; i < 3; ++i) Start(i);
  }

  CampaignVisitors& visitors() { return visitors_; }
  PlainClient Client(int replica) const { return PlainClient({replicas_[replica]->address()}); }
  double Memory() const { return ResidentBytes(replicas_[0]->process().pid()); }
  double Disk() const { return std::stod(postgres_.Sql("SELECT pg_database_size('postgres')")); }

  // Each minute has all three faults, in a new order and at new moments.
  void InjectFaults(Random& random) {
    std::array faults{&Cluster::KillReplica, &Cluster::KillPostgres, &Cluster::StepClock};
    std::ranges::shuffle(faults, random);
    for (const auto fault : faults) {
      const auto start = Steady::now();
      std::this_thread::sleep_for(2s + 4s * Uniform(random));
      (this->*fault)(random);
      std::this_thread::sleep_until(start + 20s);
    }
  }

 private:
  void Start(int i) {
    replicas_[i] = std::make_unique<Server>(
        Words{"--store", postgres_.Uri("postgres"), "--track", "127.0.0.1:0"}, "127.0.0.1:0",
        OnServerCore() +
            (i == 0 ? Preloading(STEPPED_CLOCK, "CLOCK_STEP=" + folder_ / "step") : Words()));
    visitors_.SetReplica(i, replicas_[i]->address(), replicas_[i]->LoggedPort("tracking on "));
  }

  void KillReplica(Random& random) {
    const int i = 1 + static_cast<int>(UniformIndex(random, 2));
    visitors_.AllowLossDuring([&] {
      std::this_thread::sleep_for(1s);
      replicas_[i] = nullptr;
      std::this_thread::sleep_for(100ms);
    });
    std::this_thread::sleep_for(2s);
    Start(i);
  }

  void KillPostgres(Random& /*random*/) {
    postgres_.Kill();
    std::this_thread::sleep_for(4s);
    postgres_.Start();
  }

  void StepClock(Random& random) {
    std::filesystem::create_symlink(Uniform(random) < 0.5 ? "172800" : "-172800", folder_ / "step");
    std::this_thread::sleep_for(10s);
    std::filesystem::remove(folder_ / "step");
  }

  const TempDir folder_;
  PostgresServer postgres_;
  std::array<std::unique_ptr<Server>, 3> replicas_;
  CampaignVisitors visitors_;
};

void CheckBudgets(const v1::Experiment& experiment, const v1::Report& report,
                  const CampaignVisitors::Tally& tally) {
  for (int i = 0; i < experiment.budgets_size(); ++i) {
    const v1::Budget& budget = experiment.budgets(i);
    const v1::BudgetReport& figures = report.budgets(i);
    if (budget.arm().empty()) {
      Print("spend of " + budget.group(),
            absl::StrFormat("%.0f of %.0f", figures.used(), figures.limit()));
      Require(std::abs(figures.used() / figures.limit() - 1) < 0.1, "spend ends near its limit");
      continue;
    }
    const auto served =
        static_cast<double>(tally.arms[CampaignVisitors::Number(budget.arm())].selections);
    Print("selections of " + budget.arm(),
          absl::StrFormat("%.0f served and %.0f counted, of %.0f", served, figures.used(),
                          figures.limit()));
    Require(std::max(served, figures.used()) <= figures.limit(),
            "no budget of selections is passed");
    // Each crash may forfeit a fiftieth of what is left.
    Require(served > 0.7 * figures.limit(), "most of each budget is delivered");
  }
}

void CheckTallies(const v1::Report& report, const CampaignVisitors::Tally& tally) {
  int64_t missing = 0;
  int64_t extra = 0;
  for (int i = 0; i < CampaignVisitors::kArms; ++i) {
    const v1::ArmReport& arm = report.arms(i);
    const CampaignVisitors::ArmTally& own = tally.arms[i];
    Require(arm.rewards() == own.clicks && arm.spend() == 0.5 * static_cast<double>(own.clicks) &&
                arm.metrics(0).rewards() == own.sale_events &&
                arm.metrics(0).reward_sum() == own.sales,
            absl::StrFormat("%d clicks and %d sale events of %g in all match %s", own.clicks,
                            own.sale_events, own.sales, arm.ShortDebugString()));
    missing += std::max<int64_t>(own.selections - arm.selections(), 0);
    extra += std::max<int64_t>(arm.selections() - own.selections, 0);
  }
  Require(missing <= tally.at_risk && extra <= tally.unanswered,
          absl::StrFormat("crashes and failed calls explain %d missing selections and %d extra",
                          missing, extra));
  Print("each arm's clicks, spend and sales", "equal the callers' own tally");
  Print("selections that are missing; extra", FormatCount(missing) + "; " + FormatCount(extra));
}

void CheckAnswers(std::map<std::string, int64_t> counts) {
  for (const auto& [name, count] : counts)
    Require(!name.starts_with("WRONG"), "no answer is wrong");
  for (const std::string name :
       {"slots held out", "clicks, APPLIED", "sales, APPLIED", "refunds, APPLIED",
        "retractions, APPLIED", "repeats, DUPLICATE", "feedback retried"})
    Require(counts[name] > 0, "there are some " + name);
  // While PostgreSQL is down, a tracked click and its repeat both wait, and either may be first.
  Require(counts["tracked clicks, sent again, DUPLICATE"] >
              10 * counts["tracked clicks, sent again, APPLIED"],
          "the redirect counts its clicks");
}

// Compares the peak of the last quarter of the run with that of the second.
void CheckLevel(const std::string& name, std::span<const double> bytes) {
  const size_t quarter = bytes.size() / 4;
  const double growth =
      std::ranges::max(bytes.last(quarter)) / std::ranges::max(bytes.subspan(quarter, quarter));
  Print(name + ", last quarter over second", absl::StrFormat("%.2f", growth));
  Require(growth < 1.25, name + " levels off");
}

}  // namespace

void CampaignSoak() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): Nothing sets a variable.
  const char* const given = std::getenv("MINUTES");
  const int minutes = given == nullptr ? 20 : std::max(std::stoi(given), 4);
  Heading(absl::StrFormat("A campaign on three replicas, for %d minutes of faults", minutes));
  Cluster cluster;
  v1::CreateExperimentRequest create;
  *create.mutable_experiment() = SoakCampaign(minutes);
  Require(Eventually([&] {
            return cluster.Client(0).Call(&v1::Experiments::Stub::CreateExperiment, create).ok();
          }),
          "the campaign is created");
  for (int replica = 0; replica < 3; ++replica)
    Require(Eventually([&] { return cluster.Client(replica).Report().ok(); }),
            "each replica has it");
  cluster.visitors().Start();
  Random random(1);
  std::vector<double> memory;
  std::vector<double> disk;
  for (int minute = 1; minute <= minutes; ++minute) {
    cluster.InjectFaults(random);
    Print(
        absl::StrFormat("minute %d", minute),
        absl::StrFormat("memory %.0f MB, disk %.0f MB", memory.emplace_back(cluster.Memory()) / 1e6,
                        disk.emplace_back(cluster.Disk()) / 1e6));
  }
  const CampaignVisitors::Tally tally = cluster.visitors().Finish();
  std::this_thread::sleep_for(2s);
  for (const auto& [name, count] : tally.counts) Print(name, FormatCount(count));
  for (int replica = 0; replica < 3; ++replica)
    CheckTallies(Must(cluster.Client(replica).Report()), tally);
  CheckBudgets(create.experiment(), Must(cluster.Client(0).Report()), tally);
  CheckAnswers(tally.counts);
  CheckLevel("memory", memory);
  CheckLevel("disk", disk);
}

}  // namespace banditd::bench
