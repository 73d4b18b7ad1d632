#include "server/engine/api/summaries.h"

#include <algorithm>
#include <chrono>

#include "server/base/proto_time.h"
#include "server/base/text.h"
#include "server/engine/definition/limits.h"
#include "server/engine/definition/stopping.h"
#include "server/engine/report/summary.h"

namespace banditd {
namespace {

// Traffic alone renews a summary no sooner than this, which is a judgement, nor so often that a
// lane works for more than DutyCycle's share of the time.
constexpr Millis kMinSummaryAge = kSecond;

// Returns the time from which the summary of an experiment with no traffic may be out of date.
Millis Expiry(const Definition& definition, Millis last_traffic, Millis now) {
  if (CanTransitionWithoutTraffic(definition.experiment())) return now;
  const Millis settled =
      std::max(last_traffic + kRecentHours * kHour, definition.WindowsClose(0, last_traffic));
  Millis expiry = now > settled ? INT64_MAX : (now / kHour + 1) * kHour;
  for (const int number : definition.active()) {
    const v1::Arm& arm = definition.arm(number);
    for (const Millis date : {ToMillis(arm.start_time()), ToMillis(arm.end_time())}) {
      if (date > now) expiry = std::min(expiry, date);
    }
  }
  return expiry;
}

bool Matches(const v1::Summary& summary, const v1::ListSummariesRequest& request) {
  return (request.state() == v1::Experiment::STATE_UNSPECIFIED ||
          summary.state() == request.state()) &&
         (!request.with_warnings() || summary.warnings() > 0) &&
         ContainsIgnoringCase(summary.name(), request.name_contains());
}

}  // namespace

Summaries::~Summaries() {
  const Lock lock(mutex_);
  closed_ = true;
  lane_changed_.Notify();
}

v1::ListSummariesResponse Summaries::List(const v1::ListSummariesRequest& request, int page_size,
                                          const Scope& scope, Reader reader) {
  Lock lock(mutex_);
  FindDue();
  v1::ListSummariesResponse response = Select(request, page_size, scope);
  if (response.pending() == 0) return response;
  if (reader == Reader::kPerson) Hurry(response);
  const auto deadline = std::chrono::steady_clock::now() + kMaxWait;
  if (std::ranges::none_of(lanes_, &Lane::IsWorthWaitingFor)) return response;
  while (std::ranges::any_of(lanes_, &Lane::IsWorthWaitingFor) &&
         lane_changed_.WaitUntil(lock, deadline)) {
  }
  return Select(request, page_size, scope);
}

void Summaries::Hurry(const v1::ListSummariesResponse& page) {
  for (const v1::Summary& summary : page.summaries()) {
    if (auto& row = *rows_.find(summary.name()); row.second.is_due) Enqueue(row, /*first=*/true);
  }
  for (Lane& lane : lanes_) lane.is_hurried = lane.is_working;
  lane_changed_.Notify();
}

void Summaries::FindDue() {
  const Millis now = clock_.Now();
  // Those that traffic or time may have changed, and what it takes each lane to renew them all.
  std::vector<Rows::iterator> ageing;
  std::vector<Rows::iterator> changed;
  std::array<double, kPlanSizes> costs{};
  auto next = rows_.begin();
  registry_.ForEach(
      "", [&](const Registry::Listing& listing) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
        while (next != rows_.end() && next->first < listing.name) next = rows_.erase(next);
        if (next == rows_.end() || next->first != listing.name) {
          next = rows_.try_emplace(next, listing.name);
          next->second.summary.set_name(listing.name);
        }
        Row& row = next->second;
        row.revision = listing.revision;
        row.sleep = listing.sleep;
        row.size = listing.size;
        if (row.summarised != row.revision) {
          changed.push_back(next);
        } else if (listing.awake || row.sleep != row.summarised_sleep || now >= row.expires) {
          ageing.push_back(next);
          costs[static_cast<size_t>(row.size)] += row.cost;
        }
        ++next;
        return true;
      });
  rows_.erase(next, rows_.end());

  const Millis steady = clock_.Steady();
  for (const Rows::iterator row : ageing) {
    const double rest = DutyCycle::kParts * kSecond * costs[static_cast<size_t>(row->second.size)];
    if (steady - row->second.made >= std::max(kMinSummaryAge, static_cast<Millis>(rest)))
      changed.push_back(row);
  }
  for (const Rows::iterator row : changed) {
    if (!row->second.is_due) Enqueue(*row, /*first=*/false);
  }
}

