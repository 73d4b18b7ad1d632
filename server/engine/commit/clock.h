#pragma once

#include <optional>

#include "absl/status/status.h"
#include "server/base/time.h"

namespace banditd {

// The engine's source of time. Any thread may read it, and only the commit thread checks it.
class Clock {
 public:
  virtual ~Clock() = default;

  // Returns the time since the Unix epoch. It can step, so ages are measured with Steady().
  virtual Millis Now() const = 0;
  virtual Millis Steady() const = 0;

  // While the time is in doubt, nothing that cannot be undone may rest on it.
  virtual bool InDoubt() const = 0;
  absl::Status CheckTrusted() const {
    if (!InDoubt()) return absl::OkStatus();
    return absl::FailedPreconditionError("this server's clock is in doubt; mend it first");
  }
  // Returns how far the machine's wall clock is ahead of Now().
  virtual Millis Skew() const = 0;

  // Looks at the wall clock again. `database_time` is a reading of the database's, made just now.
  virtual void Check(std::optional<Millis> database_time) = 0;
};

}  // namespace banditd
