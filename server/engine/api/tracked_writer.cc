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

// Where the reward is not a CLICK, tracked clicks count in the metric of this name.
constexpr const char* kClickMetric = "click";

// With nowhere to count a click, it still shows that the decision was seen.
void CountAsClick(const Definition& definition, FeedbackEvent& event) {
  if (definition.rule(kReward).kind() == v1::Reward::CLICK) return;
  const bool has_metric = std::ranges::any_of(definition.metrics(), [&](const auto& metric) {
    return metric.settings.name() == kClickMetric &&
           metric.number <= event.decision.terms().metrics &&
           definition.rule(metric.number).kind() == v1::Reward::CLICK;
  });
  if (has_metric) {
    event.metric = kClickMetric;
  } else {
    event.kind = FeedbackEvent::Kind::kImpression;
  }
}

}  // namespace

TrackedWriter::TrackedWriter(const EngineParts& parts, Allocator& allocator, size_t max_bytes,
                             Kind kind)
    : parts_(parts),
      allocator_(allocator),
      is_for_clicks_(kind == Kind::kClicks),
      counters_(is_for_clicks_ ? parts.telemetry.tracked_clicks
                               : parts.telemetry.tracked_impressions),
      name_(is_for_clicks_ ? "clicks" : "impressions"),
      queue_(max_bytes) {}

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

// A click's meaning is found only now, as a replica that was cut off from the store may not have
// known its experiment.
std::vector<FeedbackEvent> TrackedWriter::Open(const std::vector<TrackedEvent>& batch) const {
  const std::shared_ptr<const Keyring> keyring = parts_.keyring.Get();
  std::vector<FeedbackEvent> events(batch.size());
  DefinitionPtr definition;
  for (size_t i = 0; i < batch.size(); ++i) {
    FeedbackEvent& event = events[i];
    event.kind = is_for_clicks_ ? FeedbackEvent::Kind::kReward : FeedbackEvent::Kind::kImpression;
    event.received = batch[i].received;
    event.source = batch[i].source.get();
    absl::StatusOr<Decision> decision = keyring->Open(batch[i].decision_id);
    if (!decision.ok()) {
      event.result = decision.status();
      continue;
    }
    event.decision = *std::move(decision);
    if (!is_for_clicks_) continue;
    if (definition == nullptr || definition->uid() != event.decision.uid)
      definition = parts_.registry.FindDefinition(event.decision.uid);
    if (definition != nullptr) CountAsClick(*definition, event);
  }
  return events;
}

std::vector<bool> TrackedWriter::Commit(const std::vector<TrackedEvent>& batch) {
  std::vector<std::string> ids;
  if (parts_.decision_log != nullptr)
    std::ranges::transform(batch, std::back_inserter(ids), &TrackedEvent::decision_id);
  const auto retries = std::make_shared<std::promise<std::vector<bool>>>();
  std::future<std::vector<bool>> result = retries->get_future();
  allocator_.Record(
      Open(batch), std::move(ids), [retries](const std::vector<FeedbackEvent>& events) {
        std::vector<bool> retry;
        retry.reserve(events.size());
        for (const FeedbackEvent& event : events) {
          const absl::Status& status = event.result.status();
          retry.push_back(absl::IsUnavailable(status) || absl::IsResourceExhausted(status));
        }
        retries->set_value(std::move(retry));
      });
  return result.get();
}

}  // namespace banditd
