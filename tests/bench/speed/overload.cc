#include <map>
#include <mutex>
#include <thread>

#include "absl/strings/str_format.h"
#include "client/sim/latency.h"
#include "tests/bench/speed/sections.h"
#include "tests/bench/speed/server_under_test.h"
#include "tests/support/reports.h"

namespace banditd::bench {
namespace {

using Allocator = v1::Allocator::Stub;

constexpr int kItems = 1024;
// A click comes this many decisions late on average, so neighbours are rarely committed together.
constexpr size_t kMeanDelayDecisions = 1'000'000;

// Users who click on everything, late, and never retry. Thread-safe.
class Clickers {
 public:
  struct Stretch {
    double applied = 0;
    double expired = 0;
    double refused = 0;
    LatencyPercentiles refusals;
  };

  explicit Clickers(const PlainClient& client) : client_(client) {}

  // Makes a batch of decisions, and sends a batch of earlier ones' clicks.
  void Step() {
    auto chosen = Must(client_.Call(&Allocator::BatchChooseArm, chooses_));
    v1::BatchRecordRewardRequest clicks;
    std::vector<int> arms;
    std::unique_lock lock(mutex_);
    for (v1::ChooseArmResponse& response : *chosen.mutable_responses()) {
      Click click{std::move(*response.mutable_decision_id()), response.arm().at(0) - 'A'};
      ++tally_[click.arm].selections;
      std::swap(click, waiting_[UniformIndex(random_, kMeanDelayDecisions)]);
      if (click.id.empty()) continue;
      clicks.add_requests()->set_decision_id(std::move(click.id));
      arms.push_back(click.arm);
    }
    lock.unlock();
    const auto start = Steady::now();
    const auto answers = Must(client_.Call(&Allocator::BatchRecordReward, clicks));
    const auto taken = Steady::now() - start;
    lock.lock();
    for (int i = 0; i < answers.responses_size(); ++i) Count(answers.responses(i), arms[i]);
    if (!arms.empty() && answers.responses(0).has_error()) stretch_.refusals.Add(taken);
  }

  // What has happened since the last call.
  Stretch TakeStretch() {
    const std::lock_guard lock(mutex_);
    return std::exchange(stretch_, {});
  }

  bool Matches(const v1::Report& report) {
    const std::lock_guard lock(mutex_);
    return std::ranges::equal(report.arms(), tally_, {}, [](const v1::ArmReport& arm) {
      return Sums{arm.selections(), arm.rewards(), arm.reward_sum()};
    });
  }

 private:
  struct Click {
    std::string id;
    int arm = 0;
  };

  void Count(const v1::RecordRewardResponse& answer, int arm) {
    if (answer.outcome() == v1::APPLIED) {
      ++stretch_.applied;
      tally_[arm] += {.rewards = 1, .sum = 1};
    } else if (answer.outcome() == v1::EXPIRED) {
      ++stretch_.expired;
    } else {
      if (answer.error().code() != grpc::RESOURCE_EXHAUSTED) Require(false, answer.DebugString());
      ++stretch_.refused;
    }
  }

  const PlainClient& client_;
  const v1::BatchChooseArmRequest chooses_ = BatchOver(1, 0, 0, kItems);
  std::mutex mutex_;
  Random random_{1};
  std::vector<Click> waiting_{kMeanDelayDecisions};
  std::array<Sums, 10> tally_;
  Stretch stretch_;
};

double FolderBytes(const std::string& folder) {
  double bytes = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder))
    bytes += static_cast<double>(entry.file_size());
  return bytes;
}

}  // namespace

void Overload() {
  Heading("Ten minutes with a 30 s window, at twice the rewards that SQLite takes on a slow disk");
  // On a fast disk the store takes more than one core of callers can offer.
  ServerUnderTest subject({}, {"env", "LD_PRELOAD=" SLOW_DISK});
  subject.TrainMany(1, "reward: {window: 30s, retract_for: 1s}", 0);
  Clickers clickers(subject.client());
  // These callers are too few to be refused, so the store sets their pace.
  const auto at_capacity = [&] {
    InParallel(32, 2 * kMeanDelayDecisions / kItems, [&](size_t) { clickers.Step(); });
    return clickers.TakeStretch().applied;
  };
  at_capacity();
  const Speed capacity = Time(subject.pid(), at_capacity);
  Print("what it can take, beside their decisions", capacity);

  const std::chrono::duration<double> interval(kItems / (2 * capacity.per_second));
  for (int minute = 1; minute <= 10; ++minute) {
    const auto start = Steady::now();
    InParallel(128, static_cast<size_t>(60 / interval.count()), [&](size_t i) {
      std::this_thread::sleep_until(start + static_cast<double>(i) * interval);
      clickers.Step();
    });
    const double seconds = SecondsSince(start);
    const auto [applied, expired, refused, refusals] = clickers.TakeStretch();
    Print(
        absl::StrFormat("minute %d: offered %.0f/s", minute,
                        (applied + expired + refused) / seconds),
        absl::StrFormat("applied %.0f/s, refused %.0f/s in p50 %.1f, p99 %.1f ms; memory %.0f MB, "
                        "disk %.0f MB",
                        applied / seconds, refused / seconds, refusals.Percentile(0.5) / 1e3,
                        refusals.Percentile(0.99) / 1e3, ResidentBytes(subject.pid()) / 1e6,
                        FolderBytes(subject.data()) / 1e6));
  }
  subject.Restart();
  Require(clickers.Matches(Must(subject.client().Report("e0"))), "the tallies agree");
  Print("each arm's selections and rewards, after a restart", "equal the callers' own tally");
}

}  // namespace banditd::bench
