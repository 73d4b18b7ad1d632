#pragma once

#include <string>

#include "server/engine/api/engine_parts.h"
#include "server/engine/commit/totals.h"

namespace banditd {

// Reads one experiment's hourly totals in order, with a short transaction for each page. It does
// not wake a small experiment. Not thread-safe.
class HourReader {
 public:
  // The hours are from `first` to before `end`.
  HourReader(const EngineParts& parts, std::string name, int64_t first, int64_t end)
      : parts_(parts), name_(std::move(name)), next_(first), end_(end) {}

  bool done() const { return next_ >= end_; }
  // Returns the next hours, of which there may be none.
  absl::StatusOr<HourlySums> Next();

  // After Next(), these are a definition that has every arm so far, and a time before any was read.
  const Definition& definition() const { return *definition_; }
  Millis start_time() const { return start_time_; }

 private:
  const EngineParts& parts_;
  const std::string name_;
  int64_t next_;
  const int64_t end_;
  DefinitionPtr definition_;
  Millis start_time_ = 0;
};

}  // namespace banditd
