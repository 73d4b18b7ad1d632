#include "client/ctl/edit.h"

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/ctl/views.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"

namespace banditd {
namespace {

// This is a judgement: enough to get past a few concurrent changes, without looping forever against
// a script that keeps making them.
constexpr int kMaxTries = 8;

// The server gives an arm's position in the request, which need not be that in the user's file.
absl::Status WithArmName(const absl::Status& status, const v1::Experiment& sent) {
  absl::string_view text = status.message();
  int index = 0;
  if (!absl::ConsumePrefix(&text, "arms[") ||
      !absl::SimpleAtoi(text.substr(0, text.find(']')), &index) || index < 0 ||
      index >= sent.arms_size() || absl::StrContains(text, Quote(sent.arms(index).name())))
    return status;
  return {status.code(),
          absl::StrCat(status.message(), " (the arm ", Quote(sent.arms(index).name()), ")")};
}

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
    if (!absl::IsAborted(after.status()) || tries == kMaxTries)
      return WithArmName(after.status(), request.experiment());
  }
}

absl::StatusOr<Revision> CreateExperiment(Session& session, const v1::Experiment& experiment,
                                          bool dry_run) {
  v1::CreateExperimentRequest request;
  *request.mutable_experiment() = experiment;
  request.set_validate_only(dry_run);
  const auto created = session.Call<v1::Experiment>(request);
  if (!created.ok()) return WithArmName(created.status(), experiment);
  return Revision{std::nullopt, *created, dry_run};
}

absl::Status PrintRevision(Session& session, const absl::StatusOr<Revision>& revision) {
  RETURN_IF_ERROR(revision.status());
  const auto& [before, after, dry_run] = *revision;
  return session.Print(after, (before ? ShowDifferences(*before, after) : ShowExperiment(after)) +
                                  (dry_run ? kDryRunNotice : ""));
}

std::string StaysInactiveNotice(const v1::Arm& arm) {
  return absl::StrCat("The arm ", Quote(arm.name()), " stays ", v1::Arm::State_Name(arm.state()),
                      "; `banditctl arm resume` serves it again.\n");
}

}  // namespace banditd
