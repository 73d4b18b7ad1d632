#include "server/policy/statistics/history.h"

#include <algorithm>
#include <bit>
#include <cassert>

namespace banditd {
namespace {

// These shape the recency term of MergeCosts(), and are judgements. The horizon keeps that term
// finite for the newest period, and the divisor trades recent detail against old.
constexpr double kRecencyHorizon = 500;
constexpr double kRecencyDivisor = 4;

// Coarsen() starts up to 1 / kJitterDivisor below the limit, ends 1 / kHeadroomDivisor below it,
// and in each pass merges at most 1 / kPassDivisor of the sibling pairs. All three are judgements
// that give up a little detail to make coarsening rarer and cheaper.
constexpr size_t kJitterDivisor = 10;
constexpr size_t kHeadroomDivisor = 4;
constexpr size_t kPassDivisor = 4;

template <typename Content>
size_t MaxPeriods(size_t cells) {
  return std::clamp(Content::kMaxCells / std::max<size_t>(cells, 1), Content::kMinPeriods,
                    Content::kMaxPeriods);
}

double Selections(const Sums& sums) { return static_cast<double>(sums.selections); }
double Selections(const RegressionSums& sums) { return sums.count(); }

struct Block {
  Millis begin;
  Millis end;
};

// Returns the smallest dyadic block that holds both times. Its end is exclusive.
Block BlockAround(Millis first, Millis last) {
  const Millis width = Millis{1} << std::bit_width(static_cast<uint64_t>(first ^ last));
  const Millis begin = first & -width;
  return {begin, begin + width};
}

template <typename Period>
void MergeInto(Period& period, const Period& other) {
  period.first = std::min(period.first, other.first);
  period.last = std::max(period.last, other.last);
  period.Add(other);
}

// Returns how much detail is lost by merging each period. This is the project's own heuristic:
//   cost = mean over arms of (the arm's selections in the period / arm_totals[arm])
//          + selections / total + selections / newer_selections / kRecencyDivisor
// The last term makes periods widen in proportion to their age.
template <typename Period>
std::vector<double> MergeCosts(const std::vector<Period>& periods, int arms) {
  std::vector<double> arm_totals(arms, 1);
  double total = 1;
  for (const Period& period : periods) {
    for (const auto& [arm, sums] : period.arms) {
      arm_totals[arm] += Selections(sums);
      total += Selections(sums);
    }
  }
  std::vector<double> costs(periods.size());
  double newer_selections = total / kRecencyHorizon;
  for (size_t i = periods.size(); i-- > 0;) {
    double selections = 0;
    double arm_shares = 0;
    for (const auto& [arm, sums] : periods[i].arms) {
      selections += Selections(sums);
      arm_shares += Selections(sums) / arm_totals[arm];
    }
    costs[i] =
        arm_shares / arms + selections / total + selections / newer_selections / kRecencyDivisor;
    newer_selections += selections;
  }
  return costs;
}

// Returns whether each period ends before the next begins.
template <typename Period>
bool AreOrdered(const std::vector<Period>& periods) {
  return std::ranges::adjacent_find(periods, [](const Period& earlier, const Period& later) {
           return earlier.last >= later.first;
         }) == periods.end();
}

// Returns whether the block around periods i and i + 1 holds no third period.
template <typename Period>
bool AreSiblings(const std::vector<Period>& periods, size_t i) {
  const Block block = BlockAround(periods[i].first, periods[i + 1].last);
  return (i == 0 || periods[i - 1].last < block.begin) &&
         (i + 2 == periods.size() || periods[i + 2].first >= block.end);
}

}  // namespace

void PeriodSums::Add(const PeriodSums& other) {
  arms += other.arms;
  targeted += other.targeted;
  pairs += other.pairs;
}

size_t ContextPeriodSums::cells() const {
  size_t cells = 0;
  for (const auto& [arm, sums] : arms) cells += sums.cells();
  return cells;
}

template <typename Content>
Content& BasicHistory<Content>::At(Millis first, Millis last) {
  const Block block = BlockAround(first, last);
  const auto is_before = [&](const Period& period) {
    return BlockAround(period.first, period.last).end <= block.begin;
  };
  const auto position = periods_.empty() || is_before(periods_.back())
                            ? periods_.end()
                            : std::ranges::partition_point(periods_, is_before);
  if (position == periods_.end() ||
      BlockAround(position->first, position->last).begin >= block.end) {
    return *periods_.insert(position, Period{{}, first, last});
  }
  MergeInto(*position, Period{{}, first, last});
  auto inside = position + 1;
  for (; inside != periods_.end() && inside->first < block.end; ++inside)
    MergeInto(*position, *inside);
  periods_.erase(position + 1, inside);
  return *position;
}

template <typename Content>
const BasicPeriod<Content>* BasicHistory<Content>::Find(Millis time) const {
  const auto position = std::ranges::lower_bound(periods_, time, {}, &Period::last);
  return position != periods_.end() && position->first <= time ? &*position : nullptr;
}

template <typename Content>
BasicHistory<Content>& BasicHistory<Content>::operator+=(const BasicHistory& other) {
  for (const Period& period : other.periods_) At(period.first, period.last).Add(period);
  assert(AreOrdered(periods_));
  return *this;
}

template <typename Content>
void BasicHistory<Content>::Coarsen(size_t max_cells) {
  // The limit is lowered by an amount that depends on the history's first millisecond, so that
  // experiments which began together do not all coarsen in the same commit.
  const auto is_within = [&](size_t limit) {
    return periods_.empty() ||
           periods_.size() <= limit - static_cast<size_t>(periods_.front().first) %
                                          std::max<size_t>(limit / kJitterDivisor, 1);
  };
  if (is_within(MaxPeriods<Content>(max_cells))) return;
  size_t max_period_cells = 1;
  for (const Period& period : periods_)
    max_period_cells = std::max(max_period_cells, period.cells());
  const size_t limit = MaxPeriods<Content>(max_period_cells);
  if (is_within(limit)) return;

  int arms = 1;
  for (const Period& period : periods_) {
    if (!period.arms.empty()) arms = std::max(arms, period.arms.back().first + 1);
  }
  std::vector<double> costs = MergeCosts(periods_, arms);
  // Each pass merges the cheapest pairs of siblings. Going well below the limit amortises the work.
  const size_t target = limit - (limit + kHeadroomDivisor - 1) / kHeadroomDivisor;
  std::vector<std::pair<double, size_t>> pairs;
  while (periods_.size() > target) {
    pairs.clear();
    for (size_t i = 0; i + 1 < periods_.size(); ++i) {
      if (AreSiblings(periods_, i)) pairs.emplace_back(costs[i] + costs[i + 1], i);
    }
    // Dyadic blocks form a binary tree, so some pair is always siblings and the loop ends.
    assert(!pairs.empty());
    std::ranges::sort(pairs);
    pairs.resize(
        std::min(periods_.size() - target, (pairs.size() + kPassDivisor - 1) / kPassDivisor));

    constexpr double kMerged = -1;
    for (const auto& [cost, i] : pairs) {
      MergeInto(periods_[i], periods_[i + 1]);
      costs[i] = cost;
      costs[i + 1] = kMerged;
    }
    size_t kept = 0;
    for (size_t i = 0; i < periods_.size(); ++i) {
      if (costs[i] != kMerged) std::swap(periods_[kept++], periods_[i]);
    }
    periods_.resize(kept);
    std::erase(costs, kMerged);
  }
  assert(AreOrdered(periods_));
}

template class BasicHistory<PeriodSums>;
template class BasicHistory<ContextPeriodSums>;

}  // namespace banditd
