#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <utility>

namespace banditd {

// Notices that a file has been deleted, replaced or cut short. Writes through a descriptor that is
// open go on succeeding after all three, and are lost. Not thread-safe.
class FileWatch {
 public:
  // The file may rightly shrink to `shrinks_to` bytes.
  FileWatch(std::filesystem::path path, off_t shrinks_to)
      : path_(std::move(path)), shrinks_to_(shrinks_to) {}

  const std::filesystem::path& path() const { return path_; }

  // Returns whether the file is still the one that was first seen. Once false, it stays so.
  bool IsIntact() {
    struct stat now{};
    const bool exists = stat(path_.c_str(), &now) == 0;
    if (last_) {
      intact_ &= exists && now.st_ino == last_->st_ino &&
                 now.st_size >= std::min(last_->st_size, shrinks_to_);
    }
    if (exists) last_ = now;
    return intact_;
  }

 private:
  std::filesystem::path path_;
  off_t shrinks_to_;
  std::optional<struct stat> last_;
  bool intact_ = true;
};

}  // namespace banditd
