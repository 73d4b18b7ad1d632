#include "tests/faults/commit_cutter.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <string_view>

#include "tests/support/loopback.h"

namespace banditd {

CommitCutter::CommitCutter(int postgres_port) : listener_(ListenOnLoopback(port_)) {
  thread_ = std::thread([this, postgres_port] {
    for (int client = 0; (client = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;
         close(client)) {
      const int postgres = ConnectToLoopback(postgres_port);
      Relay(client, postgres);
      close(postgres);
    }
  });
}

CommitCutter::~CommitCutter() {
  stopping_ = true;
  shutdown(listener_, SHUT_RDWR);
  thread_.join();
  close(listener_);
}

void CommitCutter::Relay(int client, int postgres) {
  std::array<pollfd, 2> ends{{{client, POLLIN, 0}, {postgres, POLLIN, 0}}};
  std::array<char, 65536> buffer{};
  while (!stopping_ && poll(ends.data(), ends.size(), 50) >= 0) {
    for (size_t from = 0; from < ends.size(); ++from) {
      if (ends[from].revents == 0) continue;
      const ssize_t size = read(ends[from].fd, buffer.data(), buffer.size());
      if (size <= 0) return;
      // These are the tags with which PostgreSQL says that a command is complete.
      const std::string_view bytes(buffer.data(), size);
      const bool committed =
          bytes.find("COMMIT", bytes.find("INSERT 0 1")) != std::string_view::npos;
      if (ends[from].fd == postgres && committed && armed_.exchange(false)) return;
      if (send(ends[1 - from].fd, buffer.data(), size, MSG_NOSIGNAL) != size) return;
    }
  }
}

}  // namespace banditd
