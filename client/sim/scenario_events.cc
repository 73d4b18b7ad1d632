#include "client/sim/scenario_events.h"

#include <algorithm>

#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/engine/definition/limits.h"

namespace banditd {
namespace {

absl::Status ResolveBot(const std::string& field, sim::World::Arm& arm) {
  if (arm.has_revenue() || arm.has_score())
    return Invalid(field, "only clicks can come from a bot");
  sim::World::Bot& bot = *arm.mutable_bot();
  if (!bot.has_until()) bot.set_until(1);
  RETURN_IF_ERROR(CheckRange(field + ".ctr", bot.ctr(), 0, 1));
  RETURN_IF_ERROR(CheckRange(field + ".from", bot.from(), 0, 1));
  return CheckRange(field + ".until", bot.until(), bot.from(), 1);
}

absl::Status ResolveMetric(const std::string& field, const sim::World::Metric& drawn,
                           v1::Experiment& experiment) {
  RETURN_IF_ERROR(CheckRange(field + ".rate", drawn.rate(), 0, 1));
  RETURN_IF_ERROR(
      CheckRange(field + ".revenue.max", drawn.revenue().max(), drawn.revenue().min(), kMaxReward));
  const auto listed =
      std::ranges::find(*experiment.mutable_metrics(), drawn.name(), &v1::Metric::name);
  v1::Metric& metric =
      listed == experiment.mutable_metrics()->end() ? *experiment.add_metrics() : *listed;
  metric.set_name(drawn.name());
  if (metric.kind() == v1::Reward::KIND_UNSPECIFIED)
    metric.set_kind(drawn.has_revenue() ? v1::Reward::REVENUE : v1::Reward::CLICK);
  if (metric.kind() != v1::Reward::CLICK || !drawn.has_revenue()) return absl::OkStatus();
  return Invalid(field + ".revenue", "is given, but ", Quote(drawn.name()),
                 " is a CLICK elsewhere");
}

}  // namespace

absl::Status ResolveEvents(const std::string& field, sim::World::Arm& arm,
                           v1::Experiment& experiment) {
  RETURN_IF_ERROR(CheckRange(field + ".refunded", arm.refunded(), 0, 1));
  if (arm.refunded() > 0) {
    if (!arm.has_revenue()) return Invalid(field + ".refunded", "needs a revenue beside it");
    if (!experiment.reward().has_min()) experiment.mutable_reward()->set_min(-kMaxReward);
  }
  if (arm.has_bot()) RETURN_IF_ERROR(ResolveBot(field + ".bot", arm));
  for (int i = 0; i < arm.metrics_size(); ++i) {
    const std::string inner = absl::StrCat(field, ".metrics[", i, "]");
    if (std::ranges::count(arm.metrics(), arm.metrics(i).name(), &sim::World::Metric::name) > 1)
      return Invalid(inner + ".name", Quote(arm.metrics(i).name()), " is given twice");
    RETURN_IF_ERROR(ResolveMetric(inner, arm.metrics(i), experiment));
  }
  return absl::OkStatus();
}

}  // namespace banditd
