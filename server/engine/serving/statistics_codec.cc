#include "server/engine/serving/statistics_codec.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "server/engine/definition/records.pb.h"
#include "server/engine/serving/delivery_codec.h"

namespace banditd {
namespace {

// A message on an arena that starts on the stack, since most deltas are small.
class Scratch {
 public:
  Scratch() : arena_(block_.data(), block_.size()) {}
  stored::Statistics& NewMessage() { return *stored::Statistics::default_instance().New(&arena_); }

 private:
  alignas(8) std::array<char, 4096> block_;
  google::protobuf::Arena arena_;
};

void Encode(const ArmSums& arms, stored::ArmSums& out) {
  bool has_sums = false;
  bool has_squares = false;
  for (const auto& [arm, sums] : arms) {
    has_sums |= sums.sum != static_cast<double>(sums.rewards);
    has_squares |= sums.squares != 0;
  }
  int last = 0;
  for (const auto& [arm, sums] : arms) {
    out.add_arm_steps(arm - std::exchange(last, arm));
    out.add_selections(sums.selections);
    out.add_rewards(sums.rewards);
    if (has_sums) out.add_sums(sums.sum);
    if (has_squares) out.add_squares(sums.squares);
  }
}

void Decode(const stored::ArmSums& in, ArmSums& arms) {
  arms.reserve(in.arm_steps_size());
  for (int i = 0, arm = 0; i < in.arm_steps_size(); ++i) {
    arms[arm += in.arm_steps(i)] = {
        in.selections(i), in.rewards(i),
        in.sums().empty() ? static_cast<double>(in.rewards(i)) : in.sums(i),
        in.squares().empty() ? 0 : in.squares(i)};
  }
}

void Encode(const Delays& delays, stored::Delays& out) {
  for (const auto& [bucket, count] : delays) {
    out.add_buckets(bucket);
    out.add_counts(count);
  }
}

void Decode(const stored::Delays& in, Delays& delays) {
  for (int i = 0; i < in.buckets_size(); ++i) delays[in.buckets(i)] = in.counts(i);
}

void Encode(const EvidenceSums& evidence, stored::Evidence& out) {
  out.set_round(evidence.round);
  for (const auto& [pair, bets] : evidence.bets) {
    stored::Evidence::Bets& entry = *out.add_bets();
    entry.set_arm(pair.first);
    entry.set_rival(pair.second);
    entry.mutable_log_wealth()->Add(bets.log_wealth.begin(), bets.log_wealth.end());
  }
  for (const auto& [pair, shown] : evidence.shown) {
    stored::Evidence::Shown& entry = *out.add_shown();
    entry.set_arm(pair.first);
    entry.set_other(pair.second);
    entry.set_exposure(shown.exposure);
    entry.set_surprise(shown.surprise);
  }
}

void Decode(const stored::Evidence& in, EvidenceSums& evidence) {
  evidence.round = in.round();
  for (const auto& entry : in.bets()) {
    std::ranges::copy(entry.log_wealth(),
                      evidence.bets[{entry.arm(), entry.rival()}].log_wealth.begin());
  }
  for (const auto& entry : in.shown())
    evidence.shown[{entry.arm(), entry.other()}] = {entry.exposure(), entry.surprise()};
}

void Encode(const DenseSums& sums, stored::SparseVector& out) {
  const bool all_integers = std::ranges::all_of(sums.values, [](double value) {
    return std::abs(value) < 0x1p53 && static_cast<double>(static_cast<int64_t>(value)) == value;
  });
  int last = 0;
  for (int i = 0; i < std::ssize(sums.values); ++i) {
    if (sums.values[i] == 0) continue;
    out.add_steps(i - std::exchange(last, i));
    all_integers ? out.add_counts(static_cast<int64_t>(sums.values[i]))
                 : out.add_values(sums.values[i]);
  }
}

void Decode(const stored::SparseVector& in, DenseSums& sums) {
  if (in.steps().empty()) return;
  sums.Grow(std::reduce(in.steps().begin(), in.steps().end()) + 1);
  for (int i = 0, index = 0; i < in.steps_size(); ++i) {
    sums.values[index += in.steps(i)] =
        in.counts().empty() ? in.values(i) : static_cast<double>(in.counts(i));
  }
}

void Encode(const ContextList& listed, stored::ContextSums::Arm& out) {
  uint16_t last = 0;
  for (const uint16_t dimension : listed.dimensions()) {
    out.add_listed(dimension == 0 ? 0 : dimension - last);
    last = dimension;
  }
}

void Decode(const stored::ContextSums::Arm& in, RegressionSums& sums) {
  Decode(in.pairs(), sums.pairs);
  Decode(in.rewards(), sums.rewards);
  Decode(in.targeted(), sums.targeted);
  std::vector<uint16_t> context;
  for (int i = 0; i < in.listed_size(); ++i) {
    context.push_back(context.empty() ? 0 : context.back() + in.listed(i));
    if (i + 1 < in.listed_size() && in.listed(i + 1) != 0) continue;
    sums.listed.Add(context);
    context.clear();
  }
}

void Encode(const ContextSums& context, stored::ContextSums& out) {
  for (const auto& period : context.history.periods()) {
    stored::ContextSums::Period& stored_period = *out.add_periods();
    stored_period.set_first(period.first);
    stored_period.set_length(period.last - period.first);
    for (const auto& [arm, sums] : period.arms) {
      stored::ContextSums::Arm& entry = *stored_period.add_arms();
      entry.set_arm(arm);
      Encode(sums.pairs, *entry.mutable_pairs());
      Encode(sums.rewards, *entry.mutable_rewards());
      Encode(sums.listed, entry);
      if (!sums.targeted.values.empty()) Encode(sums.targeted, *entry.mutable_targeted());
    }
  }
  for (const auto& [feature, sample] : context.samples) {
    stored::ContextSums::Sample& entry = *out.add_samples();
    entry.set_feature(feature);
    entry.mutable_values()->Add(sample.values.begin(), sample.values.end());
  }
}

void Decode(const stored::ContextSums& in, ContextSums& context) {
  for (const auto& entry : in.samples())
    context.samples[entry.feature()].values.assign(entry.values().begin(), entry.values().end());
  // The sums of format 1 become a period before all others.
  for (const auto& entry : in.arms()) Decode(entry, context.history.At(0, 0).arms[entry.arm()]);
  for (const auto& period : in.periods()) {
    for (const auto& entry : period.arms())
      Decode(
          entry,
          context.history.At(period.first(), period.first() + period.length()).arms[entry.arm()]);
  }
}

void Encode(const Period& period, stored::Period& out) {
  out.set_first(period.first);
  out.set_length(period.last - period.first);
  Encode(period.arms, *out.mutable_arms());
  if (!period.targeted.empty()) Encode(period.targeted, *out.mutable_targeted());
  for (const auto& [served, others] : period.pairs) {
    stored::Pairs& entry = *out.add_pairs();
    entry.set_served(served);
    // A delta is signed, so its exposures may add up to 0.
    const bool has_exposure =
        std::ranges::any_of(others, [](const auto& pair) { return pair.second.exposure != 0; });
    for (const auto& [other, sums] : others) {
      entry.add_others(other);
      if (has_exposure) entry.add_exposure(sums.exposure);
      entry.add_contested(sums.contested);
      entry.add_even(sums.even);
      entry.add_shared(sums.shared);
    }
  }
}

void Decode(const stored::Period& in, History& history) {
  PeriodSums& period = history.At(in.first(), in.first() + in.length());
  for (const stored::Pairs& entry : in.pairs()) {
    SumMap<int, PairSums>& others = period.pairs[entry.served()];
    for (int i = 0; i < entry.others_size(); ++i) {
      others[entry.others(i)] = {entry.exposure().empty() ? 0 : entry.exposure(i),
                                 entry.contested(i), entry.even(i), entry.shared(i)};
    }
  }
  Decode(in.arms(), period.arms);
  Decode(in.targeted(), period.targeted);
}

void Encode(const LargeReward& reward, stored::LargeReward& out) {
  const auto pack = [](ArmShare share) { return uint32_t{share.arm} << 16 | share.root; };
  out.set_value(reward.value);
  out.set_time(reward.time);
  out.set_arm(reward.arm);
  out.mutable_context()->Add(reward.context.begin(), reward.context.end());
  for (const ArmShare rival : reward.rivals) out.add_rivals(pack(rival));
  for (const ArmShare peer : reward.peers) out.add_peers(pack(peer));
}

LargeReward Decode(const stored::LargeReward& in) {
  const auto unpack = [](uint32_t bits) {
    return ArmShare{static_cast<uint16_t>(bits >> 16), static_cast<uint16_t>(bits)};
  };
  LargeReward reward{in.value(), in.time(), in.arm(), {in.context().begin(), in.context().end()}};
  for (const uint32_t rival : in.rivals()) reward.rivals.push_back(unpack(rival));
  for (const uint32_t peer : in.peers()) reward.peers.push_back(unpack(peer));
  return reward;
}

// Format 1 kept the delays of each arm only under the evidence rule. Those are used if they are
// complete. Otherwise each bucket of the shared histogram is divided among the arms by their
// rewards.
void DecodeDelays(const stored::Statistics& in, Statistics& statistics) {
  const bool is_format_1 = in.has_delays() || !in.evidence().delays().empty();
  for (const stored::ArmDelays& entry : is_format_1 ? in.evidence().delays() : in.arm_delays())
    Decode(entry.delays(), statistics.delays[entry.arm()]);
  if (!is_format_1) return;
  Delays shared;
  Decode(in.delays(), shared);
  if (statistics.delays.Total() == shared) return;
  statistics.delays.clear();
  // This counts the clicks exactly, and other rewards roughly, without the explicit zeros.
  const auto count_of = [](const Sums& sums) {
    return sums.squares > 0 ? std::max(1.0, sums.sum * sums.sum / sums.squares) : 0;
  };
  double rewards = 0;
  for (const auto& [arm, sums] : statistics.learned) rewards += count_of(sums);
  SumMap<int, double> owed;
  for (const auto& [bucket, count] : shared) {
    for (const auto& [arm, sums] : statistics.learned) {
      if (count_of(sums) == 0) continue;
      owed[arm] += static_cast<double>(count) * count_of(sums) / rewards;
      const int64_t share = std::llround(owed[arm]);
      if (share <= 0) continue;
      statistics.delays[arm][bucket] = share;
      owed[arm] -= static_cast<double>(share);
    }
  }
}

void Encode(bool held_out, const LiftSums& lift, stored::LiftSums& out) {
  out.set_held_out(held_out);
  out.set_rewards(lift.rewards);
  out.set_first(lift.first);
  out.set_last(lift.last);
  for (const CompensatedSum sum : lift.sums) {
    out.add_sums(sum.high);
    out.add_sums(sum.low);
  }
}

LiftSums Decode(const stored::LiftSums& in) {
  LiftSums lift{in.rewards(), in.first(), in.last()};
  for (int i = 0; i < LiftSums::kSums; ++i) lift.sums[i] = {in.sums(2 * i), in.sums(2 * i + 1)};
  return lift;
}

void Encode(const Statistics& statistics, const HourlySums& hours, stored::Statistics& out) {
  out.set_running_decisions(statistics.running_decisions);
  out.set_other_decisions(statistics.other_decisions);
  out.set_expired_rewards(statistics.expired_rewards);
  out.set_skipped_names(statistics.skipped_names);
  out.set_as_of(statistics.as_of);
  if (!statistics.learned.empty()) Encode(statistics.learned, *out.mutable_learned());
  if (!statistics.raw_only.empty()) Encode(statistics.raw_only, *out.mutable_raw_only());
  for (const auto& [arm, delays] : statistics.delays) {
    stored::ArmDelays& entry = *out.add_arm_delays();
    entry.set_arm(arm);
    Encode(delays, *entry.mutable_delays());
  }
  if (statistics.has_targeted()) Encode(statistics.shared_requests, *out.mutable_shared_requests());
  out.set_losses(statistics.losses);
  for (const LargeReward& reward : statistics.largest.rewards) Encode(reward, *out.add_largest());
  if (statistics.evidence.round != 0) Encode(statistics.evidence, *out.mutable_evidence());
  if (statistics.context != ContextSums()) Encode(statistics.context, *out.mutable_context());
  for (const auto& [hour, arms] : hours) Encode(arms, (*out.mutable_hours())[hour]);
  for (const Period& period : statistics.history.periods()) Encode(period, *out.add_periods());

  if (!statistics.unlearned.empty()) Encode(statistics.unlearned, *out.mutable_unlearned());
  if (!statistics.repeats.empty()) Encode(statistics.repeats, *out.mutable_repeats());
  if (!statistics.retracted.empty()) Encode(statistics.retracted, *out.mutable_retracted());
  for (const auto& [arm, error] : statistics.squares_errors)
    (*out.mutable_squares_errors())[arm] = error;
  for (const auto& [held_out, lift] : statistics.lift) Encode(held_out, lift, *out.add_lift());
  for (const Statistics& metric : statistics.metrics) Encode(metric, {}, *out.add_metrics());
  out.set_started(statistics.started);
  if (!statistics.delivery.empty()) EncodeDelivery(statistics.delivery, *out.mutable_delivery());
  out.set_takes_back(statistics.takes_back);
  for (const LargeReward& reward : statistics.largest.removed)
    Encode(reward, *out.add_no_longer_largest());
  for (const int arm : statistics.reset_arms) out.add_reset_arms(arm);
  for (const int metric : statistics.removed_metrics) out.add_removed_metrics(metric);
}

std::string Encode(const Statistics& statistics, const HourlySums& hours,
                   const ArmSums& recent_hours) {
  Scratch scratch;
  stored::Statistics& out = scratch.NewMessage();
  Encode(statistics, hours, out);
  if (!recent_hours.empty()) Encode(recent_hours, *out.mutable_recent_hours());
  return out.SerializeAsString();
}

Statistics Decode(const stored::Statistics& in) {
  Statistics statistics;
  Decode(in.learned(), statistics.learned);
  Decode(in.raw_only(), statistics.raw_only);
  DecodeDelays(in, statistics);
  Decode(in.shared_requests(), statistics.shared_requests);
  // Targeted traffic shows in the vector's size, even if it is all zeros.
  if (in.has_shared_requests()) statistics.shared_requests.Grow(1);
  Decode(in.evidence(), statistics.evidence);
  Decode(in.context(), statistics.context);
  for (const stored::Period& period : in.periods()) Decode(period, statistics.history);
  for (const auto& entry : in.hours()) Decode(entry.second, statistics.hours[entry.first]);
  Decode(in.recent_hours(), statistics.recent_hours);
  statistics.running_decisions = in.running_decisions();
  statistics.other_decisions = in.other_decisions();
  statistics.expired_rewards = in.expired_rewards();
  statistics.skipped_names = in.skipped_names();
  statistics.as_of = in.as_of();
  statistics.losses = in.losses();
  for (const stored::LargeReward& reward : in.largest())
    statistics.largest.rewards.push_back(Decode(reward));

  Decode(in.unlearned(), statistics.unlearned);
  Decode(in.repeats(), statistics.repeats);
  Decode(in.retracted(), statistics.retracted);
  for (const auto& entry : in.squares_errors())
    statistics.squares_errors[entry.first] = entry.second;
  for (const stored::LiftSums& lift : in.lift()) statistics.lift[lift.held_out()] = Decode(lift);
  for (const stored::Statistics& metric : in.metrics())
    statistics.metrics.push_back(Decode(metric));
  statistics.started = in.started();
  if (in.has_delivery()) statistics.delivery = DecodeDelivery(in.delivery());
  statistics.takes_back = in.takes_back();
  for (const stored::LargeReward& reward : in.no_longer_largest())
    statistics.largest.removed.push_back(Decode(reward));
  statistics.reset_arms.assign(in.reset_arms().begin(), in.reset_arms().end());
  statistics.removed_metrics.assign(in.removed_metrics().begin(), in.removed_metrics().end());
  return statistics;
}

}  // namespace

std::string EncodeStatistics(const Statistics& statistics) {
  return Encode(statistics, statistics.hours, statistics.recent_hours);
}

std::string EncodeCheckpoint(const Statistics& statistics) {
  return Encode(statistics, HourlySums(), statistics.RecentHours());
}

absl::StatusOr<Statistics> DecodeStatistics(absl::string_view bytes,
                                            const StatisticsBounds& bounds) {
  Scratch scratch;
  stored::Statistics& in = scratch.NewMessage();
  if (!in.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) || !bounds.Admit(in))
    return absl::DataLossError("the store holds damaged statistics");

  return Decode(in);
}

}  // namespace banditd