void Summaries::Enqueue(Rows::value_type& row, bool first) {
  const auto index = static_cast<size_t>(row.second.size);
  Lane& lane = lanes_[index];
  row.second.is_due = true;
  lane.due.insert(first ? lane.due.begin() : lane.due.end(), row.first);
  if (std::exchange(lane.is_working, true)) return;
  threads_.Post([this, index] {
    while (MakeNext(index)) {
    }
  });
}

v1::ListSummariesResponse Summaries::Select(const v1::ListSummariesRequest& request, int page_size,
                                            const Scope& scope) {
  struct Match {
    std::pair<int64_t, int64_t> rank;
    const v1::Summary* summary;
  };
  v1::ListSummariesResponse response;
  std::vector<Match> matches;
  const int64_t sign = request.reverse() ? -1 : 1;
  for (const auto& [name, row] : rows_) {
    if (!scope.Has(name)) continue;
    const v1::Summary& summary = row.summary;
    response.set_unfiltered_size(response.unfiltered_size() + 1);
    if (summary.warnings() > 0)
      response.set_unfiltered_with_warnings(response.unfiltered_with_warnings() + 1);
    if (row.is_due) response.set_pending(response.pending() + 1);
    if (!Matches(summary, request)) continue;
    matches.push_back(
        {{-sign * SortKey(summary, request.order()), sign * std::ssize(matches)}, &summary});
    response.set_recent_selections(response.recent_selections() + summary.recent_selections());
    response.set_recent_rewards(response.recent_rewards() + summary.recent_rewards());
  }
  response.set_total_size(static_cast<int>(matches.size()));

  const auto begin = matches.begin() + std::min<int64_t>(request.skip(), std::ssize(matches));
  const auto end = begin + std::min<int64_t>(page_size, matches.end() - begin);
  std::ranges::nth_element(matches, begin, {}, &Match::rank);
  std::ranges::partial_sort(begin, end, matches.end(), {}, &Match::rank);
  size_t bytes = 0;
  for (auto match = begin; match != end; ++match) {
    bytes += match->summary->ByteSizeLong() + 8;
    if (bytes > kMaxMessageBytes) break;
    *response.add_summaries() = *match->summary;
  }
  return response;
}

void Summaries::Rest(Lane& lane, Lock& lock) {
  while (!closed_ && !lane.is_hurried && !lane.due.empty() &&
         std::chrono::steady_clock::now() < lane.duty.next_start()) {
    if (!std::exchange(lane.has_rested, true)) lane_changed_.Notify();
    lane_changed_.WaitUntil(lock, lane.duty.next_start());
  }
}

bool Summaries::MakeNext(size_t index) {
  std::string name;
  uint64_t revision = 0;
  uint64_t sleep = 0;
  {
    Lock lock(mutex_);
    Lane& lane = lanes_[index];
    Rest(lane, lock);
    std::deque<std::string>& due = lane.due;
    if (closed_ || due.empty()) {
      lane.is_working = lane.is_hurried = lane.has_rested = false;
      lane_changed_.Notify();
      return false;
    }
    name = std::move(due.front());
    due.pop_front();
    const auto row = rows_.find(name);
    if (row == rows_.end() || !row->second.is_due) return true;
    revision = row->second.revision;
    sleep = row->second.sleep;
  }
  const auto start = std::chrono::steady_clock::now();
  Row made = Summarise(name);
  const auto end = std::chrono::steady_clock::now();
  made.cost = std::chrono::duration<double>(end - start).count();

  const Lock lock(mutex_);
  if (!lanes_[index].is_hurried) lanes_[index].duty.Charge(start, end);
  const auto row = rows_.find(name);
  if (row == rows_.end()) return true;
  made.revision = row->second.revision;
  made.size = row->second.size;
  made.sleep = row->second.sleep;
  made.summarised = revision;
  made.summarised_sleep = sleep;
  row->second = std::move(made);
  // It may have been edited meanwhile.
  if (row->second.revision != revision && !closed_) Enqueue(*row, /*first=*/true);
  return true;
}

Summaries::Row Summaries::Summarise(const std::string& name) {
  const Millis now = clock_.Now();
  Row row{.expires = INT64_MAX};
  if (const absl::StatusOr<ExperimentPtr> experiment = registry_.Peek(name); experiment.ok()) {
    (*experiment)->PlanTransition(now);
    const Experiment::View view = (*experiment)->Observe(now);
    row.summary = MakeSummary(*view.definition, view.statistics, now);
    row.expires = Expiry(*view.definition, view.statistics.as_of, now);
  } else {
    row.summary.set_name(name);
    *row.summary.mutable_time() = ToTimestamp(now);
    row.summary.set_warning(std::string(experiment.status().message()));
    row.summary.set_warnings(1);
  }
  row.made = clock_.Steady();
  return row;
}

}  // namespace banditd
