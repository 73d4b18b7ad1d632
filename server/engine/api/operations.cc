#include "server/engine/api/operations.h"

#include <algorithm>
#include <chrono>

#include "absl/strings/str_join.h"
#include "server/base/invalid.h"
#include "server/base/secure_random.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/engine/api/hour_reader.h"
#include "server/engine/api/list_totals.h"
#include "server/engine/commit/feedback.h"
#include "server/engine/commit/own_changes.h"
#include "server/engine/definition/describe.h"
#include "server/engine/definition/field_checks.h"
#include "server/engine/definition/limits.h"
#include "server/engine/definition/metric_edits.h"
#include "server/engine/report/report.h"
#include "server/engine/report/timeline.h"
#include "server/policy/plans/policy.h"

namespace banditd {
namespace {

// experiments.proto and docs/api.md document these.
constexpr int kDefaultPageSize = 100;
constexpr int kMaxPageSize = 1000;
constexpr int kMaxSummaries = 20'000;
constexpr int kMaxTimelineArms = 16;
constexpr auto kMaxTimelineWork = std::chrono::seconds(10);

// Operators are told the cause.
absl::Status CheckReady(const EngineParts& parts) {
  return parts.health.Explain(parts.CheckReady());
}

absl::StatusOr<int> PageSize(int wanted, int most = kMaxPageSize) {
  if (wanted < 0) return Invalid("page_size", "is negative");
  return wanted == 0 ? kDefaultPageSize : std::min(wanted, most);
}

absl::StatusOr<TimelineBuilder::Options> ReadTimelineRequest(const v1::GetTimelineRequest& request,
                                                             const Experiment::View& view) {
  if (!IsTimestamp(request.start_time()) || !IsTimestamp(request.end_time()))
    return Invalid("start_time and end_time", "must be times since 1970");
  TimelineBuilder::Options options{
      .start = std::max(ToMillis(request.start_time()),
                        ToMillis(view.definition->experiment().create_time())),
      .end = request.has_end_time() ? ToMillis(request.end_time()) : kMaxTime,
      .now = view.time};
  if (options.end <= ToMillis(request.start_time()))
    return Invalid("end_time", "must be after start_time");
  if (request.arms_size() > kMaxTimelineArms)
    return Invalid("arms", "has ", request.arms_size(), "; the limit is ", kMaxTimelineArms);
  for (const std::string& arm : request.arms()) {
    ASSIGN_OR_RETURN(options.arms.emplace_back(), view.definition->FindArm("arms", arm));
  }
  return options;
}

bool CanBeProven(const Definition& next, const Progress& progress) {
  const v1::Stopping& stopping = next.experiment().stopping();
  return next.state() == v1::Experiment::RUNNING && stopping.has_evidence() &&
         progress.MayStop(stopping);
}

// Refuses a definition under which the evidence at hand would stop the experiment. It makes a plan.
absl::Status CheckNotProven(const Definition& next, const Experiment& experiment) {
  const Statistics statistics = experiment.statistics().Committed();
  // A concurrent edit may have added arms, and then the transaction asks for another check.
  if (experiment.definition()->arm_count() > next.arm_count()) return absl::OkStatus();
  const int winner = MakePlan(next.MakePolicyInput(statistics, statistics.as_of))->ProvenWinner();
  if (winner == kNoArm) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("stopping.evidence: would fire at once, as ", Quote(next.arm(winner).name()),
                   " is proved; drop the rule or change its tolerance, or stop with that winner"));
}

}  // namespace

absl::StatusOr<ExperimentPtr> Operations::Find(absl::string_view name) {
  RETURN_IF_ERROR(CheckReady(parts_));
  ASSIGN_OR_RETURN(ExperimentPtr experiment, parts_.registry.Find(name));
  experiment->PlanTransition(parts_.clock.Now());
  return experiment;
}

absl::StatusOr<v1::Experiment> Operations::Get(const v1::GetExperimentRequest& request) {
  ASSIGN_OR_RETURN(const ExperimentPtr experiment, Find(request.name()));
  return experiment->EffectiveDefinition(parts_.clock.Now())->experiment();
}

