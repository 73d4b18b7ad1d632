#include "server/engine/report/verdict.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/base/text.h"
#include "server/engine/definition/definition.h"

namespace banditd {
namespace {

// Odds of three to one. This is a judgement, and changes only the wording.
constexpr double kLeaningProbability = 0.75;

// It rounds down, and keeps a decimal where that tells which side of kClearProbability it is on.
std::string DescribeProbabilityBest(const v1::ArmReport& arm) {
  const double percent = 100 * arm.probability_best();
  const double steps = std::floor(percent) == std::floor(100 * kClearProbability) ? 10 : 1;
  return absl::StrCat(percent > 99 ? "over 99" : absl::StrCat(std::floor(steps * percent) / steps),
                      "% likely to be the best");
}

std::string DescribeSegment(const v1::Segment& segment) {
  return absl::StrCat(segment.leader(), " where ", segment.feature(), " is ",
                      Quote(segment.value()));
}

std::string DescribeRace(const v1::Race& race, bool by_value) {
  return absl::StrFormat(
      "; its %s may be up to %.2g above or %.2g below that of %s, and a verdict needs about %s "
      "more decisions",
      by_value ? "mean times bid" : "mean", std::max(race.difference().high(), 0.0),
      std::max(-race.difference().low(), 0.0), race.rival(), FormatCount(race.decisions_needed()));
}

// Names the likeliest active arm and the likeliest that it cannot be compared with, if there is
// one.
std::string DescribeIncomparable(const v1::Report& report) {
  const auto likeliest_outside = [&](int group) {
    const v1::ArmReport* best = nullptr;
    for (const v1::ArmReport& arm : report.arms()) {
      if (arm.state() != v1::Arm::ACTIVE || arm.comparison_group() == 0 ||
          arm.comparison_group() == group)
        continue;
      if (best == nullptr || arm.probability_best() > best->probability_best()) best = &arm;
    }
    return best;
  };
  const v1::ArmReport* first = likeliest_outside(0);
  const v1::ArmReport* second =
      first == nullptr ? nullptr : likeliest_outside(first->comparison_group());
  if (second == nullptr) return "";
  return absl::StrCat(first->name(), " and ", second->name(),
                      " are not comparable, as they have not yet competed for a rewarded request");
}

std::string StoppedVerdict(const Definition& definition, const v1::Report& report, bool proven) {
  const auto winner = std::ranges::find(report.arms(), report.winner(), &v1::ArmReport::name);
  if (winner == report.arms().end() || winner->state() != v1::Arm::ACTIVE) {
    return "Stopped, and the winner is not active, so the best active arm, if any, is served.";
  }
  const double probability = winner->probability_best();
  const v1::Stopping::Evidence& rule = definition.experiment().stopping().evidence();
  std::string backing = "the evidence is against it";
  if (proven) {
    backing = absl::StrCat("it is within ", 100 * rule.tolerance(), "% of the best, with ",
                           100 * rule.confidence(), "% confidence");
  } else if (const std::string apart = DescribeIncomparable(report); !apart.empty()) {
    backing = apart;
  } else if (probability >= kClearProbability) {
    backing = "the evidence backs it";
  } else if (probability >= kLeaningProbability) {
    backing = "the evidence leans its way without settling it";
  } else if (std::ranges::none_of(report.arms(), [](const v1::ArmReport& arm) {
               return arm.probability_best() >= kLeaningProbability;
             })) {
    backing = "that is little better than a coin flip";
  }
  return absl::StrCat("Stopped with ", winner->name(), " as the winner",
                      report.winner_final() ? "" : " until the last rewards are in", "; ", backing,
                      " (", DescribeProbabilityBest(*winner), ").");
}

// Returns "" if some arm leads.
std::string DescribeNoLeader(const char* opening, const v1::Report& report,
                             const std::optional<Crossover>& crossover) {
  const auto active = std::ranges::count(report.arms(), v1::Arm::ACTIVE, &v1::ArmReport::state);
  if (active < 2) {
    return absl::StrCat(opening, " with ", active == 0 ? "no" : "one",
                        " active arm, so there is nothing to compare.");
  }
  const auto ended =
      std::ranges::count(report.arms(), v1::ArmReport::ENDED, &v1::ArmReport::withheld);
  if (ended >= active - 1)
    return absl::StrCat(opening, ended == active ? ", but every arm has ended."
                                                 : ", and all arms but one have ended.");
  if (std::ranges::none_of(report.arms(), &v1::ArmReport::has_estimate)) {
    const bool rewarded = std::ranges::any_of(report.arms(), &v1::ArmReport::rewards);
    return absl::StrCat(opening, rewarded && report.reward_sum() == 0
                                     ? ", and every reward so far is 0."
                                     : ", with no reward to learn from yet.");
  }
  if (crossover) {
    return absl::StrCat(opening, ", and the best arm depends on the request: ",
                        DescribeSegment(report.segments(crossover->first)), ", but ",
                        DescribeSegment(report.segments(crossover->second)), ".");
  }
  if (const std::string apart = DescribeIncomparable(report); !apart.empty())
    return absl::StrCat(opening, ", but ", apart, ".");
  return "";
}

std::string DescribeLeader(const char* opening, const v1::ArmReport& leader,
                           const v1::Report& report) {
  if (leader.probability_best() >= kClearProbability) {
    return absl::StrCat(opening, ", and ", leader.name(),
                        leader.has_bid() ? " is ahead in value (" : " is ahead (",
                        DescribeProbabilityBest(leader), ").");
  }
  return absl::StrCat(opening, ", with no clear difference yet (", leader.name(), " is ",
                      DescribeProbabilityBest(leader), ")",
                      report.has_race() ? DescribeRace(report.race(), leader.has_bid()) : "", ".");
}

}  // namespace

void SetVerdict(const Definition& definition, const std::optional<Crossover>& crossover,
                bool proven, v1::Report& report) {
  if (report.state() == v1::Experiment::STOPPED) {
    report.set_leader(report.winner());
    return report.set_verdict(StoppedVerdict(definition, report, proven));
  }
  const char* opening = report.state() == v1::Experiment::PAUSED ? "Paused" : "Running";
  report.set_verdict(DescribeNoLeader(opening, report, crossover));
  if (!report.verdict().empty()) return;
  const auto& leader =
      *std::ranges::max_element(report.arms(), {}, &v1::ArmReport::probability_best);
  report.set_leader(leader.name());
  report.set_verdict(DescribeLeader(opening, leader, report));
}

}  // namespace banditd
