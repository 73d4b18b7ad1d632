#include "server/engine/serving/statistics_bounds.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "server/engine/serving/delivery_codec.h"
#include "server/policy/statistics/feature_space.h"

namespace banditd {
namespace {

static_assert(int64_t{StatisticsBounds().dimensions - 1} * (StatisticsBounds().dimensions - 1) ==
              kMaxModelSize);

static_assert(HourlyKey::kSpend == kMaxMetricNumber + 1);

// Real sums stay far below this, and its square is far from overflow.
constexpr double kMaxSum = 1e60;
// Decoding makes sparse vectors dense. A delta has at most 32 periods of the largest model.
constexpr int64_t kMaxCells = 20 * kMaxModelSize;

template <typename Values, typename Test>
bool All(const Values& values, Test test) {
  return std::all_of(values.begin(), values.end(), test);
}

bool IsSignedCount(int64_t count) { return count != INT64_MIN && IsCount(std::abs(count)); }
bool IsSum(double sum) { return std::abs(sum) <= kMaxSum; }
bool IsWeight(double weight) { return weight >= 0 && weight <= kMaxSum; }
bool IsPeriod(Millis first, Millis length) {
  return IsTime(first) && IsTime(length) && IsTime(first + length);
}

// Returns the index that the steps end at, or -1 if one is negative.
template <typename Steps>
int64_t LastIndex(const Steps& steps) {
  if (!All(steps, [](int step) { return step >= 0; })) return -1;
  return std::accumulate(steps.begin(), steps.end(), int64_t{0});
}

class Checker {
 public:
  explicit Checker(const StatisticsBounds& bounds) : bounds_(bounds) {}

  bool Check(const stored::Statistics& in) {
    const auto is_flat = [](const stored::Statistics& metric) { return metric.metrics().empty(); };
    return CheckSums(in) && CheckRawTotals(in) && CheckOperations(in) &&
           (!in.has_delivery() || IsSoundDelivery(in.delivery(), bounds_.arms)) &&
           in.metrics_size() <= kMaxMetricNumber && All(in.metrics(), is_flat) &&
           CheckAll(in.metrics());
  }

 private:
  template <typename Messages>
  bool CheckAll(const Messages& messages) {
    return All(messages, [&](const auto& message) { return Check(message); });
  }

  bool CheckSums(const stored::Statistics& in) {
    const auto is_error = [&](const auto& entry) {
      return IsArm(entry.first) && IsSum(entry.second);
    };
    return IsCount(in.running_decisions()) && IsCount(in.other_decisions()) &&
           IsCount(in.expired_rewards()) && IsCount(in.skipped_names()) && IsTime(in.as_of()) &&
           IsTime(in.started()) && is_weight_(in.losses()) && Check(in.learned()) &&
           All(in.squares_errors(), is_error) && Check(in.delays()) && CheckAll(in.arm_delays()) &&
           CheckAll(in.periods()) && Check(in.evidence()) && Check(in.context()) &&
           CheckAll(in.lift()) && CheckVector(in.shared_requests(), bounds_.arms, is_weight_) &&
           std::cmp_less_equal(in.largest_size(), LargestRewards::kCount) && CheckAll(in.largest());
  }

  // These are parts of totals, so any of them may be negative.
  bool CheckRawTotals(const stored::Statistics& in) const {
    const auto is_hour = [&](const auto& entry) {
      int64_t key = 0;
      const auto is_key = [&](int step) {
        key += step;
        return step >= 0 && key >> HourlyKey::kArmBits <= HourlyKey::kSpend &&
               IsArm(HourlyKey::From(static_cast<int>(key)).arm);
      };
      return entry.first >= 0 && entry.first <= kMaxTime / kHour &&
             All(entry.second.arm_steps(), is_key) &&
             CheckColumns(entry.second, IsSignedCount, IsSum);
    };
    for (const stored::ArmSums* sums :
         {&in.raw_only(), &in.unlearned(), &in.repeats(), &in.retracted()}) {
      if (!IsArm(LastIndex(sums->arm_steps())) || !CheckColumns(*sums, IsSignedCount, IsSum))
        return false;
    }
    const int64_t last_hour = LastIndex(in.recent_hours().arm_steps());
    return All(in.hours(), is_hour) && last_hour >= 0 && last_hour <= kMaxTime / kHour &&
           CheckColumns(in.recent_hours(), IsSignedCount, IsSum);
  }

  bool CheckOperations(const stored::Statistics& in) {
    if (!bounds_.is_delta) {
      return !in.takes_back() && in.no_longer_largest().empty() && in.reset_arms().empty() &&
             in.removed_metrics().empty();
    }
    return CheckAll(in.no_longer_largest()) &&
           All(in.reset_arms(), [&](int arm) { return arm == kNoArm || IsArm(arm); }) &&
           All(in.removed_metrics(),
               [](int metric) { return metric > 0 && metric <= kMaxMetricNumber; });
  }

  bool Check(const stored::LiftSums& in) const {
    return is_count_(in.rewards()) && IsTime(in.first()) && IsTime(in.last()) &&
           in.sums_size() == 2 * LiftSums::kSums && All(in.sums(), IsSum);
  }

  bool IsArm(int64_t arm) const { return arm >= 0 && arm < bounds_.arms; }

