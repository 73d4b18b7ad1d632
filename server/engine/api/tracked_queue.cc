#include "server/engine/api/tracked_queue.h"

#include <algorithm>
#include <iterator>

#include "server/engine/ids/id_header.h"

namespace banditd {
namespace {

// With its share of the set of waiting ids.
size_t BytesOf(const TrackedEvent& event) {
  size_t bytes = sizeof event + event.decision_id.size() + 32;
  if (const ClickSource* source = event.source.get()) {
    bytes += sizeof *source + source->address.size() + source->forwarded_for.size() +
             source->user_agent.size();
  }
  return bytes;
}

}  // namespace

bool TrackedQueue::Push(TrackedEvent event) {
  const size_t bytes = BytesOf(event);
  if (bytes_ > max_bytes_ / 4) {
    const auto key = IssueOrder(event.decision_id);
    if (waiting_.contains(key)) return true;
    if (bytes_ + bytes > max_bytes_) return false;
    waiting_.insert(key);
  }
  bytes_ += bytes;
  ++size_;
  events_.push_back(std::move(event));
  return true;
}

std::vector<TrackedEvent> TrackedQueue::Take(size_t count) {
  const auto end = events_.begin() + static_cast<ptrdiff_t>(std::min(count, events_.size()));
  std::vector<TrackedEvent> taken(std::move_iterator(events_.begin()), std::move_iterator(end));
  events_.erase(events_.begin(), end);
  return taken;
}

void TrackedQueue::Release(const TrackedEvent& event) {
  bytes_ -= BytesOf(event);
  --size_;
  if (!waiting_.empty()) waiting_.erase(IssueOrder(event.decision_id));
}

}  // namespace banditd
