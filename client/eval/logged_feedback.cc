#include "client/eval/logged_feedback.h"

#include <algorithm>

namespace banditd {

uint64_t HashOf(absl::string_view id) {
  return std::hash<std::string_view>()({id.data(), id.size()});
}

void LoggedFeedback::Add(const LogLine& line) {
  if (line.outcome == "EXPIRED") return;
  const uint64_t decision = HashOf(line.row.decision_id);
  const bool is_retraction = line.type == "retraction";
  if (!line.metric.empty() && is_retraction) return;
  Event& plain = plain_[decision];
  if (!line.metric.empty()) {
    Millis& first = first_metrics_.try_emplace(decision, line.row.time).first->second;
    first = std::min(first, line.row.time);
    return;
  }
  plain.confirmed |= !is_retraction;
  if (line.type == "impression") {
    plain.has_impression = true;
    return;
  }
  const State state = is_retraction               ? State::kRetracted
                      : line.outcome == "APPLIED" ? State::kApplied
                                                  : State::kDuplicate;
  Event& event = line.event_id.empty() ? plain : named_[decision][HashOf(line.event_id)];
  if (state <= event.state) return;
  event.state = state;
  event.value = line.row.reward;
}

LoggedFeedback::Joined LoggedFeedback::Find(uint64_t decision, Millis closes) const {
  const auto found = plain_.find(decision);
  if (found == plain_.end()) return {};
  const Event& plain = found->second;
  Joined joined{.has_impression = plain.has_impression, .confirmed = plain.confirmed};
  if (const auto first = first_metrics_.find(decision); first != first_metrics_.end())
    joined.confirmed |= first->second <= closes;
  if (plain.counts()) joined.reward = plain.value;
  const auto named = named_.find(decision);
  if (named == named_.end() || plain.state == State::kRetracted) return joined;
  for (const auto& [hash, event] : named->second) {
    if (event.counts()) joined.reward = joined.reward.value_or(0) + event.value;
  }
  return joined;
}

}  // namespace banditd
