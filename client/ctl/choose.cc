#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "bandit/v1/allocator.pb.h"
#include "client/ctl/command.h"
#include "client/ctl/experiment_flags.h"
#include "client/ctl/session.h"
#include "client/ctl/table.h"
#include "client/files/scalars.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/engine/definition/limits.h"

namespace banditd {
namespace {

struct ChooseFlags {
  std::string name;
  std::vector<std::string> eligible;
  std::vector<std::string> bids;
  std::vector<std::string> context;
  std::string baseline;
  std::optional<int64_t> slots;
  std::string visitor;
  std::string preview;
};

// Only the experiment knows whether "18" is a number or a category. If the caller may not read the
// experiment, or it has no such feature, a value that parses as a number is sent as one.
absl::Status AddContext(const ChooseFlags& flags, Session& session, v1::ChooseArmRequest& request) {
  if (flags.context.empty()) return absl::OkStatus();
  const auto experiment =
      session.CallOn<v1::GetExperimentRequest>(flags.name).value_or(v1::Experiment());
  for (const std::string& text : flags.context) {
    const size_t equals = text.find('=');
    if (equals == std::string::npos) return Invalid("--context", Quote(text), " is not NAME=VALUE");
    const std::string name = text.substr(0, equals);
    const auto feature = std::ranges::find(experiment.features(), name, &v1::Feature::name);
    const absl::StatusOr<double> number = ParseNumber(text.substr(equals + 1));
    google::protobuf::Value& value = (*request.mutable_context())[name];
    if (number.ok() && (feature == experiment.features().end() || feature->categories().empty())) {
      value.set_number_value(*number);
    } else {
      value.set_string_value(text.substr(equals + 1));
    }
  }
  return absl::OkStatus();
}

std::string Show(const v1::ChooseArmResponse& response, const std::string& slot) {
  Table table{{"slot", slot},
              {"arm", response.arm()},
              {"payload", response.payload()},
              {"probability", response.arm().empty() ? "" : absl::StrCat(response.probability())},
              {"reason", std::string(v1::ChooseArmResponse::Reason_Name(response.reason()))},
              {"decision_id", response.decision_id()}};
  std::erase_if(table, [](const auto& row) { return row[1].empty(); });
  return Render(table, "ll");
}

absl::Status Choose(const ChooseFlags& flags, Session& session) {
  v1::ChooseArmRequest request;
  request.set_experiment(flags.name);
  request.set_baseline(flags.baseline);
  request.set_visitor(flags.visitor);
  request.set_preview(flags.preview);
  if (flags.slots) {
    RETURN_IF_ERROR(CheckRange("--slots", static_cast<double>(*flags.slots), 1, kMaxSlots));
    request.set_slots(static_cast<int>(*flags.slots));
  }
  for (const std::string& arm : flags.eligible) {
    request.mutable_eligible()->add_arms(std::string(absl::StripAsciiWhitespace(arm)));
  }
  for (const std::string& text : flags.bids) {
    ASSIGN_OR_RETURN(const auto bid, ParseNamedNumber("--bids", text));
    (*request.mutable_bids())[bid.first] = bid.second;
  }
  RETURN_IF_ERROR(AddContext(flags, session, request));
  ASSIGN_OR_RETURN(const auto response, session.Call<v1::ChooseArmResponse>(request));
  std::string text = response.slots().empty() ? Show(response, "") : "";
  for (int i = 0; i < response.slots_size(); ++i)
    absl::StrAppend(&text, i > 0 ? "\n" : "", Show(response.slots(i), absl::StrCat(i + 1)));
  if (!response.visitor().empty()) absl::StrAppend(&text, "\nvisitor  ", response.visitor(), "\n");
  return session.Print(response, text);
}

}  // namespace

void AddChoose(Command root) {
  const auto flags = std::make_shared<ChooseFlags>();
  root.Add("choose", "Make one real decision, as an ad selector would",
           "  banditctl choose headlines\n"
           "  banditctl choose headlines --eligible A,C --bids A=1.20,C=0.80")
      .Option("NAME", "", flags->name, "The experiment")
      .Option("--eligible", "A,B", flags->eligible, "The arms that can be served; left out, all")
      .Option("--bids", "A=1.2,B=0.8", flags->bids, "Compare arms by mean times bid")
      .Option("--context", "device=phone,age=30", flags->context, "The request's features")
      .Option("--baseline", "ARM", flags->baseline, "The arm to serve if the request is held out")
      .Option("--slots", "N", flags->slots, "Ask for up to this many different arms")
      .Option("--visitor", "TEXT", flags->visitor, "As an earlier `choose` printed it")
      .Option("--preview", "ARM", flags->preview, "Show this arm, and count nothing")
      .Run([flags](Session& session) { return Choose(*flags, session); });
}

}  // namespace banditd
