#include "server/engine/definition/metric_edits.h"

#include <algorithm>

#include "server/base/invalid.h"
#include "server/base/text.h"
#include "server/engine/definition/limits.h"

namespace banditd {
namespace {

const v1::Metric* Find(const v1::Experiment& experiment, const std::string& name) {
  const auto found = std::ranges::find(experiment.metrics(), name, &v1::Metric::name);
  return found == experiment.metrics().end() ? nullptr : &*found;
}

}  // namespace

void CarryOverMetrics(const v1::Experiment& before, v1::Experiment& next) {
  for (v1::Metric& metric : *next.mutable_metrics()) {
    const v1::Metric* old = Find(before, metric.name());
    if (old == nullptr) continue;
    if (metric.kind() == v1::Reward::KIND_UNSPECIFIED) metric.set_kind(old->kind());
    if (!metric.has_window()) *metric.mutable_window() = old->window();
  }
}

absl::Status RegisterMetrics(const v1::Experiment& before, Millis now, stored::Definition& record) {
  using KnownMetric = stored::Definition::KnownMetric;
  for (int i = 0; i < record.experiment().metrics_size(); ++i) {
    const v1::Metric& metric = record.experiment().metrics(i);
    const std::string field = absl::StrCat("metrics[", i, "]");
    if (const v1::Metric* old = Find(before, metric.name())) {
      constexpr absl::string_view kWayOut = " and cannot be edited; add a metric with another name";
      if (metric.kind() != old->kind())
        return Invalid(field + ".kind", "is ", v1::Reward::Kind_Name(old->kind()), kWayOut);
      if (ToMillis(metric.window()) != ToMillis(old->window()))
        return Invalid(field + ".window", "is ", FormatMillis(ToMillis(old->window())), kWayOut);
      continue;
    }
    if (std::ranges::count(record.known_metrics(), metric.name(), &KnownMetric::name) > 0)
      return Invalid(field + ".name", Quote(metric.name()),
                     " was removed, and cannot be used again");
    if (record.known_metrics_size() == kMaxMetricNumber)
      return Invalid(field, "the experiment has had ", kMaxMetricNumber, " metrics, the limit");
    KnownMetric& known = *record.add_known_metrics();
    known.set_name(metric.name());
    known.set_window(ToMillis(metric.window()));
    known.set_added(now);
  }
  return absl::OkStatus();
}

std::vector<int> RemovedMetrics(const Definition& current, const Definition& next) {
  std::vector<int> removed = current.metric_numbers();
  std::erase_if(removed,
                [&](int number) { return std::ranges::count(next.metric_numbers(), number) > 0; });
  return removed;
}

}  // namespace banditd
