#include "client/eval/evaluate.h"

#include "absl/strings/str_format.h"
#include "client/ctl/command.h"
#include "client/ctl/session.h"
#include "client/ctl/table.h"
#include "client/ctl/views.h"
#include "client/eval/csv_rows.h"
#include "client/eval/log_files.h"
#include "client/eval/log_rows.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"

namespace banditd {
namespace {

struct EvaluateFlags {
  LogOptions logs;
  CsvColumns columns;
  std::vector<std::string> policies;
  EvaluateOptions options;
};

absl::StatusOr<std::unique_ptr<RowSource>> Open(const EvaluateFlags& flags) {
  const std::string& first = flags.logs.paths.front();
  if (LogFiles::IsLog(first)) {
    if (flags.columns.features.empty()) return OpenLogRows(flags.logs);
    return absl::InvalidArgumentError(
        "--features is for CSV files; a log's contexts are always used");
  }
  if (flags.logs.paths.size() > 1 || !flags.logs.experiment.empty()) {
    return absl::InvalidArgumentError("a CSV file is evaluated alone, and without --experiment");
  }
  return OpenCsvRows(first, flags.columns);
}

std::string Show(const eval::Evaluation::Estimate& estimate) {
  return absl::StrFormat("%s ± %.2g", ShowMean(estimate.value()),
                         estimate.high() - estimate.value());
}

std::string Show(const eval::Evaluation& evaluation) {
  Table table{{"POLICY", "IPS", "SNIPS", "DOUBLY ROBUST", "MEAN WEIGHT", "EFFECTIVE SIZE"}};
  Table warnings;
  for (const std::string& warning : evaluation.warnings())
    warnings.push_back({"Warning: " + warning});
  for (const eval::Evaluation::Policy& policy : evaluation.policies()) {
    table.push_back({policy.policy(), policy.has_ips() ? Show(policy.ips()) : "-",
                     policy.has_snips() ? Show(policy.snips()) : "-",
                     policy.has_doubly_robust() ? Show(policy.doubly_robust()) : "-",
                     absl::StrFormat("%.3f", policy.mean_weight()),
                     FormatCount(std::llround(policy.effective_sample_size()))});
    for (const std::string& warning : policy.warnings())
      warnings.push_back({absl::StrCat("Warning for ", policy.policy(), ": ", warning)});
  }
  return absl::StrCat("The ", FormatCount(evaluation.rows()),
                      evaluation.not_shown() > 0 ? " decisions that were shown earned "
                                                 : " logged decisions earned ",
                      ShowMean(evaluation.logged_mean_reward()),
                      " each. Other policies would have earned, with 95% intervals:\n\n",
                      Render(table, "lrrrrr"), warnings.empty() ? "" : "\n", Render(warnings, "l"));
}

}  // namespace

void AddEvaluate(Command root) {
  const auto flags = std::make_shared<EvaluateFlags>();
  root.Add("evaluate", "Estimate from a log what other policies would have earned",
           "  banditctl evaluate logs/ --experiment headlines\n"
           "  banditctl evaluate bids.csv --arm item --reward click --probability propensity "
           "--policy uniform")
      .Repeatable("PATH", "", flags->logs.paths,
                  "Folders or files of decision logs, or one CSV file")
      .Repeatable("--policy", "POLICY", flags->policies,
                  "uniform, learned or arm=NAME; give it once for each")
      .Option("--experiment", "NAME", flags->logs.experiment, "Which one, if the logs hold several")
      .Flag("--include-unshown", flags->options.include_unshown,
            "Count decisions that were never shown, with no reward")
      .Option("--arm", "COLUMN", flags->columns.arm, "The CSV file's column of arms (arm)")
      .Option("--reward", "COLUMN", flags->columns.reward, "Its column of rewards (reward)")
      .Option("--probability", "COLUMN", flags->columns.probability,
              "Its column of probabilities (probability)")
      .Option("--features", "A,B", flags->columns.features,
              "Its columns for the model to learn from")
      .Run([flags](Session& session) -> absl::Status {
        ASSIGN_OR_RETURN(const auto rows, Open(*flags));
        ASSIGN_OR_RETURN(const eval::Evaluation evaluation,
                         Evaluate(*rows, flags->policies, flags->options));
        return session.Print(evaluation, Show(evaluation));
      });
}

}  // namespace banditd
