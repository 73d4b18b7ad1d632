#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/eval/log_line.h"

namespace banditd {

// A set of decision log files. Each is read only up to the size that it had when it was found.
class LogFiles {
 public:
  // Takes files, or folders of them. They may be gzipped. Copies of a file count once.
  static absl::StatusOr<LogFiles> Find(const std::vector<std::string>& paths);

  // Whether the path is a folder, or a file of JSON lines, whatever its name.
  static bool IsLog(const std::string& path);
  // Whether Find() would read a file of this name in a folder.
  static bool HasLogName(const std::filesystem::path& path);

  absl::Status Scan(absl::FunctionRef<absl::Status(LogLine&)> visit) const;

 private:
  absl::Status Add(const std::filesystem::path& path);

  // A size is that of the text, once it is decompressed.
  std::map<std::filesystem::path, uintmax_t> sizes_;
  std::map<std::string, std::filesystem::path> by_first_line_;
};

}  // namespace banditd
