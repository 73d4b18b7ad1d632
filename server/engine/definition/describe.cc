#include "server/engine/definition/describe.h"

#include <array>
#include <map>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "google/protobuf/util/time_util.h"
#include "server/base/text.h"
#include "server/engine/definition/definition.h"
#include "server/engine/definition/limits.h"

namespace banditd {
namespace {

// Differences() compares descriptions, and StrCat() keeps only six digits.
std::string Amount(double amount) { return absl::StrFormat("%.12g", amount); }

std::string DescribeSchedule(const v1::EpsilonGreedy& policy) {
  using absl::StrCat;
  switch (policy.schedule_case()) {
    case v1::EpsilonGreedy::kDecay:
      return StrCat("decay (max_metric ", policy.decay().max_metric(), ", practical_difference ",
                    policy.decay().practical_difference(), ", c ", policy.decay().c(), ")");
    case v1::EpsilonGreedy::kInverseN:
      return StrCat("inverse_n (c ", policy.inverse_n().c(), ")");
    case v1::EpsilonGreedy::kLinear:
      return StrCat("linear from ", policy.linear().start(), " to ", policy.linear().end(),
                    " over ", FormatCount(policy.linear().decisions()), " decisions");
    case v1::EpsilonGreedy::kExponential:
      return StrCat("exponential from ", policy.exponential().start(), " to ",
                    policy.exponential().end(), ", halving every ",
                    FormatCount(policy.exponential().half_life()), " decisions");
    case v1::EpsilonGreedy::kSteps:
      return absl::StrJoin(policy.steps().steps(), ", ", [](std::string* out, const auto& step) {
        absl::StrAppend(out, step.epsilon(), " after ", FormatCount(step.after()));
      });
    default:
      return StrCat("epsilon ", policy.constant().epsilon());
  }
}

}  // namespace

std::string DescribePolicy(const v1::Policy& policy) {
  if (policy.has_epsilon_greedy()) {
    return "epsilon-greedy, " + DescribeSchedule(policy.epsilon_greedy()) +
           (policy.epsilon_greedy().skip_first_tries() ? ", no first tries" : "");
  }
  const double min_share = policy.thompson().min_share();
  return min_share > 0 ? absl::StrCat("thompson, min_share ", min_share) : "thompson";
}

std::string DescribeReward(const v1::Reward& reward) {
  std::string text(v1::Reward::Kind_Name(reward.kind()));
  if (reward.kind() != v1::Reward::CLICK) {
    absl::StrAppend(&text, " from ", Amount(reward.min()), " to ", Amount(reward.max()));
    if (reward.has_cap()) absl::StrAppend(&text, ", capped at ", Amount(reward.cap()));
  }
  return absl::StrCat(
      text, ", window ", FormatMillis(ToMillis(reward.window())),
      reward.confirm_impressions() ? ", impressions confirmed" : "",
      reward.has_retract_for() && ToMillis(reward.retract_for()) != kDefaultRetractFor
          ? ", retractions for " + FormatMillis(ToMillis(reward.retract_for()))
          : "");
}

std::string DescribeMetric(const v1::Metric& metric) {
  return DescribeReward(RuleOf(metric, {})) + (metric.lower_is_better() ? ", lower is better" : "");
}

std::string DescribeHoldout(const v1::Holdout& holdout) {
  if (holdout.share() == 0) return "";
  return absl::StrCat(100 * holdout.share(), "% of requests get their baseline, or else ",
                      holdout.arm().empty() ? "an equal split" : holdout.arm());
}

std::string DescribePrior(const v1::Arm& arm) {
  if (!arm.has_prior()) return "";
  return absl::StrCat(Amount(arm.prior().reward_sum()), " in ",
                      FormatCount(arm.prior().selections()));
}

std::string DescribeDelivery(const v1::Arm& arm) {
  using google::protobuf::util::TimeUtil;
  std::vector<std::string> parts;
  if (!arm.group().empty()) parts.push_back("group " + arm.group());
  if (arm.has_bid()) parts.push_back(absl::StrCat("bid ", Amount(arm.bid())));
  if (arm.has_start_time()) parts.push_back("from " + TimeUtil::ToString(arm.start_time()));
  if (arm.has_end_time()) parts.push_back("until " + TimeUtil::ToString(arm.end_time()));
  if (const v1::FrequencyCap& cap = arm.frequency_cap(); cap.limit() > 0)
    parts.push_back(
        absl::StrCat(cap.limit(), " for a visitor in ", FormatMillis(ToMillis(cap.period()))));
  return absl::StrJoin(parts, ", ");
}

std::string NameBudget(const v1::Budget& budget) {
  return absl::StrCat(budget.has_arm() ? budget.arm() : "group " + budget.group(),
                      budget.has_spend() ? ", spend" : ", selections",
                      budget.period() == v1::Budget::DAILY ? " a day" : " in total");
}

std::string DescribeBudget(const v1::Budget& budget) {
  return absl::StrCat(
      budget.has_spend() ? Amount(budget.spend()) : FormatCount(budget.selections()), ", ",
      v1::Budget::Pacing_Name(budget.pacing()));
}

std::string DescribeStopping(const v1::Experiment& experiment) {
  const v1::Stopping& stopping = experiment.stopping();
  std::string text = "never by itself";
  if (stopping.has_evidence()) {
    text =
        absl::StrCat("once an arm is within ", 100 * stopping.evidence().tolerance(),
                     "% of the best with ", 100 * stopping.evidence().confidence(), "% confidence");
  } else if (experiment.has_stopping()) {
    text = absl::StrCat("after ", FormatCount(experiment.stop_after_decisions()),
                        " decisions, when epsilon falls below ", stopping.epsilon_below());
  }
  if (stopping.has_min_duration()) {
    absl::StrAppend(&text, ", but not in the first ",
                    FormatMillis(ToMillis(stopping.min_duration())));
  }
  return text;
}

std::vector<std::string> Differences(const v1::Experiment& before, const v1::Experiment& after) {
  std::vector<std::string> lines;
  const auto compare = [&](absl::string_view what, absl::string_view was, absl::string_view is) {
    if (was != is)
      lines.push_back(
          absl::StrCat(what, ": ", was.empty() ? "none" : was, " -> ", is.empty() ? "none" : is));
  };
  compare("state", v1::Experiment::State_Name(before.state()),
          v1::Experiment::State_Name(after.state()));
  compare("winner", before.winner(), after.winner());
  compare("policy", DescribePolicy(before.policy()), DescribePolicy(after.policy()));
  compare("reward", DescribeReward(before.reward()), DescribeReward(after.reward()));
  compare("stops", DescribeStopping(before), DescribeStopping(after));
  compare("holdout", DescribeHoldout(before.holdout()), DescribeHoldout(after.holdout()));
  compare("time zone", before.time_zone(), after.time_zone());
  compare("sticky", before.sticky() ? "yes" : "no", after.sticky() ? "yes" : "no");
  std::map<std::string, std::array<std::string, 2>> listed;
  for (size_t i = 0; i < 2; ++i) {
    const v1::Experiment* side = i == 0 ? &before : &after;
    for (const v1::Metric& metric : side->metrics())
      listed["metric " + metric.name()][i] = DescribeMetric(metric);
    for (const v1::Budget& budget : side->budgets())
      listed["budget of " + NameBudget(budget)][i] = DescribeBudget(budget);
  }
  for (const auto& [name, texts] : listed) compare(name, texts[0], texts[1]);
  compare("first arm", before.arms(0).name(), after.arms(0).name());

  absl::flat_hash_map<absl::string_view, const v1::Arm*> known;
  for (const v1::Arm& arm : before.arms()) known.emplace(arm.name(), &arm);
  for (const v1::Arm& arm : after.arms()) {
    const std::string what = "arm " + arm.name();
    const auto old = known.find(arm.name());
    if (old == known.end()) {
      lines.push_back(what + ": added");
      continue;
    }
    compare(what, v1::Arm::State_Name(old->second->state()), v1::Arm::State_Name(arm.state()));
    compare(what, DescribeDelivery(*old->second), DescribeDelivery(arm));
    compare(what + "'s prior", DescribePrior(*old->second), DescribePrior(arm));
    compare(what + "'s url", old->second->url(), arm.url());
    if (old->second->payload() != arm.payload()) lines.push_back(what + ": new payload");
  }
  return lines;
}

}  // namespace banditd