absl::StatusOr<v1::ListExperimentsResponse> Operations::List(
    const v1::ListExperimentsRequest& request, const Scope& scope) {
  RETURN_IF_ERROR(CheckReady(parts_));
  ASSIGN_OR_RETURN(const int size, PageSize(request.page_size()));
  v1::ListExperimentsResponse response;
  std::string last = request.page_token();
  if (request.page_token().empty()) {
    for (const auto& [name, uid] : parts_.registry.Damaged()) {
      if (response.damaged_size() < kMaxPageSize && scope.Has(name)) response.add_damaged(name);
    }
  }
  size_t bytes = 2 * kMaxNameBytes + response.ByteSizeLong();
  const auto is_wanted = [&](const std::string& name) {
    return ContainsIgnoringCase(name, request.name_contains()) && scope.Has(name);
  };
  for (std::string name = last;;) {
    name = parts_.registry.NextName(name, is_wanted);
    if (name.empty()) return response;
    const DefinitionPtr next = parts_.registry.FindEffectiveDefinition(name, parts_.clock.Now());
    if (next == nullptr) continue;
    bytes += next->experiment().ByteSizeLong() + 8;
    if (response.experiments_size() == size ||
        (bytes > kMaxMessageBytes && !response.experiments().empty())) {
      response.set_next_page_token(last);
      return response;
    }
    last = (*response.add_experiments() = next->experiment()).name();
  }
}

absl::StatusOr<v1::Report> Operations::GetReport(const v1::GetReportRequest& request) {
  ASSIGN_OR_RETURN(const Experiment::View view, Observe(request.name()));
  return MakeReport(*view.definition, view.statistics, view.time);
}

absl::StatusOr<Experiment::View> Operations::Observe(absl::string_view name) {
  ASSIGN_OR_RETURN(const ExperimentPtr experiment, Find(name));
  return experiment->Observe(parts_.clock.Now());
}

absl::StatusOr<v1::ListSummariesResponse> Operations::ListSummaries(
    const v1::ListSummariesRequest& request, const Scope& scope) {
  RETURN_IF_ERROR(CheckReady(parts_));
  ASSIGN_OR_RETURN(const int size, PageSize(request.page_size(), kMaxSummaries));
  if (request.skip() < 0) return Invalid("skip", "is negative");
  return summaries_.List(request, size, scope, Summaries::Reader::kPerson);
}

absl::StatusOr<v1::ListSummariesResponse> Operations::MonitorBusiest(int count,
                                                                     const Scope& scope) {
  RETURN_IF_ERROR(CheckReady(parts_));
  v1::ListSummariesRequest request;
  request.set_order(v1::ListSummariesRequest::RECENT_SELECTIONS);
  return summaries_.List(request, count, scope, Summaries::Reader::kMonitor);
}

absl::StatusOr<v1::Timeline> Operations::GetTimeline(const v1::GetTimelineRequest& request) {
  ASSIGN_OR_RETURN(const Experiment::View view, Observe(request.name()));
  ASSIGN_OR_RETURN(TimelineBuilder::Options options, ReadTimelineRequest(request, view));
  TimelineBuilder builder(*view.definition, view.statistics, std::move(options));
  HourReader reader(parts_, request.name(), builder.first_hour(), builder.end_hour());
  const auto deadline = std::chrono::steady_clock::now() + kMaxTimelineWork;
  while (builder.needs_hours() && !reader.done()) {
    if (std::chrono::steady_clock::now() > deadline)
      return absl::ResourceExhaustedError(
          "that much history takes too long to read; ask for a shorter time");
    ASSIGN_OR_RETURN(const HourlySums hours, reader.Next());
    for (const auto& [hour, sums] : hours) builder.AddHour(hour, sums);
  }
  return std::move(builder).Finish();
}

absl::StatusOr<v1::ListTotalsResponse> Operations::ListTotals(const v1::ListTotalsRequest& request,
                                                              const Scope& scope) {
  RETURN_IF_ERROR(CheckReady(parts_));
  return banditd::ListTotals(parts_, request, scope);
}

absl::StatusOr<v1::ListChangesResponse> Operations::ListChanges(
    const v1::ListChangesRequest& request, const Scope& scope) {
  if (!request.experiment().empty() && !scope.Has(request.experiment())) return scope.Refusal();
  ASSIGN_OR_RETURN(const int size, PageSize(request.page_size()));
  v1::ListChangesResponse response;
  RETURN_IF_ERROR(parts_.commit_loop.Transact(
      [&](Transaction& transaction) {
        return ReadChanges(transaction.store(), request, scope, size, response);
      },
      Store::Access::kRead));
  return response;
}

