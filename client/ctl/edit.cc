#include "client/ctl/edit.h"

#include "client/ctl/views.h"
#include "server/base/status_macros.h"

namespace banditd {
namespace {

// This is a judgement: enough to get past a few concurrent changes, without looping forever against
// a script that keeps making them.
constexpr int kMaxTries = 8;

}  // namespace

absl::StatusOr<Revision> EditExperiment(Session& session, const std::string& name, bool dry_run,
                                        absl::FunctionRef<absl::Status(v1::Experiment&)> edit) {
  for (int tries = 1;; ++tries) {
    ASSIGN_OR_RETURN(const v1::Experiment before, session.CallOn<v1::GetExperimentRequest>(name));
    v1::UpdateExperimentRequest request;
    request.mutable_update_mask()->add_paths("*");
    request.set_validate_only(dry_run);
    RETURN_IF_ERROR(edit(*request.mutable_experiment() = before));
    request.mutable_experiment()->set_etag(before.etag());
    const auto after = session.Call<v1::Experiment>(request);
    if (after.ok()) return Revision{before, *after, dry_run};
    if (!absl::IsAborted(after.status()) || tries == kMaxTries) return after.status();
  }
}

absl::StatusOr<Revision> CreateExperiment(Session& session, const v1::Experiment& experiment,
                                          bool dry_run) {
  v1::CreateExperimentRequest request;
  *request.mutable_experiment() = experiment;
  request.set_validate_only(dry_run);
  ASSIGN_OR_RETURN(const auto created, session.Call<v1::Experiment>(request));
  return Revision{std::nullopt, created, dry_run};
}

absl::Status PrintRevision(Session& session, const absl::StatusOr<Revision>& revision) {
  RETURN_IF_ERROR(revision.status());
  const auto& [before, after, dry_run] = *revision;
  return session.Print(after, (before ? ShowDifferences(*before, after) : ShowExperiment(after)) +
                                  (dry_run ? kDryRunNotice : ""));
}

}  // namespace banditd
