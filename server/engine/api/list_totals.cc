#include "server/engine/api/list_totals.h"

#include <algorithm>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "server/base/invalid.h"
#include "server/base/text.h"
#include "server/engine/api/hour_reader.h"
#include "server/engine/definition/limits.h"

namespace banditd {
namespace {

// A page of totals ends at whichever of these comes first, so that it is quick and fits in a
// response.
constexpr size_t kMaxTotalsBytes = size_t{1} << 20;
constexpr int kMaxExperimentsPerPage = 500;
constexpr int64_t kLastHour = kMaxTime / kHour;

// The hours that one total covers: from `first` to before `end`, counted from the epoch.
struct HourSpan {
  int64_t first = 0;
  int64_t end = 0;
};

// Returns the day in `zone` in which an hour begins, or with no zone the hour itself.
HourSpan SpanOf(int64_t hour, const std::optional<absl::TimeZone>& zone) {
  if (!zone) return {hour, hour + 1};
  const auto first_hour = [&](absl::CivilDay day) {
    return (absl::ToUnixMillis(absl::FromCivil(day, *zone)) + kHour - 1) / kHour;
  };
  const absl::CivilDay day = absl::ToCivilDay(absl::FromUnixMillis(hour * kHour), *zone);
  return {first_hour(day), std::max(first_hour(day + 1), hour + 1)};
}

v1::ListTotalsResponse MakeTotals(const Definition& definition, HourSpan span, const ArmSums& sums,
                                  Millis now) {
  const Millis first = span.first * kHour;
  const bool open = now <= definition.WindowsClose(first, span.end * kHour - 1);
  const bool final = now > definition.FinalTime(first, span.end * kHour - 1);
  std::map<int, v1::HourlyTotal> arms;
  for (const auto& [key, cell] : sums) {
    const auto [metric, arm] = HourlyKey::From(key);
    const auto set_rewards = [&cell = cell](auto& total) {
      total.set_rewards(cell.rewards);
      total.set_reward_sum(cell.ReportedSum());
    };
    if (metric == kReward) {
      arms[arm].set_selections(cell.selections);
      set_rewards(arms[arm]);
    } else if (metric == HourlyKey::kSpend) {
      arms[arm].set_spend(cell.ReportedSum());
    } else if (metric <= definition.record().known_metrics_size()) {
      v1::MetricTotal& total = *arms[arm].add_metrics();
      total.set_name(definition.record().known_metrics(metric - 1).name());
      set_rewards(total);
    }
  }
  v1::ListTotalsResponse totals;
  for (auto& [arm, total] : arms) {
    total.set_experiment(definition.experiment().name());
    total.mutable_hour()->set_seconds(first / kSecond);
    total.set_arm(definition.arm(arm).name());
    total.set_open(open);
    total.set_final(final);
    *totals.add_totals() = std::move(total);
  }
  return totals;
}

// One response while it is filled.
class TotalsPage {
 public:
  TotalsPage(const EngineParts& parts, std::optional<absl::TimeZone> zone)
      : parts_(parts), zone_(zone) {}

  bool is_full() const { return !response_.next_page_token().empty(); }
  void EndBefore(const std::string& name, int64_t hour) {
    response_.set_next_page_token(absl::StrCat(name, "/", hour));
  }

  absl::Status AddExperiment(const std::string& name, HourSpan wanted) {
    HourReader reader(parts_, name, wanted.first, wanted.end);
    HourSpan span;
    ArmSums sums;
    while (!reader.done() && !is_full()) {
      ASSIGN_OR_RETURN(const HourlySums hours, reader.Next());
      for (const auto& [hour, arms] : hours) {
        if (sums.empty() || hour >= span.end) {
          AddSpan(reader, span, std::exchange(sums, {}));
          span = SpanOf(hour, zone_);
        }
        sums += arms;
      }
    }
    AddSpan(reader, span, sums);
    return absl::OkStatus();
  }

  v1::ListTotalsResponse Finish() && { return std::move(response_); }

 private:
  void AddSpan(const HourReader& reader, HourSpan span, const ArmSums& sums) {
    if (sums.empty() || is_full()) return;
    const v1::ListTotalsResponse more =
        MakeTotals(reader.definition(), span, sums, reader.start_time());
    bytes_ += more.ByteSizeLong();
    if (bytes_ > kMaxTotalsBytes && !response_.totals().empty())
      return EndBefore(reader.definition().experiment().name(), span.first);
    response_.MergeFrom(more);
  }

  const EngineParts& parts_;
  const std::optional<absl::TimeZone> zone_;
  v1::ListTotalsResponse response_;
  size_t bytes_ = 0;
};

absl::StatusOr<HourSpan> WantedHours(const v1::ListTotalsRequest& request,
                                     const std::optional<absl::TimeZone>& zone) {
  const int64_t start = request.start_time().seconds();
  const int64_t end = request.has_end_time() ? request.end_time().seconds() : INT64_MAX;
  if (end <= start) return Invalid("end_time", "must be after start_time");
  // Where a day begins within an hour, that hour belongs to the day before, which was not asked
  // for.
  const auto span_at = [&](int64_t seconds) {
    const absl::Time time =
        absl::FromUnixSeconds(std::clamp<int64_t>(seconds, 0, kMaxTime / kSecond));
    const absl::Time noon =
        zone ? absl::FromCivil(absl::CivilHour(absl::ToCivilDay(time, *zone)) + 12, *zone) : time;
    return SpanOf(absl::ToUnixMillis(noon) / kHour, zone);
  };
  return HourSpan{span_at(start).first, span_at(std::max<int64_t>(end, 1) - 1).end};
}

}  // namespace

absl::StatusOr<v1::ListTotalsResponse> ListTotals(const EngineParts& parts,
                                                  const v1::ListTotalsRequest& request,
                                                  const Scope& scope) {
  const bool by_day = !request.days_in_zone().empty();
  const std::optional<absl::TimeZone> zone =
      by_day ? FindTimeZone(request.days_in_zone()) : std::nullopt;
  if (by_day && !zone)
    return Invalid("days_in_zone", Quote(request.days_in_zone()),
                   " is not a time zone like Europe/Berlin");
  ASSIGN_OR_RETURN(const HourSpan wanted, WantedHours(request, zone));

  const bool lists_all = request.name().empty();
  const auto next_name = [&](const std::string& after) {
    return parts.registry.NextName(after, [&](const std::string& name) { return scope.Has(name); });
  };
  std::string name = lists_all ? next_name("") : request.name();
  int64_t first = wanted.first;
  if (!request.page_token().empty()) {
    const std::pair<std::string, std::string> token = absl::StrSplit(request.page_token(), '/');
    if (!absl::SimpleAtoi(token.second, &first) || first < wanted.first || first > kLastHour ||
        (!lists_all && token.first != name))
      return Invalid("page_token", "is not one that ListTotals returned");
    name = token.first;
  }
  if (!name.empty() && !scope.Has(name)) return scope.Refusal();

  TotalsPage page(parts, zone);
  for (int listed = 1; !name.empty() && !page.is_full(); ++listed) {
    absl::Status status =
        page.AddExperiment(name, {std::exchange(first, wanted.first), wanted.end});
    if (lists_all && absl::IsDataLoss(status))
      return absl::DataLossError(absl::StrCat(name, ": ", status.message()));
    if (!status.ok() && !(lists_all && absl::IsNotFound(status))) return status;
    name = lists_all ? next_name(name) : "";
    if (listed == kMaxExperimentsPerPage && !name.empty() && !page.is_full())
      page.EndBefore(name, first);
  }
  return std::move(page).Finish();
}

}  // namespace banditd