absl::StatusOr<v1::Experiment> Operations::Create(const v1::CreateExperimentRequest& request,
                                                  Caller caller) {
  ASSIGN_OR_RETURN(const DefinitionPtr definition,
                   banditd::Create(request.experiment(), SecureRandom(), parts_.clock.Now()));
  const AuditedAction action{caller, "create", definition->experiment().name(),
                             request.validate_only()};
  RETURN_IF_ERROR(
      TransactAudited(parts_.commit_loop, action, [&](Transaction& transaction) -> Detail {
        if (transaction.registry().Contains(action.experiment)) {
          return absl::AlreadyExistsError(
              absl::StrCat("name: ", Quote(action.experiment), " is in use"));
        }
        if (transaction.registry().size() >= kMaxExperiments) {
          return absl::ResourceExhaustedError(
              "there are 100,000 experiments, the limit; delete some");
        }
        if (action.validate_only) return std::nullopt;
        RETURN_IF_ERROR(transaction.WriteDefinition(*definition));
        return absl::StrCat(definition->arm_count(), " arms",
                            definition->state() == v1::Experiment::PAUSED ? ", paused" : "");
      }));
  return definition->experiment();
}

absl::StatusOr<v1::Experiment> Operations::ApplyEdit(const AuditedAction& action, Edit edit) {
  // Waking and planning are slow, so this thread does them and not the commit thread. Only the
  // transaction can say that there is no such experiment, as another replica may have just made it.
  ExperimentPtr experiment = Find(action.experiment).value_or(nullptr);
  DefinitionPtr next;
  std::string checked_etag;
  bool needs_check = false;
  const auto write = [&](Transaction& transaction) -> Detail {
    const Millis now = transaction.now();
    ASSIGN_OR_RETURN(experiment, transaction.registry().Find(action.experiment));
    ASSIGN_OR_RETURN(const DefinitionPtr current, WriteTransition(transaction, experiment));
    RETURN_IF_ERROR(CheckEtag(*current, action.etag));
    const Progress progress = experiment->progress().At(now);
    ASSIGN_OR_RETURN(next, edit(current, progress));
    const std::string& etag = next->experiment().etag();
    if (etag == current->experiment().etag()) return std::nullopt;
    needs_check = etag != checked_etag && CanBeProven(*next, progress);
    if (needs_check || action.validate_only) return std::nullopt;
    transaction.Collect(experiment);
    if (std::vector<int> removed = RemovedMetrics(*current, *next); !removed.empty())
      transaction.Delta(experiment).removed_metrics = std::move(removed);
    RETURN_IF_ERROR(transaction.WriteDefinition(*next));
    return absl::StrJoin(Differences(current->experiment(), next->experiment()), "; ");
  };
  while (true) {
    RETURN_IF_ERROR(TransactAudited(parts_.commit_loop, action, write));
    if (!std::exchange(needs_check, false)) break;
    RETURN_IF_ERROR(CheckNotProven(*next, *experiment));
    checked_etag = next->experiment().etag();
  }
  // Once the call returns, this server's decisions follow the edit.
  experiment->replanner().ReplanIfOutdated();
  return next->experiment();
}

absl::StatusOr<v1::Experiment> Operations::Update(const v1::UpdateExperimentRequest& request,
                                                  Caller caller) {
  return ApplyEdit({caller, "update", request.experiment().name(), request.validate_only()},
                   [&](const DefinitionPtr& current, const Progress& progress) {
                     return banditd::Update(*current, request.experiment(), request.update_mask(),
                                            progress);
                   });
}

absl::StatusOr<v1::Experiment> Operations::Pause(const v1::PauseExperimentRequest& request,
                                                 Caller caller) {
  const auto pause = [](const DefinitionPtr& current, const Progress& progress) {
    const bool already = current->experiment().state() == v1::Experiment::PAUSED;
    return absl::StatusOr<DefinitionPtr>(already ? current
                                                 : banditd::Pause(*current, progress.now));
  };
  return ApplyEdit({caller, "pause", request.name(), false, request.etag()}, pause);
}

