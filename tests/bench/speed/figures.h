#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "tests/support/process.h"

// Functions that take and print measurements.
namespace banditd::bench {

using Steady = std::chrono::steady_clock;

// Returns the command prefix that pins a server to core 0. Everything else is pinned to the other
// core.
inline Words OnServerCore() { return {"taskset", "-c", "0"}; }
void PinThisThread(int core);

struct Speed {
  double per_second = 0;
  // The server's CPU time for each operation.
  double cpu_nanos = 0;
};

double SecondsSince(Steady::time_point start);
double Seconds(const std::function<void()>& work);
double CpuSeconds(pid_t process);
double ResidentBytes(pid_t process);

// Times `work`, which returns the number of operations that the server performed.
Speed Time(pid_t server, const std::function<double()>& work);

// Returns each candidate's median speed. The candidates take turns in each round, since the
// machine's own speed drifts.
std::vector<Speed> Alternate(int rounds, const std::vector<std::function<Speed()>>& candidates);

// Returns the number that the pattern's first group matches in `text`.
double NumberIn(const std::string& text, const std::string& pattern);

// Throws unless `holds`, since a measurement of work that failed would mislead.
void Require(bool holds, const std::string& what);

std::string Milliseconds(double seconds);

void Heading(const std::string& text);
void Print(const std::string& name, const std::string& figure);
void Print(const std::string& name, Speed speed);
// Also prints the rate as a multiple of the peer's.
void Print(const std::string& name, Speed speed, const std::string& peer_name, Speed peer);

}  // namespace banditd::bench
