#include "tests/bench/speed/figures.h"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <regex>

#include "absl/strings/str_format.h"
#include "server/base/read_file.h"
#include "server/base/text.h"

namespace banditd::bench {
namespace {

std::string Show(Speed speed) {
  return absl::StrFormat("%11s/s %7s ns CPU", FormatCount(std::llround(speed.per_second)),
                         FormatCount(std::llround(speed.cpu_nanos)));
}

}  // namespace

void PinThisThread(int core) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(core, &cores);
  Require(sched_setaffinity(0, sizeof cores, &cores) == 0, "cores 0 and 1 are available");
}

double SecondsSince(Steady::time_point start) {
  return std::chrono::duration<double>(Steady::now() - start).count();
}

double Seconds(const std::function<void()>& work) {
  const auto start = Steady::now();
  work();
  return SecondsSince(start);
}

double CpuSeconds(pid_t process) {
  clockid_t clock = 0;
  timespec time{};
  Require(clock_getcpuclockid(process, &clock) == 0 && clock_gettime(clock, &time) == 0,
          "the server is running");
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

double ResidentBytes(pid_t process) {
  return 1024 *
         NumberIn(Must(ReadFile(absl::StrFormat("/proc/%d/status", process))), R"(VmRSS:\s*(\d+))");
}

Speed Time(pid_t server, const std::function<double()>& work) {
  const double before = CpuSeconds(server);
  const auto start = Steady::now();
  const double count = work();
  return {count / SecondsSince(start), (CpuSeconds(server) - before) * 1e9 / count};
}

std::vector<Speed> Alternate(int rounds, const std::vector<std::function<Speed()>>& candidates) {
  std::vector<std::vector<Speed>> speeds(candidates.size());
  for (int round = 0; round < rounds; ++round) {
    for (size_t i = 0; i < candidates.size(); ++i) speeds[i].push_back(candidates[i]());
  }
  std::vector<Speed> medians;
  for (std::vector<Speed>& each : speeds) {
    std::ranges::sort(each, {}, &Speed::per_second);
    medians.push_back(each[rounds / 2]);
  }
  return medians;
}

double NumberIn(const std::string& text, const std::string& pattern) {
  std::smatch match;
  Require(std::regex_search(text, match, std::regex(pattern)), pattern + " is in " + text);
  return std::stod(match[1]);
}

void Require(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error("expected that " + what);
}

std::string Milliseconds(double seconds) { return absl::StrFormat("%.1f ms", seconds * 1e3); }

void Heading(const std::string& text) { std::cout << "\n" << text << '\n' << std::flush; }

void Print(const std::string& name, const std::string& figure) {
  std::cout << absl::StrFormat("  %-54s %s", name, figure) << '\n' << std::flush;
}

void Print(const std::string& name, Speed speed) { Print(name, Show(speed)); }

void Print(const std::string& name, Speed speed, const std::string& peer_name, Speed peer) {
  Print(name, absl::StrFormat("%s %6.2f x %s", Show(speed), speed.per_second / peer.per_second,
                              peer_name));
}

}  // namespace banditd::bench
