#include "client/sim/load.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <map>
#include <thread>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/ctl/command.h"
#include "client/ctl/experiment_flags.h"
#include "client/ctl/progress.h"
#include "client/ctl/scenario_flags.h"
#include "client/ctl/session.h"
#include "client/ctl/table.h"
#include "client/ctl/views.h"
#include "client/lib/channel.h"
#include "google/protobuf/util/time_util.h"
#include "server/base/invalid.h"
#include "server/base/secure_random.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/engine/definition/definition.h"
#include "server/engine/definition/describe.h"
#include "server/engine/definition/limits.h"
#include "server/engine/definition/validation.h"

namespace banditd {
namespace {

struct LoadFlags {
  ScenarioFlags scenario;
  ExperimentFlags settings;
  std::string experiment;
  std::optional<google::protobuf::Duration> duration;
  std::optional<double> rate;
  std::optional<int64_t> batch;
  std::optional<int64_t> concurrency;
  std::optional<int64_t> connections;
  bool plain = false;
};

absl::StatusOr<int> IntegerFlag(const char* flag, std::optional<int64_t> given,
                                int64_t default_value, int max) {
  const int64_t value = given.value_or(default_value);
  RETURN_IF_ERROR(CheckRange(flag, static_cast<double>(value), 1, max));
  return static_cast<int>(value);
}

absl::StatusOr<LoadOptions> MakeOptions(const LoadFlags& flags, const sim::Scenario& spec) {
  LoadOptions options{.decisions = spec.decisions(), .rate = flags.rate.value_or(0)};
  if (flags.rate) RETURN_IF_ERROR(CheckRange("--rate", options.rate, 0.01, 1e9));
  if (flags.duration) {
    options.seconds = static_cast<double>(ToMillis(*flags.duration)) / kSecond;
    RETURN_IF_ERROR(CheckRange("--duration", options.seconds, 0.001, 1e8));
    if (!flags.scenario.decisions) options.decisions = INT64_MAX;
  }
  ASSIGN_OR_RETURN(options.batch, IntegerFlag("--batch", flags.batch, 1, kMaxBatchItems));
  // By default about a thousandth of the run at most is in flight at once, so that the delay in
  // feedback barely affects what the experiment learns.
  const int64_t default_value =
      std::clamp<int64_t>(options.decisions / options.batch / 1000, 1, 32);
  ASSIGN_OR_RETURN(options.concurrency,
                   IntegerFlag("--concurrency", flags.concurrency, default_value, 4096));
  if (isatty(STDERR_FILENO) != 0) options.progress = ShowProgress;
  return options;
}

// The users run on the scenario's simulated time and the server on real time, so a minimum duration
// is scaled to the same share of the real run.
absl::Status ScaleMinDuration(const LoadOptions& options, const sim::Scenario& spec,
                              v1::Experiment& experiment) {
  if (!experiment.stopping().has_min_duration()) return absl::OkStatus();
  double seconds = options.seconds;
  if (options.rate > 0) {
    const double by_rate = static_cast<double>(options.decisions) / options.rate;
    seconds = seconds > 0 ? std::min(seconds, by_rate) : by_rate;
  }
  if (seconds == 0)
    return Invalid("stopping.min_duration",
                   "scaling it needs the run's length; give --rate or --duration");
  const double share = static_cast<double>(ToMillis(experiment.stopping().min_duration())) /
                       static_cast<double>(ToMillis(spec.duration()));
  *experiment.mutable_stopping()->mutable_min_duration() =
      google::protobuf::util::TimeUtil::MillisecondsToDuration(
          std::llround(std::min(share * seconds, 1e8) * kSecond));
  return absl::OkStatus();
}

// An existing experiment is used only if --experiment names it.
absl::StatusOr<v1::Experiment> FindOrCreate(const LoadFlags& flags, const LoadOptions& options,
                                            const sim::Scenario& spec, const World& world,
                                            Session& session) {
  std::string name = spec.experiment().name();
  if (!flags.experiment.empty()) {
    name = flags.experiment;
    auto existing = session.CallOn<v1::GetExperimentRequest>(name);
    if (!absl::IsNotFound(existing.status())) return existing;
  }
  if (name.empty()) name = absl::StrFormat("load-%08x", SecureRandom() >> 32);
  v1::CreateExperimentRequest request;
  (*request.mutable_experiment() = world.experiment()).set_name(name);
  RETURN_IF_ERROR(ScaleMinDuration(options, spec, *request.mutable_experiment()));
  auto created = session.Call<v1::Experiment>(request);
  if (created.ok() && !flags.experiment.empty())
    std::cerr << "There was no " << name << ", so it has been created.\n";
  if (!absl::IsAlreadyExists(created.status())) return created;
  return absl::AlreadyExistsError(
      absl::StrCat(name, " exists already, and simulated traffic would mix with its own; to send ",
                   "it there say --experiment ", name, ", or give a new name"));
}

absl::Status CheckCompatible(const LoadFlags& flags, const v1::Experiment& experiment,
                             const World& world) {
  for (const v1::Arm& arm : experiment.arms()) {
    if (arm.state() == v1::Arm::ACTIVE && world.Find(arm.name()) == kNoArm) {
      return Invalid(experiment.name(), "its arm ", Quote(arm.name()),
                     " is not in the scenario; give each arm a rate");
    }
  }
  const v1::Reward::Kind given = world.experiment().reward().kind();
  if (given != experiment.reward().kind()) {
    return Invalid(experiment.name(), "takes ", v1::Reward::Kind_Name(experiment.reward().kind()),
                   " rewards, and the scenario gives ", v1::Reward::Kind_Name(given));
  }
  v1::Experiment wanted = experiment;
  RETURN_IF_ERROR(flags.settings.ApplyTo(wanted));
  RETURN_IF_ERROR(ValidateAndFillDefaults(wanted));
  if (flags.experiment.empty() || Differences(experiment, wanted).empty()) return absl::OkStatus();
  return Invalid(experiment.name(),
                 "has other settings than the flags give; change it with `banditctl update`");
}

// Compares the users' tally with the server's report. Replicas converge within moments, so it polls
// for up to two seconds.
absl::Status CompareTallies(Session& session, const SimulatedUsers& users, const v1::Report& before,
                            sim::LoadResult& result) {
  for (int tries = 0; tries < 20 && !result.tally_matches(); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(tries > 0 ? 100 : 0));
    ASSIGN_OR_RETURN(v1::Report report,
                     (session.CallOn<v1::GetReportRequest, v1::Report>(result.experiment())));
    *result.mutable_report() = std::move(report);
    result.set_tally_matches(users.Matches(before, result.report()));
  }
  return absl::OkStatus();
}

std::string Show(const sim::LoadResult& result) {
  const auto& latency = result.latency_micros();
  const std::map<std::string, int64_t> errors(result.errors().begin(), result.errors().end());
  Table table{
      {"experiment",
       absl::StrCat(result.experiment(),
                    result.has_report()
                        ? ", " + std::string(v1::Experiment::State_Name(result.report().state()))
                        : "")},
      {"decisions",
       absl::StrFormat("%s in %.2f s, %s a second", FormatCount(result.decisions()),
                       result.seconds(), FormatCount(std::llround(result.decisions_per_second())))},
      {"latency", absl::StrFormat("p50 %.3f ms, p99 %.3f ms, p99.9 %.3f ms", latency.p50() / 1e3,
                                  latency.p99() / 1e3, latency.p999() / 1e3)},
      {"errors", errors.empty() ? "none" : absl::StrJoin(errors, ", ", absl::PairFormatter(" "))},
      {"rewards", FormatCount(result.rewards())},
      {"mean reward", ShowMean(result.mean_reward())},
      {"equal split", ShowMean(result.equal_split_mean_reward())},
      {"best arm", ShowMean(result.best_arm_mean_reward())},
      {"tally", result.tally_matches() ? "equals the server's"
                : result.has_report()  ? "DIFFERS from the server's"
                                       : "not checked, as the server did not answer"}};
  if (result.unfilled_requests() > 0)
    table.push_back(
        {"unfilled", FormatCount(result.unfilled_requests()) + " requests had no eligible arm"});
  // The users know nothing of budgets, so their two yardsticks would be out of reach.
  if (!result.report().budgets().empty())
    std::erase_if(table,
                  [](const auto& row) { return row[0] == "equal split" || row[0] == "best arm"; });
  return Render(table, "ll");
}

absl::Status Load(const LoadFlags& flags, Session& session) {
  ASSIGN_OR_RETURN(sim::Scenario spec, flags.scenario.Read());
  RETURN_IF_ERROR(flags.settings.ApplyTo(*spec.mutable_experiment()));
  ASSIGN_OR_RETURN(const Scenario scenario, flags.scenario.Resolve(std::move(spec)));
  if (scenario.spec.world().random_arms().replace_share() > 0) {
    return Invalid("world.random_arms.replace_share", "only `simulate` replaces arms");
  }
  if (std::ranges::any_of(scenario.spec.world().changes(), &sim::World::Change::reset))
    return Invalid("world.changes", "only `simulate` resets arms; here, use `banditctl reset`");
  ASSIGN_OR_RETURN(LoadOptions options, MakeOptions(flags, scenario.spec));
  ASSIGN_OR_RETURN(const int connections, IntegerFlag("--connections", flags.connections, 1, 1000));
  World world(scenario, flags.scenario.seed(), 0);
  ASSIGN_OR_RETURN(const v1::Experiment experiment,
                   FindOrCreate(flags, options, scenario.spec, world, session));
  RETURN_IF_ERROR(CheckCompatible(flags, experiment, world));
  options.experiment = experiment.name();
  ASSIGN_OR_RETURN(const v1::Report before,
                   (session.CallOn<v1::GetReportRequest, v1::Report>(experiment.name())));

  ASSIGN_OR_RETURN(const Endpoint endpoint, session.endpoint());
  const bool batched = options.batch > 1;
  const auto client = batched || flags.plain
                          ? LoadClient::UsingStubs(endpoint, connections, batched)
                          : LoadClient::UsingLibrary(endpoint, connections);
  SimulatedUsers users(world, experiment);
  sim::LoadResult result = GenerateLoad(options, *client, users);
  if (options.progress) EraseProgress();
  const absl::Status compared = CompareTallies(session, users, before, result);
  RETURN_IF_ERROR(session.Print(result, Show(result)));
  RETURN_IF_ERROR(compared);
  if (result.given_up() > 0)
    return absl::UnknownError(FormatCount(result.given_up()) + " calls failed for good");
  return result.tally_matches()
             ? absl::OkStatus()
             : absl::UnknownError("the tallies differ; did other traffic reach it?");
}

}  // namespace

