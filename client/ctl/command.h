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

// A command of banditctl while it is being declared. It keeps CLI11's large header in one file.
class Command {
 public:
  using Action = std::function<absl::Status(Session&)>;

  // `chosen` is set to the action of whichever command the user names.
  Command(CLI::App& app, Action& chosen) : app_(&app), chosen_(&chosen) {}

  Command Add(const std::string& name, const std::string& summary, const std::string& examples);

  // A name without dashes is a positional argument, and is required. The variables must live until
  // the action has run. Lists are parted by commas.
  Command& Flag(const std::string& name, bool& value, const std::string& help);
  template <typename Value>
  Command& Option(const std::string& name, const std::string& kind, Value& value,
                  const std::string& help);
  // One whose values may hold commas, so it is given once for each.
  Command& Repeatable(const std::string& name, const std::string& kind,
                      std::vector<std::string>& values, const std::string& help);
  // A positional argument that may be left out.
  Command& Optional(const std::string& name, std::string& value, const std::string& help);

  void Run(Action action);

 private:
  CLI::App* app_;
  Action* chosen_;
};

// Each is in the file of its name.
void AddApply(Command root);
void AddArm(Command root);
void AddChanges(Command root);
void AddChoose(Command root);
void AddCreate(Command root);
void AddEvaluate(Command root);
void AddExport(Command root);
void AddGet(Command root);
void AddLifecycle(Command root);
void AddList(Command root);
void AddLoad(Command root);
void AddRecord(Command root);
void AddReport(Command root);
void AddRotateKeys(Command root);
void AddSimulate(Command root);
void AddUpdate(Command root);

// Reads the command line, runs its command and returns the exit code.
int RunCommandLine(int argc, char** argv);

}  // namespace banditd
