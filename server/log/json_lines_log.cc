#include "server/log/json_lines_log.h"

#include <spdlog/spdlog.h>

#include <deque>
#include <thread>

#include "server/base/condition.h"
#include "server/base/counters.h"
#include "server/base/mutex.h"
#include "server/base/status_macros.h"
#include "server/log/lines.h"
#include "server/log/rotating_files.h"

namespace banditd {
namespace {

// This bounds memory while the disk is slow. Decisions are dropped from half of it on, because a
// missing reward biases a log and a missing decision does not.
constexpr size_t kMaxWaitingBytes = size_t{32} << 20;
// Lines are written a chunk at a time, so that a write costs little beside its bytes.
constexpr size_t kChunkBytes = size_t{64} << 10;
// The writing thread wakes when this many chunks wait, or else after the interval.
constexpr size_t kMinChunksToWake = 8;
constexpr size_t kBehindBytes = 2 * kMinChunksToWake * kChunkBytes;
constexpr auto kFlushInterval = std::chrono::milliseconds(50);

class JsonLinesLog final : public DecisionLog {
 public:
  explicit JsonLinesLog(std::unique_ptr<RotatingFiles> files)
      : files_(std::move(files)), thread_([this] { Loop(); }) {}

  ~JsonLinesLog() override {
    {
      const Lock lock(mutex_);
      stopping_ = true;
    }
    wake_.Notify();
    thread_.join();
  }

  void LogDecision(const Definition& definition, const Placement& placement,
                   const ChooseRequest& request, const v1::ChooseArmResponse& response,
                   int slot) override {
    if (HasRoom(kDecisions))
      Queue(kDecisions, DecisionLine(definition, placement, request, response, slot));
  }

  void LogFeedback(std::span<const FeedbackEvent> events,
                   std::span<const std::string> ids) override {
    for (size_t i = 0; i < events.size(); ++i) {
      if (events[i].result.ok() && HasRoom(kFeedback))
        Queue(kFeedback, FeedbackLine(events[i], ids[i]));
    }
  }

  Dropped dropped() const override { return {dropped_.Get(kDecisions), dropped_.Get(kFeedback)}; }

 private:
  enum Kind { kDecisions, kFeedback };

  struct Chunk {
    std::string text;
    // By kind.
    std::array<int64_t, 2> lines{};
  };

  bool HasRoom(Kind kind) {
    if (waiting_bytes_.load(std::memory_order_relaxed) <
        kMaxWaitingBytes / (kind == kDecisions ? 2 : 1))
      return true;
    dropped_.Add(kind);
    return false;
  }

  void Queue(Kind kind, absl::string_view line) {
    // On a saturated core the writing thread would fall behind. A yield lets it run if it can, and
    // does not wait if it is waiting for the disk.
    if (Append(kind, line) && waiting_bytes_.load(std::memory_order_relaxed) > kBehindBytes)
      std::this_thread::yield();
  }

  // Returns whether the line began a chunk.
  bool Append(Kind kind, absl::string_view line) {
    const Lock lock(mutex_);
    const bool begins = chunks_.empty() || chunks_.back().text.size() + line.size() > kChunkBytes;
    if (begins) {
      chunks_.emplace_back().text.reserve(kChunkBytes);
      if (chunks_.size() == kMinChunksToWake) wake_.Notify();
    }
    chunks_.back().text.append(line.data(), line.size());
    ++chunks_.back().lines[kind];
    waiting_bytes_.fetch_add(line.size(), std::memory_order_relaxed);
    return begins;
  }

  void Loop() {
    for (bool last = false; !last;) {
      std::deque<Chunk> chunks;
      {
        Lock lock(mutex_);
        if (!stopping_ && chunks_.size() < kMinChunksToWake)
          wake_.WaitUntil(lock, std::chrono::steady_clock::now() + kFlushInterval);
        last = stopping_;
        chunks.swap(chunks_);
      }
      for (; !chunks.empty(); chunks.pop_front()) {
        if (!Write(chunks.front().text)) {
          for (const Kind kind : {kDecisions, kFeedback})
            dropped_.Add(kind, chunks.front().lines[kind]);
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
    const Dropped total = dropped();
    if (total == reported_) return;
    if (Write(DroppedLine(SystemTime(), total.decisions - reported_.decisions,
                          total.feedback - reported_.feedback)))
      reported_ = total;
  }

  // For the writing thread alone.
  const std::unique_ptr<RotatingFiles> files_;
  Dropped reported_;
  bool failing_ = false;

  // By kind.
  StripedCounters<2> dropped_;
  std::atomic<size_t> waiting_bytes_ = 0;
  Mutex mutex_;
  Condition wake_;
  std::deque<Chunk> chunks_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<DecisionLog>> OpenDecisionLog(const std::filesystem::path& folder,
                                                             uint64_t max_bytes) {
  ASSIGN_OR_RETURN(auto files, RotatingFiles::Open(folder, max_bytes));
  return std::make_unique<JsonLinesLog>(std::move(files));
}

}  // namespace banditd
