#include "client/eval/log_rows.h"

#include <algorithm>

#include "client/eval/log_files.h"
#include "client/eval/logged_feedback.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/engine/ids/id_header.h"

namespace banditd {
namespace {

using JoinedFeedback = LoggedFeedback::Joined;

// These characters of an id hold only its time, so the slots of a request stay in one partition. An
// id that has been replaced with a short one is taken whole.
uint64_t PartitionKey(absl::string_view id) {
  constexpr size_t kFirst = 18;
  constexpr size_t kCount = 7;
  constexpr size_t kShortestId = 64;
  return HashOf(id.size() < kShortestId ? id : id.substr(kFirst, kCount));
}

// Returns nothing if neither the decision's line nor its id says.
std::optional<bool> AwaitsImpression(const LogLine& line) {
  return line.awaits_impression.has_value()
             ? line.awaits_impression
             : IdAwaitsImpression(line.row.decision_id, line.row.time);
}

class LogRows final : public RowSource {
 public:
  explicit LogRows(LogOptions options)
      : options_(std::move(options)), experiment_(options_.experiment) {}

  absl::Status Open() {
    ASSIGN_OR_RETURN(files_, LogFiles::Find(options_.paths));
    Millis end = 0;
    int64_t dropped_decisions = 0;
    int64_t dropped_feedback = 0;
    size_t feedback_lines = 0;
    Millis last_close = 0;
    bool reused = false;
    bool has_impressions = false;
    bool has_unmarked_decisions = false;
    RETURN_IF_ERROR(files_.Scan([&](const LogLine& line) -> absl::Status {
      end = std::max(end, line.row.time);
      dropped_decisions += line.dropped_decisions;
      dropped_feedback += line.dropped_feedback;
      if (!line.outcome.empty() && ++feedback_lines <= options_.max_feedback_in_memory)
        feedback_.Add(line);
      has_impressions |= line.type == "impression";
      if (line.type != "decision") return absl::OkStatus();
      if (experiment_.empty()) experiment_ = std::string(line.row.experiment);
      if (line.row.experiment == experiment_) {
        // A name can be reused after a deletion. Only the latest experiment of that name is read.
        reused |= line.created != created_ && !schema_.arms.empty();
        if (line.created < created_) return absl::OkStatus();
        if (std::exchange(created_, line.created) != line.created) {
          schema_ = {};
          last_close = 0;
          has_unmarked_decisions = false;
        }
        last_close = std::max(last_close, line.closes);
        has_unmarked_decisions |= !AwaitsImpression(line).has_value();
        return schema_.Add(line.row);
      }
      if (!options_.experiment.empty()) return absl::OkStatus();
      return Invalid("--experiment", "is needed, as the logs hold several, such as ",
                     Quote(experiment_), " and ", Quote(line.row.experiment));
    }));
    if (schema_.arms.empty())
      return absl::NotFoundError("the logs hold no decisions" +
                                 (experiment_.empty() ? "" : " of " + Quote(experiment_)));
    partitions_ = feedback_lines <= options_.max_feedback_in_memory
                      ? 1
                      : feedback_lines / options_.max_feedback_in_memory + 1;

    if (dropped_decisions + dropped_feedback > 0) {
      schema_.warnings.push_back(
          absl::StrCat("The logs dropped ", FormatCount(dropped_decisions), " decisions and ",
                       FormatCount(dropped_feedback),
                       " rewards, impressions or retractions; a missing reward reads as none."));
    }
    if (reused)
      schema_.warnings.emplace_back("An earlier experiment of the same name is left out.");
    if (last_close > end) {
      schema_.warnings.push_back(
          absl::StrCat("The last reward window closes ", FormatMillis(last_close - end),
                       " after the logs end, so late rewards may be missing."));
    }
    return has_impressions && has_unmarked_decisions ? InferConfirmation() : absl::OkStatus();
  }

  const RowSchema& schema() const override { return schema_; }

  absl::Status Read(absl::FunctionRef<absl::Status(const Row&)> visit) override {
    return Join([&](LogLine& line, const JoinedFeedback& feedback) {
      line.row.awaits_impression = AwaitsImpression(line).value_or(unmarked_await_impressions_);
      line.row.unscored = line.kind == "SCORE" && !feedback.reward;
      return visit(line.row);
    });
  }

 private:
  // Visits each of the experiment's decisions, with its row's reward and `confirmed` filled in.
  absl::Status Join(absl::FunctionRef<absl::Status(LogLine&, const JoinedFeedback&)> visit) {
    for (size_t partition = 0; partition < partitions_; ++partition) {
      if (partitions_ > 1) {
        feedback_ = {};
        RETURN_IF_ERROR(files_.Scan([&](const LogLine& line) {
          if (!line.outcome.empty() &&
              PartitionKey(line.row.decision_id) % partitions_ == partition)
            feedback_.Add(line);
          return absl::OkStatus();
        }));
      }
      RETURN_IF_ERROR(files_.Scan([&](LogLine& line) {
        if (line.type != "decision" || line.row.experiment != experiment_ ||
            line.created != created_)
          return absl::OkStatus();
        if (partitions_ > 1 && PartitionKey(line.row.decision_id) % partitions_ != partition)
          return absl::OkStatus();
        const JoinedFeedback feedback = feedback_.Find(HashOf(line.row.decision_id), line.closes);
        line.row.confirmed = feedback.confirmed;
        line.row.reward = feedback.reward.value_or(0);
        return visit(line, feedback);
      }));
    }
    return absl::OkStatus();
  }

  // Decisions that do not say whether they awaited an impression are taken to, if any of them got
  // one. That is a guess, because the server also accepts impressions that it does not need.
  absl::Status InferConfirmation() {
    RETURN_IF_ERROR(Join([&](const LogLine& line, const JoinedFeedback& feedback) {
      unmarked_await_impressions_ |= feedback.has_impression && !AwaitsImpression(line).has_value();
      return absl::OkStatus();
    }));
    if (unmarked_await_impressions_) {
      schema_.warnings.emplace_back(
          "The logs have impressions, so the experiment is taken to have had confirm_impressions.");
    }
    return absl::OkStatus();
  }

  const LogOptions options_;
  std::string experiment_;
  Millis created_ = 0;
  LogFiles files_;
  RowSchema schema_;
  size_t partitions_ = 1;
  bool unmarked_await_impressions_ = false;
  LoggedFeedback feedback_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RowSource>> OpenLogRows(const LogOptions& options) {
  auto rows = std::make_unique<LogRows>(options);
  RETURN_IF_ERROR(rows->Open());
  return rows;
}

}  // namespace banditd
