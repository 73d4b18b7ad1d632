#include "client/sim/load.h"

#include <map>

#include "absl/status/status.h"
#include "client/lib/channel.h"
#include "client/sim/latency.h"
#include "server/base/condition.h"
#include "server/base/mutex.h"
#include "server/engine/definition/limits.h"

namespace banditd {
namespace {

using Steady = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;
using std::chrono::milliseconds;

// These three are judgements. The timeout outlasts a restart of the server, yet soon ends a run
// against a dead one. The pause keeps a closed loop from spinning on errors. The interval keeps a
// progress bar smooth.
constexpr auto kRetryTimeout = std::chrono::seconds(20);
constexpr auto kPauseAfterFailure = milliseconds(20);
constexpr auto kProgressInterval = milliseconds(100);
// An open loop waits while this much work is pending, which bounds its memory when the server falls
// behind. The wait counts as latency.
constexpr int kMaxPending = 4096;

// One load run. Calls are started without the lock held, since their callbacks take it.
class Load {
 public:
  Load(const LoadOptions& options, LoadClient& client, SimulatedUsers& users)
      : options_(options), client_(client), users_(users) {}

  sim::LoadResult Run() {
    if (options_.rate > 0) {
      RunOpenLoop();
    } else {
      for (int i = 0; i < options_.concurrency; ++i) RunClosedLoop();
    }
    RunTimers([&] { return pending_ == 0; });
    const double seconds = Seconds(Steady::now() - start_).count();
    SendDue(true, BeginWork(nullptr));
    RunTimers([&] { return pending_ == 0; });

    const Lock lock(mutex_);
    users_.Summarize(result_);
    result_.set_experiment(options_.experiment);
    result_.set_seconds(seconds);
    result_.set_decisions_per_second(static_cast<double>(result_.decisions()) / seconds);
    result_.mutable_latency_micros()->set_p50(latencies_.Percentile(0.5));
    result_.mutable_latency_micros()->set_p99(latencies_.Percentile(0.99));
    result_.mutable_latency_micros()->set_p999(latencies_.Percentile(0.999));
    return result_;
  }

 private:
  // A handle on a decision call and the feedback that follows from it. The work counts as pending
  // until the last copy of the handle is destroyed.
  using PendingWork = std::shared_ptr<void>;

  PendingWork BeginWork(std::function<void()> on_done) {
    ++pending_;
    return {nullptr, [this, on_done = std::move(on_done)](void*) {
              if (on_done) on_done();
              const Lock lock(mutex_);
              const int pending = --pending_;
              if (pending == 0 || pending == kMaxPending - 1) wake_.NotifyOne();
            }};
  }

  void RunClosedLoop() {
    const auto now = Steady::now();
    if (Batch batch = NextBatch(now); batch.size > 0)
      Choose(std::move(batch), now, BeginWork([this] { RunClosedLoop(); }));
  }

  void RunOpenLoop() {
    for (double sent = 0;; sent += options_.batch) {
      const auto intended =
          start_ + std::chrono::duration_cast<Steady::duration>(Seconds(sent / options_.rate));
      RunTimers([&] { return Steady::now() >= intended && pending_ < kMaxPending; }, intended);
      Batch batch = NextBatch(intended);
      if (batch.size == 0) return;
      Choose(std::move(batch), intended, BeginWork(nullptr));
    }
  }

  struct Batch {
    int size = 0;
    std::vector<World::AdRequest> ad_requests;
    const World::AdRequest& ad_request(int i) const {
      return ad_requests[ad_requests.size() > 1 ? i : 0];
    }
  };

  double Progress(Steady::time_point now) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const double by_time =
        options_.seconds > 0 ? Seconds(now - start_).count() / options_.seconds : 0;
    return std::max(by_time,
                    static_cast<double>(requested_) / static_cast<double>(options_.decisions));
  }

  // Returns an empty batch once the run is over.
  Batch NextBatch(Steady::time_point now) {
    const Lock lock(mutex_);
    const double progress = Progress(now);
    if (progress >= 1 || (failing_since_ && Steady::now() > *failing_since_ + kRetryTimeout))
      return {};
    const auto size =
        static_cast<int>(std::min<int64_t>(options_.batch, options_.decisions - requested_));
    requested_ += size;
    return {size, users_.DrawRequests(progress, size)};
  }

