#include "server/log/decision_log.h"

#include <spdlog/spdlog.h>

#include <condition_variable>
#include <deque>
#include <thread>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "server/engine/commit_loop.h"
#include "server/engine/json_writer.h"
#include "server/engine/status_macros.h"
#include "server/log/rotating_files.h"

namespace banditd {
namespace {

// Decisions are dropped from half of this on, because a missing reward biases a log and a missing
// decision does not.
constexpr size_t kMostWaitingBytes = size_t{32} << 20;
constexpr size_t kChunkBytes = size_t{64} << 10;
constexpr size_t kChunksWorthWaking = 8;
constexpr auto kFlushInterval = std::chrono::milliseconds(50);

// Starts a line in this thread's buffer.
JsonWriter& Begin(const char* type, Millis time) {
  thread_local JsonWriter json;
  json.Clear();
  json.StartObject();
  return json.Field("type", type).Field("time", time);
}

void WriteEligible(const Definition& definition, std::span<const int> arms, JsonWriter& json) {
  json.Key("eligible").StartArray();
  for (const int arm : arms) json.Value(definition.label(arm).name);
  json.EndArray();
}

// The start of a decision's line, which is most of it, and the same for the rest of its batch.
absl::string_view SharedKeys(const Definition& definition, Millis time, bool all_eligible) {
  const v1::Experiment& experiment = definition.experiment();
  thread_local std::tuple<uint64_t, std::string, Millis, bool> last;
  thread_local std::string text;
  const uint64_t uid = definition.uid();
  const auto wanted = std::tie(uid, experiment.etag(), time, all_eligible);
  if (last == wanted) return text;
  last = wanted;
  JsonWriter& json = Begin("decision", time);
  json.Field("experiment", experiment.name())
      .Field("created", ToMillis(experiment.create_time()))
      .Field("kind", v1::Reward::Kind_Name(experiment.reward().kind()))
      .Field("closes", time + definition.window());
  if (all_eligible) WriteEligible(definition, definition.active(), json);
  return text.assign(json.text().data(), json.text().size());
}

void WriteRequest(const v1::ChooseArmRequest& request, JsonWriter& json) {
  json.Key("context").StartObject();
  for (const auto& [name, value] : request.context()) {
    if (value.has_string_value()) json.Field(name, value.string_value());
    if (value.has_number_value()) json.Field(name, value.number_value());
  }
  json.EndObject();
  if (request.bids().empty()) return;
  json.Key("bids").StartObject();
  for (const auto& [arm, bid] : request.bids()) json.Field(arm, bid);
  json.EndObject();
}

class DecisionLog final : public Journal {
 public:
  DecisionLog(std::unique_ptr<RotatingFiles> files, Meters& meters)
      : files_(std::move(files)), meters_(meters), thread_([this] { Loop(); }) {}

  ~DecisionLog() override {
    {
      const Lock lock(mutex_);
      stopping_ = true;
    }
    wake_.notify_one();
    thread_.join();
  }

  void NoteDecision(const Definition& definition, const Answer& answer, const Decision& decision,
                    const v1::ChooseArmRequest& request,
                    const v1::ChooseArmResponse& response) override {
    if (!HasRoom(kDecisions)) return;
    thread_local JsonWriter json;
    json.Clear();
    json.StartObject();
    json.Field("decision_id", response.decision_id())
        .Field("arm", response.arm())
        .Field("probability", answer.probability)
        .Field("reason", v1::ChooseArmResponse::Reason_Name(answer.reason));
    const bool all = answer.eligible.size() == definition.active().size();
    if (!all) WriteEligible(definition, answer.eligible, json);
    WriteRequest(request, json);
    Queue(kDecisions, json, SharedKeys(definition, decision.time, all));
  }

