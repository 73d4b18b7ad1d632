// The commands reward and impression.
#include "absl/strings/str_cat.h"
#include "bandit/v1/allocator.pb.h"
#include "client/ctl/command.h"
#include "client/ctl/session.h"
#include "client/files/scalars.h"
#include "server/base/status_macros.h"

namespace banditd {
namespace {

struct RecordFlags {
  std::string id;
  std::string value;
  std::string metric;
  std::string event_id;
};

template <typename Response>
absl::Status Record(Session& session, const google::protobuf::Message& request) {
  ASSIGN_OR_RETURN(const auto response, session.Call<Response>(request));
  return session.Print(response, absl::StrCat(v1::Outcome_Name(response.outcome()), "\n"));
}

}  // namespace

void AddRecord(Command root) {
  const auto flags = std::make_shared<RecordFlags>();
  root.Add("reward", "Record a decision's reward",
           "  banditctl reward DECISION_ID\n"
           "  banditctl reward DECISION_ID 4.50\n"
           "  banditctl reward DECISION_ID -19.99 --metric purchase --event-id refund-1042")
      .Option("DECISION_ID", "", flags->id, "As `choose` printed it")
      .Optional("VALUE", flags->value, "Left out, a click")
      .Option("--metric", "NAME", flags->metric, "Count it in this metric, and not in the reward")
      .Option("--event-id", "TEXT", flags->event_id,
              "Tell this sale or refund from the decision's others")
      .Run([flags](Session& session) -> absl::Status {
        v1::RecordRewardRequest request;
        request.set_decision_id(flags->id);
        request.set_metric(flags->metric);
        request.set_event_id(flags->event_id);
        if (!flags->value.empty()) {
          ASSIGN_OR_RETURN(const double value, ParseNumber(flags->value));
          request.set_reward(value);
        }
        return Record<v1::RecordRewardResponse>(session, request);
      });
  root.Add("impression", "Record that a decision was shown", "  banditctl impression DECISION_ID")
      .Option("DECISION_ID", "", flags->id, "As `choose` printed it")
      .Run([flags](Session& session) {
        v1::RecordImpressionRequest request;
        request.set_decision_id(flags->id);
        return Record<v1::RecordImpressionResponse>(session, request);
      });
}

}  // namespace banditd
