#include "server/engine/delivery/traffic_shape.h"

#include <algorithm>
#include <numeric>
#include <optional>

namespace banditd {
namespace {

constexpr int kDays = 7;
// These are judgements. Traffic is taken to begin where this share of it has come, which passes
// over a few trial requests.
constexpr double kTrialShare = 0.002;
// A day with under this share of the busiest day's requests, as in an outage, says nothing of the
// shape.
constexpr double kMinDayShare = 0.2;
// An hour that is usually dead is taken to have this share of the mean rate, so that any requests
// in it are served evenly.
constexpr double kMinRate = 0.02;
// Until the shape has settled, delivery is at most this many times as fast as the clock would have
// it.
constexpr double kMaxEarlySpeed = 4;

// The number of requests up to any time, which is linear within each span.
class RequestCurve {
 public:
  RequestCurve(const SumMap<Millis, int64_t>& requests, Millis now) {
    for (const auto& [start, count] : requests) {
      if (!spans_.empty()) spans_.back().end = std::min(spans_.back().end, start);
      spans_.push_back({start, start + DeliverySums::RequestsWidth(start, now), total_,
                        static_cast<double>(count)});
      total_ += static_cast<double>(count);
    }
  }

  double Between(Millis from, Millis until) const { return Before(until) - Before(from); }

  std::optional<Millis> Start() const {
    const auto first = std::ranges::find_if(
        spans_, [&](const Span& span) { return span.before + span.count > kTrialShare * total_; });
    return first == spans_.end() ? std::nullopt : std::optional(first->start);
  }

 private:
  struct Span {
    Millis start;
    Millis end;
    double before;
    double count;
  };

  double Before(Millis time) const {
    const auto later = std::ranges::upper_bound(spans_, time, {}, &Span::start);
    if (later == spans_.begin()) return 0;
    const Span& span = *std::prev(later);
    return span.before + span.count * std::min(1.0, static_cast<double>(time - span.start) /
                                                        static_cast<double>(span.end - span.start));
  }

  std::vector<Span> spans_;
  double total_ = 0;
};

}  // namespace

// A bin's rate is the median of its counts on the last days. Of two medians it takes the one nearer
// the usual count, so neither one day's spike nor its outage is learned. A bin that has not been
// seen yet has the mean of those that have.
TrafficShape::TrafficShape(const DeliverySums& delivery, Millis now) {
  const RequestCurve curve(delivery.requests, now);
  const Millis start = curve.Start().value_or(now);
  const Millis end = now - now % kBinWidth;
  std::array<double, kDays> totals{};
  for (int day = 0; day < kDays; ++day)
    totals[day] = curve.Between(end - (day + 1) * kDay, end - day * kDay);
  const double least = kMinDayShare * std::ranges::max(totals);

  const double usual =
      curve.Between(start, end) * kBinWidth / static_cast<double>(std::max(end - start, kBinWidth));
  std::array<std::optional<double>, kBins> seen;
  std::vector<double> counts;
  double sum = 0;
  int bins_seen = 0;
  is_settled_ = true;
  for (int back = 1; back <= kBins; ++back) {
    counts.clear();
    for (int day = 0; day < kDays; ++day) {
      const Millis from = end - day * kDay - back * kBinWidth;
      if (from >= start && totals[day] >= least)
        counts.push_back(curve.Between(from, from + kBinWidth));
    }
    const size_t days = counts.size();
    is_settled_ &= days >= 2;
    if (days == 0) continue;
    std::ranges::sort(counts);
    const double low = counts[(days - 1) / 2];
    const double high = counts[days / 2];
    const double median = low * high < usual * usual ? high : low;
    seen[(end / kBinWidth - back) % kBins] = median;
    sum += median;
    ++bins_seen;
  }
  const double mean = sum / std::max(bins_seen, 1);
  for (int bin = 0; bin < kBins; ++bin)
    rates_[bin] = mean > 0 ? std::max(seen[bin].value_or(mean) / mean, kMinRate) : 1;
  const double scale = kBins / std::reduce(rates_.begin(), rates_.end());
  for (double& rate : rates_) rate *= scale;
  std::exclusive_scan(rates_.begin(), rates_.end(), before_.begin(), 0.0);
}

double TrafficShape::Cumulative(Millis time) const {
  const Millis in_day = time % kDay;
  const Millis bin = in_day / kBinWidth;
  return static_cast<double>(time - in_day) + before_[bin] * kBinWidth +
         rates_[bin] * static_cast<double>(in_day % kBinWidth);
}

double TrafficShape::Expected(Millis from, Millis until) const {
  return std::max(Cumulative(until) - Cumulative(from), 0.0);
}

double TrafficShape::Speed(Millis now, Millis end) const {
  const double rate = rates_[now % kDay / kBinWidth];
  const double speed = rate / std::max(Expected(now, end), rate);
  return is_settled_ ? speed
                     : std::min(speed, kMaxEarlySpeed /
                                           static_cast<double>(std::max<Millis>(end - now, 1)));
}

}  // namespace banditd
