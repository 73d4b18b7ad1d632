#pragma once

namespace banditd {

// A socket that listens on a free loopback port, which is put in `port`.
int ListenOnLoopback(int& port);

// -1 on failure.
int ConnectToLoopback(int port);

// A port that was free a moment ago, for a program that cannot take port 0.
int FreePort();

}  // namespace banditd
