#include "client/ctl/command.h"
#include "client/ctl/session.h"
#include "client/ctl/table.h"
#include "client/ctl/views.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"

namespace banditd {
namespace {

struct ChangesFlags {
  std::string name;
  std::optional<int64_t> last;
};

absl::Status ListChanges(const ChangesFlags& flags, Session& session) {
  const int64_t wanted = flags.last.value_or(50);
  RETURN_IF_ERROR(CheckRange("--last", static_cast<double>(wanted), 1, 1e6));
  v1::ListChangesRequest request;
  request.set_experiment(flags.name);
  v1::ListChangesResponse all;
  do {
    request.set_page_size(static_cast<int>(wanted) - all.changes_size());
    ASSIGN_OR_RETURN(const auto page, session.Call<v1::ListChangesResponse>(request));
    all.mutable_changes()->MergeFrom(page.changes());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty() && all.changes_size() < wanted);

  Table table{{"TIME", "WHO", "ACTION", "EXPERIMENT", "DETAIL"}};
  for (const v1::Change& change : all.changes()) {
    table.push_back({change.has_time() ? ShowTime(change.time()) : "-", change.caller(),
                     change.action(), change.experiment(), change.detail()});
  }
  return session.Print(all, Render(table, "lllll"));
}

}  // namespace

void AddChanges(Command root) {
  const auto flags = std::make_shared<ChangesFlags>();
  root.Add("changes", "Show who changed what and when, newest first",
           "  banditctl changes headlines --last 10")
      .Optional("NAME", flags->name, "The experiment; left out, all")
      .Option("--last", "N", flags->last, "How many (50)")
      .Run([flags](Session& session) { return ListChanges(*flags, session); });
}

}  // namespace banditd
