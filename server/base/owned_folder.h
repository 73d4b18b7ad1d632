#pragma once

#include <cerrno>
#include <filesystem>
#include <utility>

#include "absl/status/statusor.h"

namespace banditd {

// FAILED_PRECONDITION, as "cannot `doing` `path`: what the system said".
absl::Status SystemFailure(absl::string_view doing, const std::filesystem::path& path,
                           int error = errno);

// A folder that no other banditd can take while this lives.
class OwnedFolder {
 public:
  // Makes it, for its owner alone, if it is missing. `flag` is the one that names it.
  static absl::StatusOr<OwnedFolder> Take(const std::filesystem::path& folder,
                                          absl::string_view flag);

  OwnedFolder(OwnedFolder&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~OwnedFolder();

 private:
  explicit OwnedFolder(int descriptor) : descriptor_(descriptor) {}

  int descriptor_;
};

}  // namespace banditd