absl::StatusOr<v1::Experiment> Operations::Resume(const v1::ResumeExperimentRequest& request,
                                                  Caller caller) {
  const auto resume = [](const DefinitionPtr& current, const Progress& progress) {
    const bool already = current->experiment().state() == v1::Experiment::RUNNING;
    return already ? current : banditd::Resume(*current, progress);
  };
  return ApplyEdit({caller, "resume", request.name(), false, request.etag()}, resume);
}

absl::StatusOr<v1::Experiment> Operations::Stop(const v1::StopExperimentRequest& request,
                                                Caller caller) {
  const auto stop = [&](const DefinitionPtr& current, const Progress& progress) {
    const bool already =
        current->state() == v1::Experiment::STOPPED &&
        (request.winner().empty() || request.winner() == current->experiment().winner());
    return already ? current : banditd::Stop(*current, request.winner(), progress.now);
  };
  return ApplyEdit({caller, "stop", request.name(), false, request.etag()}, stop);
}

absl::StatusOr<v1::Experiment> Operations::Reset(const v1::ResetExperimentRequest& request,
                                                 Caller caller) {
  ExperimentPtr experiment = Find(request.name()).value_or(nullptr);
  DefinitionPtr next;
  const auto write = [&](Transaction& transaction) -> Detail {
    ASSIGN_OR_RETURN(experiment, transaction.registry().Find(request.name()));
    // Nothing up to the time of a reset is learned from, so that time must be right.
    RETURN_IF_ERROR(transaction.clock().CheckTrusted());
    ASSIGN_OR_RETURN(const DefinitionPtr current, WriteTransition(transaction, experiment));
    RETURN_IF_ERROR(CheckEtag(*current, request.etag()));
    ASSIGN_OR_RETURN(const int arm,
                     request.arm().empty() ? kNoArm : current->FindArm("arm", request.arm()));
    if (current->state() == v1::Experiment::STOPPED && current->experiment().winner().empty()) {
      return absl::FailedPreconditionError(
          "its winner is still to be settled from what it has learned; resume it first, or stop it "
          "with a winner");
    }
    Statistics& delta = transaction.Delta(experiment);
    delta.reset_arms.push_back(arm);
    // The time is read after the counts are collected, so that it follows them all. Another
    // replica's clock may be a few seconds ahead.
    const Millis now = transaction.clock().Now();
    const Millis latest = experiment->statistics().Committed().as_of;
    next = banditd::Reset(*current, arm, std::clamp(latest, now, now + kMaxClockSkew));
    RETURN_IF_ERROR(transaction.WriteDefinition(*next));
    return arm == kNoArm ? "every arm" : "arm " + request.arm();
  };
  RETURN_IF_ERROR(TransactAudited(parts_.commit_loop, {caller, "reset", request.name()}, write));
  experiment->replanner().ReplanIfOutdated();
  return next->experiment();
}

absl::StatusOr<Operations::Empty> Operations::Delete(const v1::DeleteExperimentRequest& request,
                                                     Caller caller) {
  const auto kept_awake = Find(request.name());
  const auto erase = [&](Transaction& transaction) -> Detail {
    const auto experiment = transaction.registry().Find(request.name());
    if (absl::IsDataLoss(experiment.status())) {
      const uint64_t uid = transaction.registry().Damaged().at(request.name());
      if (transaction.registry().LacksTimeZone(uid)) return experiment.status();
      RETURN_IF_ERROR(transaction.Delete(uid));
      return "it was damaged";
    }
    RETURN_IF_ERROR(experiment.status());
    const DefinitionPtr current = (*experiment)->EffectiveDefinition(transaction.now());
    RETURN_IF_ERROR(CheckEtag(*current, request.etag()));
    RETURN_IF_ERROR(transaction.Delete(current->uid()));
    return "";
  };
  RETURN_IF_ERROR(TransactAudited(parts_.commit_loop, {caller, "delete", request.name()}, erase));
  return Empty();
}

absl::StatusOr<Operations::Empty> Operations::RotateKeys(const v1::RotateKeysRequest& /*request*/,
                                                         Caller caller) {
  RETURN_IF_ERROR(TransactAudited(parts_.commit_loop, {caller, "rotate-keys"},
                                  [](Transaction& transaction) -> Detail {
                                    RETURN_IF_ERROR(banditd::RotateKeys(transaction));
                                    return "";
                                  }));
  return Empty();
}

}  // namespace banditd
