#include "tests/support/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "server/base/read_file.h"

namespace banditd {

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Process::Process(const Words& command) {
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  const std::array streams{open("/dev/null", O_RDONLY | O_CLOEXEC),
                           open(files_.Write("out", "").c_str(), O_WRONLY | O_CLOEXEC),
                           open(files_.Write("err", "").c_str(), O_WRONLY | O_CLOEXEC)};
  pid_ = _Fork();  // Unlike fork(), it runs none of gRPC's handlers.
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int i = 0; i < 3; ++i) dup2(streams[i], i);
    execvp(arguments[0], arguments.data());
    _exit(127);
  }
  for (const int stream : streams) close(stream);
  if (pid_ < 0) throw std::runtime_error("cannot start " + command[0]);
}

Process::~Process() {
  Signal(SIGKILL);
  Wait();
}

void Process::Signal(int signal) const {
  if (!exit_code_) kill(pid_, signal);
}

bool Process::Reap(int flags) {
  int status = 0;
  if (!exit_code_ && waitpid(pid_, &status, flags) == pid_) {
    exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return exit_code_.has_value();
}

bool Process::Running() { return !Reap(WNOHANG); }

int Process::Wait() {
  Reap(0);
  return exit_code_.value_or(-1);
}

std::string Process::out() const { return ReadFile(files_ / "out").value_or(""); }
std::string Process::err() const { return ReadFile(files_ / "err").value_or(""); }

Finished RunCommand(const Words& command) {
  Process process(command);
  return {process.Wait(), process.out(), process.err()};
}

std::string MustRun(const Words& command) {
  const Finished finished = RunCommand(command);
  if (finished.code != 0)
    throw std::runtime_error(testing::PrintToString(command) + ": " + finished.err);
  return finished.out;
}

}  // namespace banditd
