#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace CLI {
class App;
}

namespace banditd {

class Session;

// The status of a command that found the server to differ from a file. No call returns it.
inline constexpr absl::StatusCode kDriftCode = absl::StatusCode::kOutOfRange;

// A builder for one command of banditctl. It keeps CLI11's large header from the commands.
class Command {
 public:
  using Action = std::function<absl::Status(Session&)>;

  // `chosen` is set to the action of whichever command the user names.
  Command(CLI::App& app, Action& chosen) : app_(&app), chosen_(&chosen) {}

  Command Add(const std::string& name, const std::string& summary, const std::string& examples);

  // A name without dashes is a required positional argument. The variables must live until the
  // action has finished. Lists are comma-separated.
  Command& Flag(const std::string& name, bool& value, const std::string& help);
  template <typename Value>
  Command& Option(const std::string& name, const std::string& kind, Value& value,
                  const std::string& help);
  // Adds an option that is repeated for each value, so its values may hold commas.
  Command& Repeatable(const std::string& name, const std::string& kind,
                      std::vector<std::string>& values, const std::string& help);
  // Adds an option whose value is one of a few words, in any case. It is given in lower case.
  Command& Choice(const std::string& name, const std::vector<std::string>& words,
                  std::string& value, const std::string& help);
  // Adds an optional positional argument.
  template <typename Value>
  Command& Optional(const std::string& name, Value& value, const std::string& help);

  void Run(Action action);

 private:
  CLI::App* app_;
  Action* chosen_;
};

// Each of these is defined in the source file of the same name.
void AddApply(Command root);
void AddArm(Command root);
void AddChanges(Command root);
void AddChoose(Command root);
void AddCompletion(Command root);
void AddCreate(Command root);
void AddEvaluate(Command root);
void AddExport(Command root);
void AddGet(Command root);
void AddLifecycle(Command root);
void AddList(Command root);
void AddLoad(Command root);
void AddRecord(Command root);
void AddReport(Command root);
void AddRetract(Command root);
void AddRotateKeys(Command root);
void AddSimulate(Command root);
void AddTotals(Command root);
void AddUpdate(Command root);
void AddWait(Command root);

// Reads the command line, runs its command and returns the exit code.
int RunCommandLine(int argc, char** argv);

}  // namespace banditd