void AddLoad(Command root) {
  const auto flags = std::make_shared<LoadFlags>();
  Command command = root.Add("load", "Drive a server with simulated users, and check its totals",
                             "  banditctl load --arms A=0.005,B=0.007 --epsilon 0.1\n"
                             "  banditctl load --scenario late-clicks.yaml --rate 20000\n"
                             "  banditctl load --arms A=0.01,B=0.02 --batch 256 --duration 10s");
  flags->scenario.AddTo(command);
  command.Option("--experiment", "NAME", flags->experiment,
                 "Send the traffic here, even if it exists; left out, to a new one");
  flags->settings.AddTo(command);
  command.Option("--duration", "DURATION", flags->duration, "Run for this long in real time")
      .Option("--rate", "N", flags->rate,
              "Decisions a second, in an open loop; left out, the loop is closed")
      .Option("--batch", "N", flags->batch,
              "Decisions in each call; left out, the client library merges single ones")
      .Flag("--plain", flags->plain, "Make plain unary calls, without the client library")
      .Option("--concurrency", "N", flags->concurrency,
              "Callers in a closed loop (up to 32, by the run's size)")
      .Option("--connections", "N", flags->connections, "Connections to each server (1)")
      .Run([flags](Session& session) { return Load(*flags, session); });
}

}  // namespace banditd
