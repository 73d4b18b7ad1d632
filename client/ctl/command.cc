#include "client/ctl/command.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "absl/strings/str_join.h"
#include "client/ctl/completion.h"
#include "client/ctl/session.h"
#include "client/files/scalars.h"
#include "server/base/utf8.h"

namespace banditd {
namespace {

// Shells and most Unix programs use 2 for a usage error.
constexpr int kUsageExitCode = 2;
constexpr const char* kFooter = R"(Examples:
  banditctl create headlines --arms A,B
  banditctl load --experiment headlines --arms A=0.005,B=0.007
  banditctl report headlines

Exit codes: 0 done, 1 failed, 2 bad input, 3 not found, 4 conflicts with what exists,
5 server or store unavailable, or a wait timed out, 6 not allowed, 7 drift (apply --exit-code).)";

int ExitCode(absl::StatusCode code) {
  using enum absl::StatusCode;
  if (code == kOk) return 0;
  if (code == kInvalidArgument) return kUsageExitCode;
  if (code == kNotFound) return 3;
  if (code == kDriftCode) return 7;
  if (code == kAlreadyExists || code == kFailedPrecondition || code == kAborted) return 4;
  if (code == kUnavailable || code == kDeadlineExceeded || code == kResourceExhausted) return 5;
  return code == kUnauthenticated || code == kPermissionDenied ? 6 : 1;
}

void AddSessionFlags(CLI::App& app, SessionFlags& flags) {
  const auto option = [&](const char* name, const char* kind, const char* variable,
                          std::string& value, const char* help) {
    return app.add_option(name, value, help)->type_name(kind)->envname(variable);
  };
  option("--server", "HOST:PORT", "BANDITD_SERVER", flags.server, "The server")
      ->capture_default_str();
  option("--token", "TOKEN", "BANDITD_TOKEN", flags.token, "A bearer token");
  option("--token-file", "FILE", "BANDITD_TOKEN_FILE", flags.token_file, "A file that holds one");
  app.add_flag("--tls", flags.tls, "Use TLS, trusting the system's authorities")
      ->envname("BANDITD_TLS");
  option("--tls-ca", "FILE", "BANDITD_TLS_CA", flags.ca_file,
         "Use TLS, trusting this PEM authority");
  auto* certificate = option("--tls-cert", "FILE", "BANDITD_TLS_CERT", flags.certificate_file,
                             "A client certificate");
  auto* key = option("--tls-key", "FILE", "BANDITD_TLS_KEY", flags.key_file, "Its key");
  certificate->needs(key);
  key->needs(certificate);
  app.add_flag("--json", flags.json, "Print proto3 JSON, and nothing else, on standard output");
}

}  // namespace

Command Command::Add(const std::string& name, const std::string& summary,
                     const std::string& examples) {
  app_->require_subcommand(1);
  CLI::App* command = app_->add_subcommand(name, summary);
  command->footer("Examples:\n" + examples +
                  "\n\nSee banditctl --help for --server, --json and credentials.");
  return {*command, *chosen_};
}

Command& Command::Flag(const std::string& name, bool& value, const std::string& help) {
  app_->add_flag(name, value, help);
  return *this;
}

template <typename Value>
Command& Command::Option(const std::string& name, const std::string& kind, Value& value,
                         const std::string& help) {
  CLI::Option* option = nullptr;
  const auto typed = [&](auto parse) {
    return app_->add_option_function<std::string>(
        name,
        [&value, name, parse](const std::string& text) {
          const auto parsed = parse(text);
          if (!parsed.ok())
            throw CLI::ValidationError(name, std::string(parsed.status().message()));
          value = *parsed;
        },
        help);
  };
  if constexpr (std::is_same_v<Value, std::optional<double>>) {
    option = typed(ParseNumber);
  } else if constexpr (std::is_same_v<Value, std::optional<int64_t>>) {
    option = typed(ParseInteger);
  } else if constexpr (std::is_same_v<Value, std::optional<google::protobuf::Duration>>) {
    option = typed(ParseDuration);
  } else {
    option = app_->add_option(name, value, help);
    if constexpr (!std::is_same_v<Value, std::string>)
      option->delimiter(',')->allow_extra_args(name[0] != '-');
  }
  option->type_name(kind)->required(name[0] != '-');
  return *this;
}

using Text = const std::string&;
template Command& Command::Option(Text, Text, std::string&, Text);
template Command& Command::Option(Text, Text, std::vector<std::string>&, Text);
template Command& Command::Option(Text, Text, std::optional<double>&, Text);
template Command& Command::Option(Text, Text, std::optional<int64_t>&, Text);
template Command& Command::Option(Text, Text, std::optional<google::protobuf::Duration>&, Text);

Command& Command::Repeatable(const std::string& name, const std::string& kind,
                             std::vector<std::string>& values, const std::string& help) {
  app_->add_option(name, values, help)
      ->type_name(kind)
      ->allow_extra_args(name[0] != '-')
      ->required(name[0] != '-');
  return *this;
}

Command& Command::Choice(const std::string& name, const std::vector<std::string>& words,
                         std::string& value, const std::string& help) {
  app_->add_option(name, value, help)
      ->transform(CLI::IsMember(words, CLI::ignore_case).description(""))
      ->type_name(absl::StrJoin(words, "|"))
      ->required(name[0] != '-');
  return *this;
}

template <typename Value>
Command& Command::Optional(const std::string& name, Value& value, const std::string& help) {
  app_->add_option(name, value, help)->type_name("");
  return *this;
}

template Command& Command::Optional(Text, std::string&, Text);
template Command& Command::Optional(Text, std::vector<std::string>&, Text);

void Command::Run(Action action) {
  app_->callback([chosen = chosen_, action = std::move(action)] { *chosen = action; });
}

int RunCommandLine(int argc, char** argv) {
  if (!std::all_of(argv + 1, argv + argc, IsUtf8)) {
    std::cerr << "banditctl: the arguments are not UTF-8\n";
    return kUsageExitCode;
  }
  CLI::App app("Creates, watches and tries out banditd's experiments.", "banditctl");
  app.footer(kFooter)->fallthrough();
  app.set_version_flag("--version", BANDITD_VERSION);
  SessionFlags flags;
  AddSessionFlags(app, flags);
  Command::Action action;
  for (const auto add :
       {AddCreate,  AddApply, AddUpdate,    AddArm,     AddGet,        AddList,      AddReport,
        AddTotals,  AddWait,  AddLifecycle, AddChanges, AddRotateKeys, AddChoose,    AddRecord,
        AddRetract, AddLoad,  AddSimulate,  AddExport,  AddEvaluate,   AddCompletion}) {
    add(Command(app, action));
  }
  if (argc > 2 && argv[1] == kCompleteCommand) {
    PrintCompletions(app, flags, {argv + 2, argv + argc});
    return 0;
  }
  try {
    if (argc == 1) throw CLI::CallForHelp();
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (dynamic_cast<const CLI::RequiredError*>(&error) != nullptr && app.remaining_size() > 0 &&
        app.get_subcommands().empty()) {
      std::cerr << "banditctl: " << app.remaining().front()
                << " is not a command; see banditctl --help\n";
      return kUsageExitCode;
    }
    return app.exit(error) == 0 && argc > 1 ? 0 : kUsageExitCode;
  }

  Session session(flags);
  absl::Status status = action(session);
  if (status.ok() && !std::cout.flush())
    status = absl::DataLossError("cannot write to standard output");
  if (!status.ok()) std::cerr << "banditctl: " << status.message() << "\n";
  return ExitCode(status.code());
}

}  // namespace banditd
