#include "server/engine/report/race.h"

#include <algorithm>
#include <cmath>

namespace banditd {

namespace {

// Without a stopping rule, the traffic is given for a difference of at least this share of the
// rate. It is the evidence rule's default tolerance.
constexpr double kMinDifference = 0.05;

}  // namespace

// A standard error falls with the root of the traffic, and a verdict needs it to be `difference` /
// z. For the evidence rule the difference includes the tolerance, and z is where a normal
// likelihood ratio reaches the rule's threshold for one arm more, which is a rough allowance for
// the rule's bets being less than optimal.
v1::Race MakeRace(const Definition& definition, const Assessment::Race& race, double decisions) {
  v1::Race described;
  described.set_leader(definition.arm(race.leader).name());
  described.set_rival(definition.arm(race.rival).name());
  const auto [log_ratio, deviation] = race.log_ratio;
  const auto difference_at = [&](double z) {
    return -race.level * std::expm1(-race.log_ratio.mean - z * race.log_ratio.deviation);
  };
  described.mutable_difference()->set_mean(difference_at(0));
  described.mutable_difference()->set_low(difference_at(-kZ95));
  described.mutable_difference()->set_high(difference_at(kZ95));

  double difference = std::abs(log_ratio);
  double z = kZ95;
  if (const v1::Stopping& stopping = definition.experiment().stopping(); stopping.has_evidence()) {
    difference -= std::log1p(-stopping.evidence().tolerance());
    z = std::sqrt(2 * std::log(definition.arm_count() / (1 - stopping.evidence().confidence())));
  }
  const double growth = std::pow(z * deviation / std::max(difference, kMinDifference), 2);
  // A verdict that seems due has not come, so it is taken to need a tenth more traffic.
  const double needed = std::clamp(decisions * std::max(growth - 1, 0.1), 1.0, 1e15);
  const double unit = std::pow(10, std::max(0.0, std::floor(std::log10(needed)) - 1));
  described.set_decisions_needed(std::llround(std::round(needed / unit) * unit));
  return described;
}

}  // namespace banditd
