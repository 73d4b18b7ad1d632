#pragma once

#include "absl/status/statusor.h"
#include "bandit/v1/experiments.pb.h"
#include "server/engine/api/engine_parts.h"
#include "server/engine/api/summaries.h"
#include "server/engine/commit/audit.h"

namespace banditd {

// The operator's calls, for any transport. Experiments and reports come from memory, even while the
// store is down. A change returns once it is committed. Thread-safe.
class Operations {
 public:
  using Empty = google::protobuf::Empty;

  explicit Operations(const EngineParts& parts) : parts_(parts) {}

  absl::StatusOr<v1::Experiment> Get(const v1::GetExperimentRequest& request);
  absl::StatusOr<v1::Report> GetReport(const v1::GetReportRequest& request);
  absl::StatusOr<v1::Timeline> GetTimeline(const v1::GetTimelineRequest& request);

  // These show only what is in `scope`. For the other calls, checking that is the transport's work.
  absl::StatusOr<v1::ListExperimentsResponse> List(const v1::ListExperimentsRequest& request,
                                                   const Scope& scope = {});
  absl::StatusOr<v1::ListSummariesResponse> ListSummaries(const v1::ListSummariesRequest& request,
                                                          const Scope& scope = {});
  // The summaries of the experiments with the most recent traffic, made at a monitor's pace.
  absl::StatusOr<v1::ListSummariesResponse> MonitorBusiest(int count, const Scope& scope);
  absl::StatusOr<v1::ListTotalsResponse> ListTotals(const v1::ListTotalsRequest& request,
                                                    const Scope& scope = {});
  absl::StatusOr<v1::ListChangesResponse> ListChanges(const v1::ListChangesRequest& request,
                                                      const Scope& scope = {});

  // The whole of an experiment as it is now.
  absl::StatusOr<Experiment::View> Observe(absl::string_view name);

  // `caller` is who the change is recorded against.
  using Caller = const std::string&;
  absl::StatusOr<v1::Experiment> Create(const v1::CreateExperimentRequest& request, Caller caller);
  absl::StatusOr<v1::Experiment> Update(const v1::UpdateExperimentRequest& request, Caller caller);
  absl::StatusOr<v1::Experiment> Pause(const v1::PauseExperimentRequest& request, Caller caller);
  absl::StatusOr<v1::Experiment> Resume(const v1::ResumeExperimentRequest& request, Caller caller);
  absl::StatusOr<v1::Experiment> Stop(const v1::StopExperimentRequest& request, Caller caller);
  absl::StatusOr<v1::Experiment> Reset(const v1::ResetExperimentRequest& request, Caller caller);
  absl::StatusOr<Empty> Delete(const v1::DeleteExperimentRequest& request, Caller caller);
  absl::StatusOr<Empty> RotateKeys(const v1::RotateKeysRequest& request, Caller caller);

 private:
  using Edit =
      absl::FunctionRef<absl::StatusOr<DefinitionPtr>(const DefinitionPtr&, const Progress&)>;

  absl::StatusOr<ExperimentPtr> Find(absl::string_view name);
  absl::StatusOr<v1::Experiment> ApplyEdit(const AuditedAction& action, Edit edit);

  const EngineParts parts_;
  Summaries summaries_{parts_.registry, parts_.clock};
};

}  // namespace banditd
