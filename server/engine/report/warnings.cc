#include "server/engine/report/warnings.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "absl/strings/str_cat.h"
#include "server/base/text.h"

namespace banditd {

namespace {

// At a click rate of 0.5%, five clicks are expected by then, and none comes in under 1% of cases.
constexpr int64_t kMinDecisionsToWarn = 1000;
// A Poisson count with this mean is 0 with probability exp(-15), under one in a million.
constexpr double kMinMissingRewardsToWarn = 15;
// The same for one arm, at under one in 2,000. A policy drops a silent arm soon after that.
constexpr double kMinMissingRewardsOfArm = 8;
// An arm with a tenth of the others' rate gets none of this many in 5% of cases.
constexpr double kMinRewardsDueToNewArm = 30;
// At most this many arms are named as silent.
constexpr int kMaxSilentArms = 5;
// A reward stands out if it is this share of its arm's sum, and this many times the mean of the
// other rewards. Both are judgements.
constexpr double kDominantShare = 0.25;
constexpr double kDominantMultiple = 10;

void WarnOfSilence(const Definition& definition, const Statistics& statistics,
                   const Assessment& assessment, const Sums& total, v1::Report& report) {
  if (total.rewards == 0 && report.retracted_rewards() == 0 &&
      report.decisions() >= kMinDecisionsToWarn) {
    return report.add_warnings(absl::StrCat("No reward has arrived in ",
                                            FormatCount(report.decisions()),
                                            " decisions; check that RecordReward is called."));
  }
  if (assessment.missing_rewards >= kMinMissingRewardsToWarn) {
    return report.add_warnings(
        absl::StrCat("No reward has arrived for the latest decisions, where about ",
                     FormatCount(std::llround(assessment.missing_rewards)),
                     " were due; check that RecordReward is called."));
  }
  for (int named = 0; const int arm : definition.active()) {
    const double missing = assessment.arms[arm].missing_rewards;
    // The rate is itself estimated, so the chance of no reward is (1 + missing / rewards)^-rewards.
    const auto rewards = static_cast<double>(statistics.learned.Get(arm).rewards);
    const double surprise =
        rewards *
        std::log1p(std::max(missing - assessment.missing_rewards, 0.0) / std::max(rewards, 1.0));
    if (surprise < kMinMissingRewardsOfArm || ++named > kMaxSilentArms) continue;
    report.add_warnings(absl::StrCat(Quote(definition.arm(arm).name()),
                                     " has stopped getting rewards while other arms go on; about ",
                                     FormatCount(std::llround(missing)),
                                     " were due. Check its tracking."));
  }
}

// An arm that has never had a reward has no rate of its own, so the other arms' stands in. That is
// fair only on plain decisions.
void WarnOfUnrewardedArms(const Definition& definition, const Statistics& statistics,
                          const Assessment& assessment, v1::Report& report) {
  ArmSums plain = statistics.learned;
  for (const Period& period : statistics.history.periods()) {
    for (const auto& [arm, sums] : period.targeted) plain[arm] += {-sums.selections, -sums.rewards};
  }
  const Sums total = plain.Total();
  for (int named = 0; const int arm : definition.active()) {
    const Sums& sums = plain.Get(arm);
    if (statistics.learned.Get(arm).rewards > 0 || sums.selections == total.selections) continue;
    const double due =
        (static_cast<double>(sums.selections) - assessment.arms[arm].pending_selections) *
        static_cast<double>(total.rewards) /
        static_cast<double>(total.selections - sums.selections);
    if (due < kMinRewardsDueToNewArm || ++named > kMaxSilentArms) continue;
    report.add_warnings(
        absl::StrCat(Quote(definition.arm(arm).name()),
                     " has had no reward, where the other arms would have had about ",
                     FormatCount(std::llround(due)), ". Check its tracking."));
  }
}

void WarnOfLargeRewards(const Definition& definition, const Statistics& statistics,
                        v1::Report& report) {
  Sums rest = statistics.learned.Total();
  for (const LargeReward& reward : statistics.largest.rewards)
    rest += {.rewards = -1, .sum = -reward.value};
  if (rest.rewards <= 0) return;
  const double usual = std::abs(rest.sum) / static_cast<double>(rest.rewards);
  for (const LargeReward& reward : statistics.largest.rewards) {
    const double sum = statistics.learned.Get(reward.arm).sum;
    if (std::abs(reward.value) <
        std::max(kDominantShare * std::abs(sum), kDominantMultiple * usual))
      continue;
    return report.add_warnings(absl::StrCat("One reward of ", reward.value,
                                            " makes up much of the sum of ",
                                            Quote(definition.arm(reward.arm).name()), ", ", sum,
                                            "; check it, and consider reward.cap."));
  }
}

// A campaign that is waiting for its start is as it should be.
void WarnOfNothingToServe(v1::Report& report) {
  const auto is_in_order = [](const v1::ArmReport& arm) {
    return arm.state() == v1::Arm::ACTIVE && arm.withheld() <= v1::ArmReport::NOT_STARTED;
  };
  if (report.state() == v1::Experiment::RUNNING &&
      std::ranges::none_of(report.arms(), is_in_order)) {
    report.add_warnings(
        "No arm can be served: each is paused, retired, ended, out of budget or without a bid.");
    report.mutable_warnings()->SwapElements(0, report.warnings_size() - 1);
  }
  const auto winner = std::ranges::find(report.arms(), report.winner(), &v1::ArmReport::name);
  if (winner != report.arms().end() && winner->state() != v1::Arm::ACTIVE)
    report.add_warnings(absl::StrCat("The winner, ", Quote(winner->name()),
                                     ", is not active, so it is not served."));
}

}  // namespace

void AddWarnings(const Definition& definition, const Statistics& statistics,
                 const Assessment& assessment, v1::Report& report) {
  const v1::Experiment& experiment = definition.experiment();
  const Sums total = statistics.Raw().Total();
  WarnOfNothingToServe(report);
  WarnOfSilence(definition, statistics, assessment, total, report);
  WarnOfUnrewardedArms(definition, statistics, assessment, report);
  WarnOfLargeRewards(definition, statistics, report);
  if (experiment.reward().confirm_impressions() && report.decisions() >= kMinDecisionsToWarn &&
      total.selections == total.rewards && experiment.reward().kind() != v1::Reward::SCORE) {
    report.add_warnings(
        "No impression has arrived without a reward; check that RecordImpression is called.");
  }
  // It takes a few late rewards, and 5% as many as were counted.
  if (report.expired_rewards() >= 3 && report.expired_rewards() * 20 >= total.rewards) {
    report.add_warnings(absl::StrCat(

        FormatCount(report.expired_rewards()), " calls gave a reward after the window of ",
        FormatMillis(ToMillis(experiment.reward().window())), ", beside ",
        FormatCount(total.rewards),
        " that were counted. Some may be repeats of those; if not, consider a longer window."));
  }
}

}  // namespace banditd
