#include <algorithm>
#include <fstream>
#include <iostream>
#include <map>

#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "client/ctl/command.h"
#include "client/ctl/experiment_flags.h"
#include "client/ctl/report_view.h"
#include "client/ctl/scenario_flags.h"
#include "client/ctl/session.h"
#include "client/ctl/table.h"
#include "client/ctl/views.h"
#include "client/files/message_file.h"
#include "client/files/scalars.h"
#include "client/sim/study_page.h"
#include "client/sim/world.h"
#include "server/base/cores.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/engine/definition/describe.h"
#include "server/engine/definition/validation.h"

namespace banditd {
namespace {

struct SimulateFlags {
  ScenarioFlags scenario;
  std::vector<std::string> policies;
  std::string stopping;
  std::optional<double> holdout;
  std::string sweep;
  std::string html;
  bool report = false;
  std::optional<int64_t> runs;
  std::optional<int64_t> threads;

  std::string swept() const { return sweep.substr(0, sweep.find('=')); }
};

// Parses a list such as "0,0.1,1", or a range "FROM:TO:STEP".
absl::StatusOr<std::vector<double>> ParseValues(absl::string_view text) {
  const bool is_range = text.find(':') != absl::string_view::npos;
  std::vector<double> numbers;
  for (const absl::string_view part : absl::StrSplit(text, is_range ? ':' : ',')) {
    const absl::StatusOr<double> number = ParseNumber(part);
    if (!number.ok()) return Invalid("--sweep", number.status().message());
    numbers.push_back(*number);
  }
  if (!is_range) return numbers;
  const double steps = numbers.size() == 3 ? (numbers[1] - numbers[0]) / numbers[2] : -1;
  if (!(steps >= 0 && steps <= 1000))
    return Invalid("--sweep", "a range is FROM:TO:STEP, with at most 1,000 steps");
  std::vector<double> values;
  for (int i = 0; i <= steps + 1e-9; ++i) values.push_back(numbers[0] + i * numbers[2]);
  return values;
}

// The epsilon_below rule depends on the scenario's epsilon schedule, so it is removed when the
// policy is replaced.
void ReplacePolicy(const v1::Policy& policy, const SimulateFlags& flags, sim::Scenario& spec) {
  v1::Experiment& experiment = *spec.mutable_experiment();
  *experiment.mutable_policy() = policy;
  if (experiment.stopping().has_epsilon_below() && flags.stopping.empty())
    experiment.clear_stopping();
}

absl::Status SetParameter(const SimulateFlags& flags, const std::string& value,
                          sim::Scenario& spec) {
  const std::string name = flags.swept();
  if (name == "epsilon" || name == "min_share") {
    ASSIGN_OR_RETURN(
        const v1::Policy policy,
        ParsePolicy(name == "epsilon" ? "epsilon=" + value : "{thompson: " + value + "}"));
    ReplacePolicy(policy, flags, spec);
    return absl::OkStatus();
  }
  const std::vector<std::string> keys = absl::StrSplit(name, '.');
  std::string yaml;
  for (const std::string& key : keys) absl::StrAppend(&yaml, "{", key, ": ");
  const absl::Status status = ParseMessage(yaml + value + std::string(keys.size(), '}'), spec);
  return status.ok() ? status : Invalid("--sweep", status.message());
}

absl::StatusOr<std::vector<Variant>> MakeVariants(const SimulateFlags& flags) {
  ASSIGN_OR_RETURN(sim::Scenario base, flags.scenario.Read());
  const ExperimentFlags settings{.stopping = flags.stopping, .holdout = flags.holdout};
  RETURN_IF_ERROR(settings.ApplyTo(*base.mutable_experiment()));
  std::vector<Variant> variants;
  const auto add = [&](const sim::Scenario& spec, std::string label,
                       std::optional<double> value) -> absl::Status {
    ASSIGN_OR_RETURN(Scenario scenario, flags.scenario.Resolve(spec));
    v1::Experiment experiment = World(scenario, 0, 0).experiment();
    RETURN_IF_ERROR(ValidateAndFillDefaults(experiment));
    variants.push_back({label.empty() ? DescribePolicy(experiment.policy()) : std::move(label),
                        std::move(scenario), value});
    return absl::OkStatus();
  };
  for (const std::string& text : flags.policies) {
    sim::Scenario spec = base;
    ASSIGN_OR_RETURN(const v1::Policy policy, ParsePolicy(text));
    ReplacePolicy(policy, flags, spec);
    RETURN_IF_ERROR(add(spec, text, std::nullopt));
  }
  if (!flags.sweep.empty()) {
    const size_t equals = flags.sweep.find('=');
    if (equals == std::string::npos && flags.sweep != "epsilon")
      return Invalid("--sweep", "give values too, like ", flags.sweep, "=0,0.01,0.05");
    ASSIGN_OR_RETURN(
        const std::vector<double> values,
        ParseValues(equals == std::string::npos ? "0,0.01,0.02,0.05,0.1,0.15,0.2,0.3,0.5,0.75,1"
                                                : flags.sweep.substr(equals + 1)));
    for (const double value : values) {
      sim::Scenario spec = base;
      const std::string text = absl::StrFormat("%.12g", value);
      RETURN_IF_ERROR(SetParameter(flags, text, spec));
      RETURN_IF_ERROR(add(spec, flags.swept() + "=" + text, value));
    }
  }
  if (variants.empty()) RETURN_IF_ERROR(add(base, "", std::nullopt));
  return variants;
}

// The columns depend on what the variants' experiments have.
Table MakeTable(const sim::Simulation& simulation, const std::vector<Variant>& variants) {
  const auto any = [&](bool (v1::Experiment::*has)() const) {
    return std::ranges::any_of(variants, [&](const Variant& variant) {
      return (variant.scenario.spec.experiment().*has)();
    });
  };
  const bool has_budgets = !variants.front().scenario.spec.experiment().budgets().empty();
  Table table(1);
  for (const sim::Simulation::Summary& summary : simulation.summaries()) {
    table.front().clear();
    table.emplace_back();
    const auto add = [&](const std::string& heading, const std::string& cell) {
      table.front().push_back(heading);
      table.back().push_back(cell);
    };
    add("POLICY", summary.policy());
    add("MEAN REWARD", ShowMean(summary.mean_reward()));
    add("±", absl::StrFormat("%.2g", summary.mean_reward_error()));
    if (has_budgets) add("EARNED", ShowMean(summary.earned()));
    add("OF BEST", ShowPercent(summary.share_of_best()));
    add("REGRET", absl::StrFormat("%.1f", summary.regret()));
    add("±", absl::StrFormat("%.1f", summary.regret_error()));
    add("P95", absl::StrFormat("%.1f", summary.regret_p95()));
    if (any(&v1::Experiment::has_stopping)) {
      add("STOPPED", ShowPercent(summary.stopped()));
      add("MEDIAN STOP",
          summary.has_median_stopped_at() ? FormatCount(summary.median_stopped_at()) : "-");
      add("NAMED BEST", summary.has_named_best() ? ShowPercent(summary.named_best()) : "-");
    }
    if (any(&v1::Experiment::has_holdout)) {
      add("LIFT", summary.has_lift() ? ShowPercent(summary.lift()) : "-");
      add("LIFT SHOWN", ShowPercent(summary.lift_shown()));
    }
    for (const auto& [name, mean] :
         std::map<std::string, double>(summary.metrics().begin(), summary.metrics().end()))
      add(name, ShowMean(mean));
  }
  return table;
}

std::string Show(const Table& table, int64_t runs) {
  return absl::StrCat(
      Render(table, "l" + std::string(table.front().size() - 1, 'r')), "\nMeans of ",
      FormatCount(runs), runs == 1 ? " run" : " runs",
      ", ± their standard errors. Regret is the reward lost against the best arm.\n");
}

absl::Status Simulate(const SimulateFlags& flags, Session& session) {
  const int64_t runs = flags.runs.value_or(100);
  const int64_t threads = flags.threads.value_or(CoreCount());
  RETURN_IF_ERROR(CheckRange("--runs", static_cast<double>(runs), 1, 1e6));
  RETURN_IF_ERROR(CheckRange("--threads", static_cast<double>(threads), 1, 1024));
  ASSIGN_OR_RETURN(const std::vector<Variant> variants, MakeVariants(flags));
  std::ofstream page;
  if (!flags.html.empty()) page.open(flags.html);
  if (page.fail()) return Invalid(flags.html, std::generic_category().message(errno));
  ASSIGN_OR_RETURN(const Study study,
                   Study::Simulate(variants, static_cast<int>(runs), flags.scenario.seed(),
                                   static_cast<int>(threads)));
  std::string text = Show(MakeTable(study.simulation, variants), runs);
  if (flags.report && !session.json()) {
    ASSIGN_OR_RETURN(
        const SimulatedRun run,
        Simulate(variants.front().scenario, flags.scenario.seed(), 0, {.with_report = true}));
    if (run.ending) absl::StrAppend(&text, "\n", ShowReport(run.ending->report));
  }
  RETURN_IF_ERROR(session.Print(study.simulation, text));
  if (flags.html.empty()) return absl::OkStatus();

  const std::string name = std::filesystem::path(flags.scenario.file).stem().string();
  page << StudyPage(name.empty() ? "Simulation" : "Simulation: " + name, flags.swept(), variants,
                    study);
  if (!page.flush()) return Invalid(flags.html, std::generic_category().message(errno));
  std::cerr << "The curves are in " << flags.html << "\n";
  return absl::OkStatus();
}

}  // namespace

void AddSimulate(Command root) {
  const auto flags = std::make_shared<SimulateFlags>();
  Command command = root.Add(
      "simulate", "Compare policies on a scenario, with no server",
      "  banditctl simulate --arms A=0.005,B=0.007 --policy thompson --policy epsilon=0.1\n"
      "  banditctl simulate --scenario jalebi.yaml --sweep epsilon --html jalebi.html");
  flags->scenario.AddTo(command);
  command.Option("--runs", "N", flags->runs, "Runs of each policy (100)")
      .Repeatable("--policy", "POLICY", flags->policies,
                  "thompson, equal, epsilon=0.1 or YAML; give it once for each")
      .Option("--stopping", "RULE", flags->stopping,
              "never, evidence, or YAML as in an experiment file")
      .Option("--holdout", "SHARE", flags->holdout, "The share of requests that is held out")
      .Option("--sweep", "NAME[=VALUES]", flags->sweep,
              "Try epsilon, min_share or a dotted key of the scenario at 0,0.1,1 or FROM:TO:STEP "
              "(for epsilon, 0 to 1)")
      .Flag("--report", flags->report, "Also print the report that ends the first run")
      .Option("--html", "FILE", flags->html, "Write a page of curves")
      .Option("--threads", "N", flags->threads, "How many to use (one for each core)")
      .Run([flags](Session& session) { return Simulate(*flags, session); });
}

}  // namespace banditd
