#include "client/ctl/scenario_flags.h"

#include "client/ctl/experiment_flags.h"
#include "client/files/message_file.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"

namespace banditd {

void ScenarioFlags::AddTo(Command& command) {
  command.Option("-f,--scenario", "FILE", file, "A scenario in YAML or JSON; flags override it")
      .Option("--arms", "A=0.005,B=0.007", arms, "Arms and their click rates")
      .Option("--arms-csv", "FILE", arms_csv,
              "A CSV file with the columns arm, impressions and clicks")
      .Option("--decisions", "N", decisions, "How many (100,000)")
      .Option("--click-delay", "DURATION", click_delay,
              "The mean delay of a click, in a run that stands for a day")
      .Option("--seed", "N", given_seed, "Seeds the simulated users (1)");
}

absl::StatusOr<sim::Scenario> ScenarioFlags::Read() const {
  if (file.empty() && arms.empty() && arms_csv.empty()) {
    return absl::InvalidArgumentError(
        "give --scenario FILE, or click rates like --arms A=0.005,B=0.007");
  }
  sim::Scenario spec;
  if (!file.empty()) RETURN_IF_ERROR(ReadMessage(file, spec));
  sim::World& world = *spec.mutable_world();
  if (!arms.empty() || !arms_csv.empty()) {
    world.clear_arms();
    world.clear_random_arms();
    world.clear_viewing_time();
    world.clear_labelled_rows();
    world.set_arms_csv(arms_csv.empty() ? "" : std::filesystem::absolute(arms_csv).string());
  }
  for (const std::string& text : arms) {
    ASSIGN_OR_RETURN(const auto rate, ParseNamedNumber("--arms", text));
    sim::World::Arm& arm = *world.add_arms();
    arm.set_name(rate.first);
    arm.set_ctr(rate.second);
  }
  if (decisions && *decisions < 1) return Invalid("--decisions", "needs to be 1 or more");
  if (decisions) spec.set_decisions(*decisions);
  if (decisions && *decisions <= spec.warm_up()) spec.clear_warm_up();
  if (click_delay) *world.mutable_click_delay_mean() = *click_delay;
  return spec;
}

absl::StatusOr<Scenario> ScenarioFlags::Resolve(sim::Scenario spec) const {
  return Scenario::From(std::move(spec), std::filesystem::path(file).parent_path());
}

}  // namespace banditd