  void Choose(Batch batch, Steady::time_point intended, PendingWork work) {
    v1::BatchChooseArmRequest requests;
    for (int i = 0; i < batch.size; ++i) {
      (*requests.add_requests() = batch.ad_request(i).request).set_experiment(options_.experiment);
    }
    client_.Choose(std::move(requests),
                   [this, batch = std::move(batch), intended,
                    work = std::move(work)](const v1::BatchChooseArmResponse& answers) {
                     const auto now = Steady::now();
                     {
                       const Lock lock(mutex_);
                       latencies_.Add(now - intended);
                       for (int i = 0; i < answers.responses_size(); ++i) {
                         const v1::ChooseArmResponse& response = answers.responses(i);
                         if (response.has_error()) CountError(response.error().code(), true);
                         users_.Serve(batch.ad_request(i), response);
                       }
                       if (answers.responses(0).has_error()) {
                         failing_since_ = failing_since_.value_or(now);
                         Schedule(now + kPauseAfterFailure, [work] {});
                       } else {
                         failing_since_.reset();
                       }
                     }
                     SendDue(false, work);
                   });
  }

  void SendDue(bool all, const PendingWork& work) {
    const auto due = [&] {
      const Lock lock(mutex_);
      return users_.TakeDue(all);
    }();
    const size_t max_items = options_.batch > 1 ? kMaxBatchItems : 1;
    for (const std::span<const Feedback> items : due) {
      for (size_t i = 0; i < items.size(); i += max_items) {
        const auto part = items.subspan(i, std::min(max_items, items.size() - i));
        // At the end of the run all the delayed clicks are due together, so they are throttled.
        if (all) RunTimers([&] { return pending_ < kMaxPending; });
        Record({part.begin(), part.end()}, Steady::now(), all ? BeginWork(nullptr) : work);
      }
    }
  }

  void Record(std::vector<Feedback> items, Steady::time_point first_try, const PendingWork& work) {
    const auto sent = std::make_shared<const std::vector<Feedback>>(std::move(items));
    client_.Record(*sent, [=, this](const std::vector<v1::RecordRewardResponse>& responses) {
      const auto now = Steady::now();
      std::vector<Feedback> to_retry;
      const Lock lock(mutex_);
      for (size_t i = 0; i < responses.size(); ++i) {
        if (responses[i].has_error()) {
          const int code = responses[i].error().code();
          const bool retry = IsWorthRetrying(static_cast<grpc::StatusCode>(code)) &&
                             now < first_try + kRetryTimeout;
          CountError(code, !retry);
          if (retry) to_retry.push_back((*sent)[i]);
        } else if (responses[i].outcome() != v1::EXPIRED) {
          // A duplicate counts too. It means that an earlier try got through, or that the reward
          // for an impression arrived first.
          users_.Acknowledge((*sent)[i]);
        }
      }
      if (to_retry.empty()) return;
      Schedule(now + kPauseAfterFailure + (now - first_try) / 4,
               [=, this] { Record(to_retry, first_try, work); });
    });
  }

  void CountError(int code, bool given_up) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    ++(*result_.mutable_errors())[absl::StatusCodeToString(static_cast<absl::StatusCode>(code))];
    if (given_up) result_.set_given_up(result_.given_up() + 1);
  }

  void Schedule(Steady::time_point time, std::function<void()> action)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    timers_.emplace(time, std::move(action));
    wake_.NotifyOne();
  }

  // Fires timers and reports progress, on the main thread, until `done` returns true. It also wakes
  // at the time `check` to evaluate `done`.
  void RunTimers(const std::function<bool()>& done, Steady::time_point check = {}) {
    Lock lock(mutex_);
    while (true) {
      const auto now = Steady::now();
      if (options_.progress && now >= next_progress_) {
        options_.progress(std::min(Progress(now), 1.0));
        next_progress_ = now + kProgressInterval;
      }
      if (!timers_.empty() && timers_.begin()->first <= now) {
        std::function<void()> action = std::move(timers_.extract(timers_.begin()).mapped());
        lock.unlock();
        std::exchange(action, nullptr)();
        lock.lock();
        continue;
      }
      if (done()) return;
      auto until = now + kProgressInterval;
      if (check > now) until = std::min(until, check);
      if (!timers_.empty()) until = std::min(until, timers_.begin()->first);
      wake_.WaitUntil(lock, until);
    }
  }

  const LoadOptions& options_;
  LoadClient& client_;
  const Steady::time_point start_ = Steady::now();
  std::atomic<int> pending_ = 0;

  Mutex mutex_;
  Condition wake_;
  SimulatedUsers& users_ ABSL_GUARDED_BY(mutex_);
  int64_t requested_ ABSL_GUARDED_BY(mutex_) = 0;
  std::optional<Steady::time_point> failing_since_ ABSL_GUARDED_BY(mutex_);
  std::multimap<Steady::time_point, std::function<void()>> timers_ ABSL_GUARDED_BY(mutex_);
  Steady::time_point next_progress_ ABSL_GUARDED_BY(mutex_);
  LatencyPercentiles latencies_ ABSL_GUARDED_BY(mutex_);
  sim::LoadResult result_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

sim::LoadResult GenerateLoad(const LoadOptions& options, LoadClient& client,
                             SimulatedUsers& users) {
  return Load(options, client, users).Run();
}

}  // namespace banditd
