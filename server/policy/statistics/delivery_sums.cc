#include "server/policy/statistics/delivery_sums.h"

#include <algorithm>
#include <bit>

namespace banditd {
namespace {

// A span is at least about a second wide, and otherwise at most a quarter of its age.
constexpr Millis kMinWidth = 1024;
constexpr Millis kAgeParts = 4;
// This is 17 minutes, which is fine enough for the shape of a day.
constexpr Millis kMaxRequestsWidth = Millis{1} << 20;
constexpr Millis kRequestsRetention = 7 * kDay + kHour;
// No window is longer.
constexpr Millis kRecentRetention = 31 * kDay;
// Days are kept by their number and not by their age, so that a clock which was once far ahead
// cannot make a server forget today.
constexpr size_t kDaysKept = 8;

Millis Floor(Millis time, Millis width) { return time - time % width; }

// Moves each entry to the key that `rekey` gives it, if that differs for any.
template <typename Key, typename Value, typename Rekey>
void Merge(SumMap<Key, Value>& spans, Rekey rekey) {
  if (std::ranges::all_of(spans, [&](const auto& span) { return rekey(span.first) == span.first; }))
    return;
  SumMap<Key, Value> merged;
  merged.reserve(spans.size());
  spans.ForEach([&](const Key& key, Value& value) {
    Value& target = merged[rekey(key)];
    if (target == Value{}) std::swap(target, value);
    target += value;
  });
  spans = std::move(merged);
}

}  // namespace

Delivered& Delivered::operator+=(const Delivered& other) {
  for (const auto sum : kDeliveredSums) this->*sum += other.*sum;
  return *this;
}

Account& Account::operator+=(const Account& other) {
  granted += other.granted;
  settled += other.settled;
  wanted = std::max(wanted, other.wanted);
  used_up_at = std::max(used_up_at, other.used_up_at);
  return *this;
}

Millis DeliverySums::RecentWidth(Millis start, Millis now) {
  return static_cast<Millis>(
      std::bit_floor<uint64_t>(std::max(kMinWidth, (now - start) / kAgeParts)));
}

Millis DeliverySums::RequestsWidth(Millis start, Millis now) {
  return std::min(RecentWidth(start, now), kMaxRequestsWidth);
}

void DeliverySums::Add(int arm, int day, const Delivered& sums) {
  total[arm] += sums;
  days[day][arm] += sums;
}

void DeliverySums::AddRecent(int arm, int day, Millis time, const Delivered& sums) {
  recent[{Floor(time, kMinWidth), day}][arm] += sums;
}

void DeliverySums::AddRequests(Millis time, int64_t count) {
  requests[Floor(time, kMinWidth)] += count;
  all_requests += count;
}

void DeliverySums::Coarsen(Millis now) {
  if (empty()) return;
  recent.RemoveIf(
      [&](const auto& key, const auto& /*arms*/) { return now - key.first > kRecentRetention; });
  Merge(recent, [&](const std::pair<Millis, int>& key) {
    return std::pair(Floor(key.first, RecentWidth(key.first, now)), key.second);
  });
  requests.RemoveIf(
      [&](Millis start, int64_t /*count*/) { return now - start > kRequestsRetention; });
  Merge(requests, [&](Millis start) { return Floor(start, RequestsWidth(start, now)); });

  if (days.size() <= kDaysKept) return;
  const int first = (days.end() - kDaysKept)->first;
  days.RemoveIf([&](int day, const auto& /*arms*/) { return day < first; });
  accounts.RemoveIf([&](const AccountKey& key, const Account& /*account*/) {
    return key.second != kAllDays && key.second < first;
  });
}

DeliverySums& DeliverySums::operator+=(const DeliverySums& other) {
  if (other.empty()) return *this;
  total += other.total;
  days += other.days;
  recent += other.recent;
  requests += other.requests;
  all_requests += other.all_requests;
  accounts += other.accounts;
  return *this;
}

}  // namespace banditd
