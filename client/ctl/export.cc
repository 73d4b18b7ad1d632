#include <fstream>
#include <iostream>
#include <system_error>

#include "client/ctl/command.h"
#include "client/ctl/session.h"
#include "client/eval/evaluation.pb.h"
#include "client/eval/exporters.h"
#include "client/eval/log_files.h"
#include "client/eval/log_rows.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"

namespace banditd {
namespace {

struct ExportFlags {
  LogOptions logs;
  std::string format = "csv";
  std::string output;
};

absl::Status Export(const ExportFlags& flags, Session& session) {
  if (flags.format != "csv" && flags.format != "dsjson")
    return Invalid("--format", Quote(flags.format), " is not csv or dsjson");
  if (session.json() && flags.output.empty())
    return Invalid("--json", "needs --output, since the rows are not JSON");
  if (LogFiles::HasLogName(flags.output))
    return Invalid("--output",
                   "a file of that name would be taken for a log; end it in .csv or .dsjson");
  ASSIGN_OR_RETURN(const auto rows, OpenLogRows(flags.logs));
  std::ofstream file;
  if (!flags.output.empty()) file.open(flags.output, std::ios::binary);
  if (file.fail()) return Invalid(flags.output, std::generic_category().message(errno));
  std::ostream& out = flags.output.empty() ? std::cout : file;
  ASSIGN_OR_RETURN(const int64_t count,
                   (flags.format == "csv" ? ExportCsv : ExportDsjson)(*rows, out));
  if (!out.flush())
    return Invalid(flags.output.empty() ? "standard output" : flags.output, "cannot be written");

  eval::Export summary;
  summary.set_rows(count);
  for (const std::string& warning : rows->schema().warnings) {
    summary.add_warnings(warning);
    std::cerr << "Warning: " << warning << "\n";
  }
  return session.Print(
      summary, flags.output.empty()
                   ? ""
                   : absl::StrCat(FormatCount(count), " rows are in ", flags.output, ".\n"));
}

}  // namespace

void AddExport(Command root) {
  const auto flags = std::make_shared<ExportFlags>();
  root.Add("export", "Join decision logs to their rewards, as CSV or Vowpal Wabbit's dsjson",
           "  banditctl export logs/replica-1 logs/replica-2 --output decisions.csv\n"
           "  banditctl export logs/ --experiment headlines --format dsjson > headlines.dsjson")
      .Repeatable("PATH", "", flags->logs.paths, "Folders or files of decision logs")
      .Option("--experiment", "NAME", flags->logs.experiment, "Which one, if the logs hold several")
      .Option("--format", "csv|dsjson", flags->format, "How to write the rows (csv)")
      .Option("-o,--output", "FILE", flags->output, "Where to; left out, standard output")
      .Run([flags](Session& session) { return Export(*flags, session); });
}

}  // namespace banditd
