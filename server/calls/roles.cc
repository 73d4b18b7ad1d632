#include "server/calls/roles.h"

#include <string>

#include "absl/container/flat_hash_map.h"

namespace banditd {

std::optional<Role> RoleFor(const google::protobuf::Descriptor* request) {
  const absl::flat_hash_map<std::string, Role> roles{
      {"ChooseArmRequest", Role::kSelector},
      {"BatchChooseArmRequest", Role::kSelector},
      {"RecordRewardRequest", Role::kSelector},
      {"BatchRecordRewardRequest", Role::kSelector},
      {"RecordImpressionRequest", Role::kSelector},
      {"BatchRecordImpressionRequest", Role::kSelector},
      {"RetractRewardRequest", Role::kSelector},
      {"BatchRetractRewardRequest", Role::kSelector},
      {"GetExperimentRequest", Role::kViewer},
      {"ListExperimentsRequest", Role::kViewer},
      {"ListSummariesRequest", Role::kViewer},
      {"GetTimelineRequest", Role::kViewer},
      {"GetCallerRequest", Role::kViewer},
      {"GetReportRequest", Role::kViewer},
      {"ListTotalsRequest", Role::kViewer},
      {"ListChangesRequest", Role::kViewer},
      {"CreateExperimentRequest", Role::kOperator},
      {"UpdateExperimentRequest", Role::kOperator},
      {"DeleteExperimentRequest", Role::kOperator},
      {"PauseExperimentRequest", Role::kOperator},
      {"ResumeExperimentRequest", Role::kOperator},
      {"StopExperimentRequest", Role::kOperator},
      {"ResetExperimentRequest", Role::kOperator},
      {"RotateKeysRequest", Role::kOperator},
  };
  const auto found = roles.find(request->name());
  return found == roles.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace banditd