  static bool CheckColumns(const stored::ArmSums& in, bool (*is_count)(int64_t),
                           bool (*is_weight)(double)) {
    const int size = in.arm_steps_size();
    return in.selections_size() == size && in.rewards_size() == size &&
           (in.sums().empty() || in.sums_size() == size) &&
           (in.squares().empty() || in.squares_size() == size) && All(in.selections(), IsCount) &&
           All(in.rewards(), is_count) && All(in.sums(), IsSum) && All(in.squares(), is_weight);
  }

  bool Check(const stored::ArmSums& in) const {
    return IsArm(LastIndex(in.arm_steps())) && CheckColumns(in, is_count_, is_weight_);
  }

  bool Check(const stored::Delays& in) const {
    return in.buckets_size() == in.counts_size() && All(in.counts(), is_count_) &&
           All(in.buckets(), [](int bucket) { return bucket >= 0 && bucket < kDelayBuckets; });
  }

  bool Check(const stored::ArmDelays& in) const { return IsArm(in.arm()) && Check(in.delays()); }

  bool Check(const stored::Pairs& in) const {
    const int size = in.others_size();
    return (in.served() == kNoArm || IsArm(in.served())) && in.contested_size() == size &&
           in.even_size() == size && in.shared_size() == size &&
           (in.exposure().empty() || in.exposure_size() == size) &&
           All(in.others(), [&](int arm) { return IsArm(arm); }) &&
           All(in.exposure(), is_weight_) && All(in.contested(), IsSum) && All(in.even(), IsSum) &&
           All(in.shared(), IsSum);
  }

  bool Check(const stored::Period& in) {
    return IsPeriod(in.first(), in.length()) && Check(in.arms()) && Check(in.targeted()) &&
           CheckAll(in.pairs());
  }

  bool Check(const stored::LargeReward& in) const {
    const auto is_share = [&](uint32_t bits) { return IsArm(bits >> 16); };
    const auto& context = in.context();
    return IsSum(in.value()) && IsTime(in.time()) && IsArm(in.arm()) &&
           std::is_sorted(context.begin(), context.end()) &&
           All(context, [&](uint32_t d) { return std::cmp_less(d, bounds_.dimensions); }) &&
           All(in.rivals(), is_share) && All(in.peers(), is_share) &&
           (in.peers().empty() || static_cast<uint16_t>(in.peers(0)) > 0);
  }

  // After a restore, 0.1.0 could store bets on arms that the experiment lacks. They are never read.
  static bool Check(const stored::Evidence::Bets& in) {
    return std::in_range<uint16_t>(in.arm()) && std::in_range<uint16_t>(in.rival()) &&
           All(in.log_wealth(), IsSum) &&
           std::cmp_equal(in.log_wealth_size(), Bets().log_wealth.size());
  }

  bool Check(const stored::Evidence::Shown& in) const {
    return IsArm(in.arm()) && IsArm(in.other()) && IsWeight(in.exposure()) &&
           IsWeight(in.surprise());
  }

  bool Check(const stored::Evidence& in) {
    return IsTime(in.round()) && CheckAll(in.bets()) && CheckAll(in.delays()) &&
           CheckAll(in.shown());
  }

  bool CheckVector(const stored::SparseVector& in, int64_t size, bool (*is_value)(double)) {
    const int64_t last = LastIndex(in.steps());
    return last >= 0 && last < size && (cells_ += last) <= kMaxCells &&
           in.steps_size() == (in.counts().empty() ? in.values_size() : in.counts_size()) &&
           All(
               in.counts(), [&](int64_t count) { return is_value(static_cast<double>(count)); }) &&
           All(in.values(), is_value);
  }

  bool Check(const stored::ContextSums::Arm& in) {
    int64_t dimension = 0;
    const auto is_step = [&](uint32_t step) {
      dimension = step == 0 ? 0 : dimension + step;
      return dimension < bounds_.dimensions;
    };
    const auto pairs = static_cast<int64_t>(RegressionSums::Pair(0, bounds_.dimensions));
    return IsArm(in.arm()) && CheckVector(in.pairs(), pairs, is_weight_) &&
           CheckVector(in.rewards(), bounds_.dimensions, IsSum) &&
           CheckVector(in.targeted(), bounds_.dimensions, is_weight_) &&
           (in.listed().empty() || in.listed(0) == 0) && All(in.listed(), is_step);
  }

  bool Check(const stored::ContextSums::Period& in) {
    return IsPeriod(in.first(), in.length()) && CheckAll(in.arms());
  }

  bool Check(const stored::ContextSums::Sample& in) const {
    return in.feature() >= 0 && in.feature() < bounds_.features &&
           All(in.values(), [](double value) { return std::isfinite(value); });
  }

  bool Check(const stored::ContextSums& in) {
    return CheckAll(in.arms()) && CheckAll(in.periods()) && CheckAll(in.samples());
  }

  const StatisticsBounds& bounds_;
  // These test the sums that a retraction lowers.
  bool (*const is_count_)(int64_t) = bounds_.is_delta ? IsSignedCount : IsCount;
  bool (*const is_weight_)(double) = bounds_.is_delta ? IsSum : IsWeight;
  int64_t cells_ = 0;
};

}  // namespace

StatisticsBounds StatisticsBounds::Of(const Definition& definition) {
  const v1::Experiment& experiment = definition.experiment();
  return {definition.arm_count(), experiment.features_size(), AloneDimension(experiment) + 1};
}

bool StatisticsBounds::Admit(const stored::Statistics& statistics) const {
  return Checker(*this).Check(statistics);
}

}  // namespace banditd
