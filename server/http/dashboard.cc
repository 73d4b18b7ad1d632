#include "server/http/dashboard.h"

#include <algorithm>
#include <numeric>

#include "server/base/json_writer.h"
#include "server/base/status_macros.h"
#include "server/base/to_json.h"
#include "server/engine/definition/describe.h"
#include "server/engine/definition/validation.h"
#include "server/engine/report/report.h"
#include "server/policy/plans/schedule.h"

namespace banditd {
namespace {

// These sizes are chosen to suit one screen.
constexpr int kPageSize = 50;
// The other arms are drawn as one.
constexpr size_t kMaxDrawnArms = 6;
constexpr int kSchedulePoints = 200;
constexpr int kHistoryPoints = 40;

// The arms with the most selections, by number.
std::vector<int> BusiestArms(const Definition& definition, const Statistics& statistics) {
  std::vector<int> arms(definition.arm_count());
  std::iota(arms.begin(), arms.end(), 0);
  std::ranges::stable_sort(arms, std::greater(),
                           [&](int arm) { return statistics.learned.Get(arm).selections; });
  arms.resize(std::min(arms.size(), kMaxDrawnArms));
  std::ranges::sort(arms);
  return arms;
}

// Recent periods are far narrower than old ones, and would look noisier.
std::vector<Period> MergeNarrowPeriods(const Statistics& statistics) {
  const int64_t enough = statistics.learned.Total().selections / kHistoryPoints;
  std::vector<Period> periods;
  for (const Period& period : statistics.history.periods()) {
    if (periods.empty() || periods.back().arms.Total().selections > enough)
      periods.push_back({{}, period.first});
    periods.back().last = period.last;
    periods.back().arms += period.arms;
  }
  return periods;
}

void WriteHistory(const Definition& definition, const Statistics& statistics, JsonWriter& json) {
  const std::vector<int> drawn = BusiestArms(definition, statistics);

  json.Key("drawn").StartArray();
  for (const int arm : drawn) json.Value(definition.arm(arm).name());
  json.EndArray();
  json.Key("history").StartArray();
  for (const Period& period : MergeNarrowPeriods(statistics)) {
    const Sums total = period.arms.Total();
    json.StartObject();
    json.Field("time", period.middle())
        .Field("selections", total.selections)
        .Field("sum", total.sum);
    json.Field("count", CountValues(definition.experiment().reward().kind(), total));
    json.Key("arms").StartArray();
    for (const int arm : drawn) json.Value(period.arms.Get(arm).selections);
    json.EndArray();
    json.EndObject();
  }
  json.EndArray();
}

// Pairs of n and epsilon, to a little past the present or the stop.
void WriteSchedule(const Definition& definition, int64_t n, JsonWriter& json) {
  const v1::Experiment& experiment = definition.experiment();
  const int64_t end =
      std::max<int64_t>(std::max(n, experiment.stop_after_decisions()) / 20 * 21, kSchedulePoints);
  json.Key("schedule").StartArray();
  for (int i = 0; i <= kSchedulePoints && experiment.policy().has_epsilon_greedy(); ++i) {
    json.StartArray();
    json.Value(end * i / kSchedulePoints);
    json.Value(EpsilonAt(experiment.policy().epsilon_greedy(),
                         static_cast<int>(definition.active().size()), end * i / kSchedulePoints));
    json.EndArray();
  }
  json.EndArray();
}

}  // namespace

absl::StatusOr<std::string> ListForDashboard(Engine& engine, const std::string& search,
                                             const std::string& after) {
  v1::ListExperimentsRequest request;
  request.set_name_contains(search);
  request.set_page_token(after);
  request.set_page_size(kPageSize);
  ASSIGN_OR_RETURN(const v1::ListExperimentsResponse page, engine.operations().List(request));
  JsonWriter json;
  json.StartObject();
  json.Field("next", page.next_page_token()).Key("experiments").StartArray();
  for (const std::string& name : page.damaged()) {
    json.StartObject();
    json.Field("name", name)
        .Field("state", "DAMAGED")
        .Field("arms", int64_t{0})
        .Field("policy", "")
        .EndObject();
  }
  for (const v1::Experiment& experiment : page.experiments()) {
    json.StartObject();
    json.Field("name", experiment.name())
        .Field("state", v1::Experiment::State_Name(experiment.state()))
        .Field("arms", int64_t{CountActiveArms(experiment)})
        .Field("policy", DescribePolicy(experiment.policy()))
        .EndObject();
  }
  json.EndArray();
  json.EndObject();
  return std::string(json.text());
}

absl::StatusOr<std::string> ShowForDashboard(Engine& engine, const std::string& name) {
  ASSIGN_OR_RETURN(const Experiment::View view, engine.operations().Observe(name));
  const auto& [definition, statistics, now] = view;
  const v1::Experiment& experiment = definition->experiment();
  const std::string report = ToJson(MakeReport(*definition, statistics, now), false);
  JsonWriter json;
  json.StartObject();
  json.Field("policy", DescribePolicy(experiment.policy()))
      .Field("reward", DescribeReward(experiment.reward()))
      .Field("stops", DescribeStopping(experiment));
  json.Key("report").RawValue(report.data(), report.size(), rapidjson::kObjectType);
  WriteHistory(*definition, statistics, json);
  WriteSchedule(*definition, statistics.running_decisions, json);
  json.EndObject();
  return std::string(json.text());
}

}  // namespace banditd
