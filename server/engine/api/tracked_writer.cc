#include "server/engine/api/tracked_writer.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <future>

#include "absl/strings/str_cat.h"
#include "server/engine/definition/limits.h"

namespace banditd {
namespace {

// Nobody waits for these commits, so events gather for this long and share one sync.
constexpr auto kGatherTime = std::chrono::milliseconds(20);
constexpr auto kTrackedRetryInterval = std::chrono::milliseconds(100);
// As long as the commit loop then tries for its own last counts.
constexpr auto kTrackedStopTimeout = std::chrono::seconds(5);

FeedbackEvent ToFeedback(const TrackedEvent& tracked, const Keyring& keyring) {
  using As = TrackedEvent::As;
  FeedbackEvent event{.kind = tracked.as == As::kImpression ? FeedbackEvent::Kind::kImpression
                                                            : FeedbackEvent::Kind::kReward,
                      .received = tracked.received,
                      .source = tracked.source.get()};
  if (tracked.as == As::kClickMetric) event.metric = kClickMetric;
  if (absl::StatusOr<Decision> decision = keyring.Open(tracked.decision_id); decision.ok()) {
    event.decision = *std::move(decision);
  } else {
    event.result = decision.status();
  }
  return event;
}

}  // namespace

TrackedWriter::TrackedWriter(const EngineParts& parts, Allocator& allocator, size_t max_bytes,
                             StripedCounters<Telemetry::kTrackedResults>& counters,
                             const char* name)
    : parts_(parts), allocator_(allocator), counters_(counters), name_(name), queue_(max_bytes) {}

TrackedWriter::~TrackedWriter() { Stop().IgnoreError(); }

void TrackedWriter::Push(TrackedEvent event) {
  const Lock lock(mutex_);
  if (!give_up_time_ && queue_.Push(std::move(event))) {
    counters_.Add(Telemetry::kQueued);
    if (!thread_.joinable()) thread_ = std::thread(&TrackedWriter::Loop, this);
    if (queue_.size() == 1) changed_.Notify();
    return;
  }
  counters_.Add(Telemetry::kDropped);
  if (Steady::now() < next_log_) return;
  next_log_ = Steady::now() + std::chrono::minutes(1);
  spdlog::error("dropping tracked {}, as {} wait for the store", name_, queue_.size());
}

void TrackedWriter::BeginStop() {
  const Lock lock(mutex_);
  if (!give_up_time_) give_up_time_ = Steady::now() + kTrackedStopTimeout;
  changed_.Notify();
}

absl::Status TrackedWriter::Stop() {
  BeginStop();
  std::thread thread;
  {
    const Lock lock(mutex_);
    thread = std::move(thread_);
  }
  if (!thread.joinable()) return absl::OkStatus();
  thread.join();
  const size_t lost = size();
  if (lost == 0) return absl::OkStatus();
  counters_.Add(Telemetry::kDropped, static_cast<int64_t>(lost));
  return absl::DataLossError(
      absl::StrCat(lost, " tracked ", name_, " are lost, as the store would not take them"));
}

size_t TrackedWriter::size() const {
  const Lock lock(mutex_);
  return queue_.size();
}

void TrackedWriter::Loop() {
  for (bool failed = false;;) {
    std::vector<TrackedEvent> batch;
    bool is_short = false;
    {
      Lock lock(mutex_);
      while (queue_.empty() && !give_up_time_) changed_.Wait(lock);
      if (queue_.empty() || (failed && give_up_time_ && Steady::now() > *give_up_time_)) return;
      is_short = queue_.size() < kMaxBatchItems;
    }
    if (failed || is_short)
      std::this_thread::sleep_for(failed ? kTrackedRetryInterval : kGatherTime);
    // Trying now would only count each event as a failure once more.
    failed = !parts_.health.CheckReachable().ok();
    if (failed) continue;
    {
      const Lock lock(mutex_);
      batch = queue_.Take(kMaxBatchItems);
    }
    const std::vector<bool> retry = Commit(batch);
    failed = std::ranges::count(retry, false) == 0;
    const Lock lock(mutex_);
    for (size_t i = 0; i < batch.size(); ++i)
      retry[i] ? queue_.Retry(std::move(batch[i])) : queue_.Release(batch[i]);
  }
}

std::vector<bool> TrackedWriter::Commit(const std::vector<TrackedEvent>& batch) {
  const std::shared_ptr<const Keyring> keyring = parts_.keyring.Get();
  std::vector<bool> retry(batch.size());
  // One submission holds one kind of event.
  for (const bool impressions : {false, true}) {
    std::vector<size_t> indexes;
    std::vector<FeedbackEvent> events;
    std::vector<std::string> ids;
    for (size_t i = 0; i < batch.size(); ++i) {
      if ((batch[i].as == TrackedEvent::As::kImpression) != impressions) continue;
      if (events.empty()) events.reserve(batch.size() - i);
      indexes.push_back(i);
      events.push_back(ToFeedback(batch[i], *keyring));
      if (parts_.decision_log != nullptr) ids.push_back(batch[i].decision_id);
    }
    if (events.empty()) continue;
    const auto done = std::make_shared<std::promise<void>>();
    const std::future<void> finished = done->get_future();
    allocator_.Record(std::move(events), std::move(ids), [&, done](const auto& answered) {
      for (size_t i = 0; i < answered.size(); ++i) {
        const absl::Status& status = answered[i].result.status();
        retry[indexes[i]] = absl::IsUnavailable(status) || absl::IsResourceExhausted(status);
      }
      done->set_value();
    });
    finished.wait();
  }
  return retry;
}

}  // namespace banditd
