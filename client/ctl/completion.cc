#include "client/ctl/completion.h"

#include <CLI/CLI.hpp>
#include <iostream>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

namespace banditd {
namespace {

using Words = std::vector<std::string>;

// Each script takes the candidates as plain text, since an arm's name may hold anything.
constexpr char kBashScript[] = R"(_banditctl() {
  local word words
  read -a words <<<"${COMP_LINE:0:COMP_POINT}"
  [[ ${COMP_LINE:COMP_POINT-1:1} != " " ]] || words+=("")
  COMPREPLY=()
  while IFS= read -r word; do
    printf -v word %q "$word"
    COMPREPLY+=("$word")
  done < <("${words[0]/#\~/$HOME}" __complete "${words[@]:1}" 2>/dev/null)
}
complete -o default -F _banditctl banditctl
)";
constexpr char kZshScript[] = R"script(#compdef banditctl
_banditctl() {
  local -a found=(${(f)"$(${~words[1]} __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  if (($#found)); then compadd -a found; else _files; fi
}
compdef _banditctl banditctl
)script";
constexpr char kFishScript[] = R"(function __banditctl
  set -l words (commandline -opc)
  set -l last (commandline -ct)
  $words[1] __complete $words[2..] "$last" 2>/dev/null; or true
end
complete -c banditctl -f -n 'count (__banditctl) >/dev/null' -a '(__banditctl)'
)";

// Where the words before the cursor leave the parser.
struct Cursor {
  CLI::App* command;
  Words positionals;
  // The option whose value comes next, or null.
  const CLI::Option* option = nullptr;
};

Cursor FindCursor(CLI::App& root, const Words& words) {
  Cursor cursor{&root};
  for (const std::string& word : words) {
    if (std::exchange(cursor.option, nullptr) != nullptr) continue;
    const auto commands = cursor.command->get_subcommands(
        [&](const CLI::App* command) { return command->get_name() == word; });
    if (!commands.empty()) {
      cursor.command = commands.front();
    } else if (!word.starts_with('-')) {
      cursor.positionals.push_back(word);
    } else {
      const CLI::Option* option = cursor.command->get_option_no_throw(word);
      if (option == nullptr) option = root.get_option_no_throw(word);
      if (option != nullptr && option->get_items_expected_max() > 0) cursor.option = option;
    }
  }
  return cursor;
}

// The values that an option or a positional argument can take. Names come from the server.
Words ValuesOf(const CLI::Option& option, const Cursor& cursor, const std::string& start,
               Session& session) {
  const std::string kind = option.get_type_name();
  if (absl::StrContains(kind, '|')) return absl::StrSplit(kind, '|');
  Words names;
  if (option.get_single_name() == "NAME" || option.get_single_name() == "experiment") {
    v1::ListExperimentsRequest request;
    request.set_name_contains(start);
    request.set_page_size(1000);
    const auto page =
        session.Call<v1::ListExperimentsResponse>(request).value_or(v1::ListExperimentsResponse());
    for (const v1::Experiment& experiment : page.experiments()) names.push_back(experiment.name());
  } else if ((option.get_single_name() == "ARM" || kind == "ARM") && !cursor.positionals.empty()) {
    const auto experiment =
        session.CallOn<v1::GetExperimentRequest>(cursor.positionals[0]).value_or(v1::Experiment());
    for (const v1::Arm& arm : experiment.arms()) names.push_back(arm.name());
  }
  return names;
}

Words Candidates(const CLI::App& root, const Cursor& cursor, const std::string& start,
                 Session& session) {
  if (cursor.option != nullptr) return ValuesOf(*cursor.option, cursor, start, session);
  Words words;
  if (start.starts_with('-')) {
    for (const CLI::App* command : {&std::as_const(*cursor.command), &root}) {
      for (const CLI::Option* option : command->get_options()) {
        for (const std::string& name : option->get_lnames()) words.push_back("--" + name);
      }
    }
    return words;
  }
  const auto positionals = cursor.command->get_options(
      [](const CLI::Option* option) { return option->get_positional(); });
  if (cursor.positionals.size() < positionals.size())
    return ValuesOf(*positionals[cursor.positionals.size()], cursor, start, session);
  for (const CLI::App* command : cursor.command->get_subcommands({}))
    words.push_back(command->get_name());
  return words;
}

}  // namespace

void PrintCompletions(CLI::App& app, const SessionFlags& flags, std::vector<std::string> words) {
  const std::string start = words.back();
  words.pop_back();
  const Cursor cursor = FindCursor(app, words);
  if (cursor.option != nullptr) words.pop_back();
  // The line is unfinished, and is parsed only for the flags that say where the server is.
  for (CLI::Option* option : cursor.command->get_options()) option->required(false);
  try {
    app.parse(Words(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError&) {
    if (!cursor.positionals.empty()) return;
  }
  Session session(flags);
  const Words candidates = Candidates(app, cursor, start, session);
  for (const std::string& word : std::set(candidates.begin(), candidates.end())) {
    if (word.starts_with(start)) std::cout << word << "\n";
  }
}

void AddCompletion(Command root) {
  const auto shell = std::make_shared<std::string>();
  root.Add("completion", "Print a script that completes commands, flags and names in a shell",
           "  source <(banditctl completion bash)\n"
           "  banditctl completion fish > ~/.config/fish/completions/banditctl.fish")
      .Choice("SHELL", {"bash", "zsh", "fish"}, *shell, "The shell")
      .Run([shell](Session&) {
        std::cout << (*shell == "bash" ? kBashScript : *shell == "zsh" ? kZshScript : kFishScript);
        return absl::OkStatus();
      });
}

}  // namespace banditd
