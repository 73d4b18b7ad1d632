#include "server/http/metrics.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <limits>

namespace banditd {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;
using Labels = std::vector<ClientMetric::Label>;

// docs/monitoring.md promises this bound.
constexpr int kMaxExperimentsWithSeries = 1000;

std::string CodeName(size_t code) {
  return absl::StatusCodeToString(static_cast<absl::StatusCode>(code));
}

ClientMetric Count(int64_t count, Labels labels = {}) {
  return {.label = std::move(labels), .counter = {static_cast<double>(count)}};
}

MetricFamily Gauge(const char* name, const char* help, double value) {
  return {name, help, MetricType::Gauge, {{.gauge = {value}}}};
}

ClientMetric Histogram(const LatencyHistogram& timings, Labels labels = {}) {
  ClientMetric metric{.label = std::move(labels), .histogram = {.sample_sum = timings.seconds()}};
  for (size_t i = 0; i <= LatencyHistogram::kBounds.size(); ++i) {
    const double bound = i < LatencyHistogram::kBounds.size()
                             ? LatencyHistogram::kBounds[i]
                             : std::numeric_limits<double>::infinity();
    metric.histogram.bucket.push_back({metric.histogram.sample_count += timings.count(i), bound});
  }
  return metric;
}

MetricFamily FeedbackFamily(const char* name, const char* help,
                            const StripedCounters<Telemetry::kFeedbackResults>& counters) {
  MetricFamily family{name, help, MetricType::Counter};
  for (const v1::Outcome outcome : {v1::APPLIED, v1::DUPLICATE, v1::EXPIRED}) {
    family.metric.push_back(Count(counters.Get(Telemetry::kStatusCodes + outcome),
                                  {{"outcome", std::string(v1::Outcome_Name(outcome))}}));
  }
  using enum absl::StatusCode;
  for (const absl::StatusCode failure :
       {kInvalidArgument, kNotFound, kResourceExhausted, kFailedPrecondition, kUnavailable,
        kDataLoss, kPermissionDenied}) {
    const auto code = static_cast<size_t>(failure);
    family.metric.push_back(Count(counters.Get(code), {{"outcome", CodeName(code)}}));
  }
  return family;
}

MetricFamily TrackedFamily(const Telemetry& telemetry) {
  MetricFamily family{"banditd_tracked_total",
                      "Requests for tracking URLs, by what became of them.", MetricType::Counter};
  constexpr std::array<const char*, Telemetry::kTrackedResults> kResults{"queued", "automated",
                                                                         "forged", "dropped"};
  for (const auto& [kind, counters] : {std::pair("click", &telemetry.tracked_clicks),
                                       std::pair("impression", &telemetry.tracked_impressions)}) {
    for (size_t i = 0; i < kResults.size(); ++i)
      family.metric.push_back(Count(counters->Get(i), {{"kind", kind}, {"result", kResults[i]}}));
  }
  return family;
}

template <typename Number>
ClientMetric Reading(const Number& value, Labels labels) {
  return {.label = std::move(labels), .gauge = {static_cast<double>(value)}};
}

std::vector<MetricFamily> ServerFamilies(Engine& engine, const HttpCounters& ports) {
  const Telemetry& telemetry = engine.telemetry();
  const Engine::Gauges gauges = engine.ReadGauges();
  MetricFamily calls{"banditd_calls_total", "Calls, by method and status code.",
                     MetricType::Counter};
  MetricFamily latency{"banditd_call_duration_seconds",
                       "Time from a handler's start to its answer.", MetricType::Histogram};
  for (const Telemetry::Call& call : telemetry.calls) {
    const std::string method(call.method->name());
    for (size_t code = 0; code < Telemetry::kStatusCodes; ++code) {
      const int64_t count = call.codes.Get(code);
      if (code == 0 || count > 0)
        calls.metric.push_back(Count(count, {{"method", method}, {"code", CodeName(code)}}));
    }
    latency.metric.push_back(Histogram(call.latency, {{"method", method}}));
  }
  return {
      calls,
      latency,
      {"banditd_decisions_total",
       "Decisions made by this server.",
       MetricType::Counter,
       {Count(telemetry.decisions.Get(0))}},
      FeedbackFamily("banditd_rewards_total", "Rewards received by this server.",
                     telemetry.rewards),
      FeedbackFamily("banditd_impressions_total", "Impressions received by this server.",
                     telemetry.impressions),
      FeedbackFamily("banditd_retractions_total", "Retractions received by this server.",
                     telemetry.retractions),
      TrackedFamily(telemetry),
      {"banditd_tracked_waiting",
       "Tracked clicks and impressions that are not committed yet.",
       MetricType::Gauge,
       {Reading(gauges.waiting_clicks, {{"kind", "click"}}),
        Reading(gauges.waiting_impressions, {{"kind", "impression"}})}},
      {"banditd_http_connections",
       "Open connections.",
       MetricType::Gauge,
       {Reading(ports.http.connections, {{"port", "http"}}),
        Reading(ports.track.connections, {{"port", "track"}})}},
      {"banditd_http_evictions_total",
       "Connections that were closed as the port had too many.",
       MetricType::Counter,
       {Count(ports.http.evicted, {{"port", "http"}}),
        Count(ports.track.evicted, {{"port", "track"}})}},
      {"banditd_decision_log_dropped_total",
       "Lines that the decision log dropped.",
       MetricType::Counter,
       {Count(gauges.dropped_lines.decisions, {{"kind", "decisions"}}),
        Count(gauges.dropped_lines.feedback, {{"kind", "feedback"}})}},
      {"banditd_commit_duration_seconds",
       "Time to commit a group of rewards and impressions.",
       MetricType::Histogram,
       {Histogram(telemetry.commits)}},
      Gauge("banditd_refresh_age_seconds", "Time since memory was last known to equal the store.",
            static_cast<double>(gauges.refresh_age) / kSecond),
      Gauge("banditd_clock_in_doubt",
            "1 while this machine's clock has stepped, or is far from the database's.",
            gauges.clock_in_doubt ? 1 : 0),
      Gauge("banditd_clock_skew_seconds",
            "How far this machine's clock is ahead of the time that the server uses.",
            static_cast<double>(gauges.clock_skew) / kSecond),
      Gauge("banditd_queue_depth", "Rewards and impressions that are waiting for a commit.",
            static_cast<double>(gauges.queued_events)),
      Gauge("banditd_experiments", "Experiments in the store.",
            static_cast<double>(gauges.experiments)),
      Gauge("banditd_experiments_damaged", "Experiments that are set aside as damaged.",
            static_cast<double>(gauges.damaged_experiments)),
      Gauge("banditd_experiments_awake",
            "Experiments that are unpacked in memory, for recent traffic.",
            static_cast<double>(gauges.awake_experiments)),
  };
}

// The series of the busiest experiments. They count every replica's traffic.
std::vector<MetricFamily> ExperimentFamilies(Engine& engine, const Scope& scope) {
  const auto list = engine.operations().MonitorBusiest(kMaxExperimentsWithSeries, scope);
  if (!list.ok()) return {};

  std::vector<MetricFamily> families;
  const auto add = [&](const char* name, const char* help, MetricType type, auto read) {
    MetricFamily& family = families.emplace_back(MetricFamily{name, help, type});
    for (const v1::Summary& summary : list->summaries()) {
      if (summary.state() == v1::Experiment::STATE_UNSPECIFIED) continue;
      const auto value = static_cast<double>(std::invoke(read, summary));
      family.metric.push_back(
          {.label = {{"experiment", summary.name()}}, .counter = {value}, .gauge = {value}});
    }
  };
  add("banditd_experiment_decisions_total", "An experiment's decisions, on all replicas.",
      MetricType::Counter, &v1::Summary::decisions);
  add("banditd_experiment_rewards_total", "Its rewards, with those that were retracted later.",
      MetricType::Counter, &v1::Summary::rewards);
  add("banditd_experiment_reward_value", "The sum of its rewards.", MetricType::Gauge,
      &v1::Summary::reward_sum);
  add("banditd_experiment_running", "1 unless it is paused or stopped.", MetricType::Gauge,
      [](const v1::Summary& summary) { return summary.state() == v1::Experiment::RUNNING; });
  add("banditd_experiment_warnings", "The warnings in its report.", MetricType::Gauge,
      &v1::Summary::warnings);
  families.push_back(Gauge("banditd_experiments_without_series",
                           "Experiments beyond the busiest, which have none.",
                           list->total_size() - list->summaries_size()));
  return families;
}

}  // namespace

std::string RenderMetrics(Engine& engine, const HttpCounters& ports, const Scope& scope) {
  const prometheus::TextSerializer serializer;
  return (scope.is_limited() ? "" : serializer.Serialize(ServerFamilies(engine, ports))) +
         serializer.Serialize(ExperimentFamilies(engine, scope));
}

}  // namespace banditd
