#include "client/ctl/command.h"
#include "client/ctl/session.h"
#include "client/ctl/table.h"
#include "client/ctl/views.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/engine/definition/describe.h"
#include "server/engine/definition/validation.h"

namespace banditd {
namespace {

absl::Status List(Session& session) {
  v1::ListExperimentsRequest request;
  request.set_page_size(1000);
  v1::ListExperimentsResponse all;
  Table table{{"NAME", "STATE", "ARMS", "CREATED", "POLICY"}};
  do {
    ASSIGN_OR_RETURN(auto page, session.Call<v1::ListExperimentsResponse>(request));
    request.set_page_token(page.next_page_token());
    for (const std::string& name : page.damaged()) {
      table.push_back({name, "DAMAGED", "", "", "Restore a backup, or delete it"});
      all.add_damaged(name);
    }
    for (v1::Experiment& experiment : *page.mutable_experiments()) {
      table.push_back({experiment.name(),
                       std::string(v1::Experiment::State_Name(experiment.state())),
                       FormatCount(CountActiveArms(experiment)), ShowTime(experiment.create_time()),
                       DescribePolicy(experiment.policy())});
      if (session.json()) *all.add_experiments() = std::move(experiment);
    }
  } while (!request.page_token().empty());
  return session.Print(all, table.size() > 1
                                ? Render(table, "llrll")
                                : "No experiments yet. Try: banditctl create NAME --arms A,B\n");
}

}  // namespace

void AddList(Command root) {
  root.Add("list", "List the experiments", "  banditctl list").Run(List);
}

}  // namespace banditd