  void NoteClaims(std::span<const Claim> claims, std::span<const std::string> ids) override {
    for (size_t i = 0; i < claims.size(); ++i) {
      const Claim& claim = claims[i];
      if (!claim.result.ok() || !HasRoom(kFeedback)) continue;
      const bool is_reward = claim.kind == Claim::Kind::kReward;
      JsonWriter& json = Begin(is_reward ? "reward" : "impression", claim.received);
      json.Field("decision_id", ids[i]).Field("outcome", v1::Outcome_Name(*claim.result));
      if (is_reward) json.Field("reward", claim.reward.value_or(1));
      Queue(kFeedback, json);
    }
  }

 private:
  enum Kind { kDecisions, kFeedback };

  struct Chunk {
    std::string text;
    // By kind.
    std::array<int64_t, 2> lines{};
  };

  bool HasRoom(Kind kind) {
    if (waiting_bytes_.load(std::memory_order_relaxed) <
        kMostWaitingBytes / (kind == kDecisions ? 2 : 1))
      return true;
    meters_.dropped_lines.Add(kind);
    return false;
  }

  // `opening`, if given, is an unclosed object that the line's keys carry on.
  void Queue(Kind kind, JsonWriter& json, absl::string_view opening = {}) {
    json.EndObject();
    const size_t size = opening.size() + json.text().size() + 1;
    const Lock lock(mutex_);
    if (chunks_.empty() || chunks_.back().text.size() + size > kChunkBytes) {
      chunks_.emplace_back().text.reserve(kChunkBytes);
      if (chunks_.size() == kChunksWorthWaking) wake_.notify_one();
    }
    absl::StrAppend(&chunks_.back().text, opening, opening.empty() ? "{" : ",",
                    json.text().substr(1), "\n");
    ++chunks_.back().lines[kind];
    waiting_bytes_.fetch_add(size, std::memory_order_relaxed);
  }

  void Loop() {
    for (bool last = false; !last;) {
      std::deque<Chunk> chunks;
      {
        Lock lock(mutex_);
        if (!stopping_ && chunks_.size() < kChunksWorthWaking) wake_.wait_for(lock, kFlushInterval);
        last = stopping_;
        chunks.swap(chunks_);
      }
      for (; !chunks.empty(); chunks.pop_front()) {
        if (!Write(chunks.front().text)) {
          for (const Kind kind : {kDecisions, kFeedback})
            meters_.dropped_lines.Add(kind, chunks.front().lines[kind]);
        }
        waiting_bytes_ -= chunks.front().text.size();
      }
      ReportDrops();
    }
  }

  bool Write(absl::string_view text) {
    const absl::Status status = files_->Append(text);
    if (!std::exchange(failing_, !status.ok()) && failing_) {
      spdlog::error("the decision log is dropping lines: {}", std::string(status.message()));
    }
    return status.ok();
  }

  void ReportDrops() {
    const std::array dropped{meters_.dropped_lines.Get(kDecisions),
                             meters_.dropped_lines.Get(kFeedback)};
    if (dropped == reported_) return;
    JsonWriter& json = Begin("dropped", SystemTime());
    json.Field("decisions", dropped[kDecisions] - reported_[kDecisions])
        .Field("feedback", dropped[kFeedback] - reported_[kFeedback])
        .EndObject();
    if (Write(std::string(json.text()) + "\n")) reported_ = dropped;
  }

  // For the writing thread alone.
  const std::unique_ptr<RotatingFiles> files_;
  std::array<int64_t, 2> reported_{};
  bool failing_ = false;

  Meters& meters_;
  std::atomic<size_t> waiting_bytes_ = 0;
  Mutex mutex_;
  std::condition_variable wake_;
  std::deque<Chunk> chunks_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Journal>> OpenDecisionLog(const std::filesystem::path& folder,
                                                         uint64_t most_bytes, Meters& meters) {
  ASSIGN_OR_RETURN(auto files, RotatingFiles::Open(folder, most_bytes));
  return std::make_unique<DecisionLog>(std::move(files), meters);
}

}  // namespace banditd
