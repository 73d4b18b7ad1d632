#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>
#include <map>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "client/ctl/command.h"
#include "client/ctl/session.h"
#include "client/ctl/table.h"
#include "client/ctl/views.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/engine/report/summary.h"

namespace banditd {
namespace {

// A leader's name and a warning are shortened to these, so that a line fits a wide terminal.
constexpr size_t kShownLeaderBytes = 30;
constexpr size_t kShownWarningBytes = 60;

struct ListFlags {
  std::string search;
  std::string state;
  bool warnings = false;
  std::string sort = "name";
  bool reverse = false;
  bool summaries = false;
};

// Asks again while the server is bringing summaries up to date, as each call waits a moment for
// that. It gives up once their number has stopped falling.
absl::Status AwaitSummaries(Session& session, v1::ListSummariesRequest request) {
  using Steady = std::chrono::steady_clock;
  constexpr auto kMaxStall = std::chrono::seconds(5);
  constexpr int kManyPending = 10'000;
  request.set_page_size(1);
  int fewest = INT32_MAX;
  for (auto deadline = Steady::now() + kMaxStall; fewest > 0 && Steady::now() < deadline;) {
    ASSIGN_OR_RETURN(const auto page, session.Call<v1::ListSummariesResponse>(request));
    if (fewest == INT32_MAX && page.pending() > kManyPending)
      std::cerr << "The server is summarising " << FormatCount(page.pending())
                << " experiments...\n";
    if (page.pending() < fewest) deadline = Steady::now() + kMaxStall;
    fewest = std::min(fewest, page.pending());
  }
  if (fewest > 0) std::cerr << FormatCount(fewest) << " of the lines may be out of date.\n";
  return absl::OkStatus();
}

// The pages come in order of name and are sorted here, since traffic would shift them meanwhile.
absl::StatusOr<v1::ListSummariesResponse> FetchSummaries(const ListFlags& flags, Session& session) {
  using Request = v1::ListSummariesRequest;
  Request request;
  request.set_name_contains(flags.search);
  request.set_with_warnings(flags.warnings);
  if (v1::Experiment::State state{};
      v1::Experiment::State_Parse(absl::AsciiStrToUpper(flags.state), &state))
    request.set_state(state);
  RETURN_IF_ERROR(AwaitSummaries(session, request));
  request.set_page_size(INT32_MAX);
  std::map<std::string, v1::Summary> by_name;
  v1::ListSummariesResponse all;
  do {
    ASSIGN_OR_RETURN(all, session.Call<v1::ListSummariesResponse>(request));
    for (v1::Summary& summary : *all.mutable_summaries()) by_name[summary.name()].Swap(&summary);
    request.set_skip(request.skip() + all.summaries_size());
  } while (!all.summaries().empty() && request.skip() < all.total_size());

  all.clear_summaries();
  for (auto& [name, summary] : by_name) *all.add_summaries() = std::move(summary);
  const Request::Order order = flags.sort == "traffic"    ? Request::RECENT_SELECTIONS
                               : flags.sort == "warnings" ? Request::WARNINGS
                               : flags.sort == "created"  ? Request::CREATE_TIME
                                                          : Request::NAME;
  auto& summaries = *all.mutable_summaries();
  std::stable_sort(summaries.pointer_begin(), summaries.pointer_end(),
                   [&](const v1::Summary* a, const v1::Summary* b) {
                     return SortKey(*a, order) > SortKey(*b, order);
                   });
  if (flags.reverse) std::reverse(summaries.pointer_begin(), summaries.pointer_end());
  return all;
}

std::string ShowLeader(const v1::Summary& summary) {
  if (summary.leader().empty()) return "-";
  std::string standing =
      summary.clear() ? "ahead"
                      : absl::StrFormat("%.0f%%", std::floor(100 * summary.probability_best()));
  if (summary.state() == v1::Experiment::STOPPED)
    standing = summary.winner_final() ? "winner" : "winner so far";
  return absl::StrCat(Shorten(summary.leader(), kShownLeaderBytes), " (", standing, ")");
}

std::string AndMore(int count) { return count > 1 ? absl::StrCat(" (+", count - 1, ")") : ""; }

std::string ShowPace(const v1::Summary& summary) {
  if (!summary.has_budget()) return "-";
  const v1::BudgetReport& budget = summary.budget();
  return absl::StrFormat("%s, at %.0f%%%s", InWords(v1::BudgetReport::Status_Name(budget.status())),
                         budget.limit() > 0 ? 100 * budget.used() / budget.limit() : 100,
                         AndMore(summary.budgets()));
}

std::string ShowSummaries(const v1::ListSummariesResponse& all, size_t warning_bytes) {
  if (all.unfiltered_size() == 0)
    return "No experiments yet. Try: banditctl create NAME --arms A,B\n";
  if (all.summaries().empty())
    return absl::StrCat("None of the ", FormatCount(all.unfiltered_size()),
                        " experiments matches.\n");
  Table table{{"NAME", "STATE", "ARMS", "SELECTIONS", "REWARDS", "LEADER", "BUDGET", "WARNING"}};
  for (const v1::Summary& summary : all.summaries()) {
    const bool is_known = summary.state() != v1::Experiment::STATE_UNSPECIFIED;
    const auto count = [&](int64_t value) { return is_known ? FormatCount(value) : "-"; };
    table.push_back({summary.name(),
                     is_known             ? std::string(v1::Experiment::State_Name(summary.state()))
                     : summary.has_time() ? "DAMAGED"
                                          : "-",
                     count(summary.active_arms()), count(summary.recent_selections()),
                     count(summary.recent_rewards()), ShowLeader(summary), ShowPace(summary),
                     Shorten(summary.warning(), warning_bytes) + AndMore(summary.warnings())});
  }
  return absl::StrCat(Render(table, "llrrrlll"), "\n", FormatCount(all.total_size()), " of ",
                      FormatCount(all.unfiltered_size()), " experiments, with ",
                      FormatCount(all.recent_selections()), " selections and ",
                      FormatCount(all.recent_rewards()), " rewards in the last 24 hours.\n");
}

// Prints the definitions of those experiments, in the same order.
absl::Status PrintDefinitions(const ListFlags& flags, const v1::ListSummariesResponse& all,
                              Session& session) {
  v1::ListExperimentsRequest request;
  request.set_page_size(INT32_MAX);
  request.set_name_contains(flags.search);
  absl::flat_hash_map<std::string, v1::Experiment> by_name;
  v1::ListExperimentsResponse listed;
  do {
    ASSIGN_OR_RETURN(auto page, session.Call<v1::ListExperimentsResponse>(request));
    listed.mutable_damaged()->MergeFrom(page.damaged());
    for (v1::Experiment& experiment : *page.mutable_experiments())
      by_name[experiment.name()].Swap(&experiment);
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  for (const v1::Summary& summary : all.summaries()) {
    if (auto found = by_name.extract(summary.name()))
      *listed.add_experiments() = std::move(found.mapped());
  }
  return session.Print(listed, "");
}

}  // namespace

void AddList(Command root) {
  const auto flags = std::make_shared<ListFlags>();
  root.Add("list", "List the experiments, with their recent traffic, leaders, budgets and warnings",
           "  banditctl list\n"
           "  banditctl list --warnings\n"
           "  banditctl list --state running --sort traffic")
      .Option("--search", "TEXT", flags->search, "Only those whose names contain this")
      .Choice("--state", {"running", "paused", "stopped"}, flags->state, "Only those in this state")
      .Flag("--warnings", flags->warnings,
            "Only those that have a warning, which is then shown whole")
      .Choice("--sort", {"name", "traffic", "warnings", "created"}, flags->sort, "The order (name)")
      .Flag("--reverse", flags->reverse, "Reverse it")
      .Flag("--summaries", flags->summaries,
            "With --json, print the table's figures in place of the definitions")
      .Run([flags](Session& session) -> absl::Status {
        ASSIGN_OR_RETURN(const v1::ListSummariesResponse all, FetchSummaries(*flags, session));
        if (session.json() && !flags->summaries) return PrintDefinitions(*flags, all, session);
        return session.Print(all,
                             ShowSummaries(all, flags->warnings ? SIZE_MAX : kShownWarningBytes));
      });
}

}  // namespace banditd
