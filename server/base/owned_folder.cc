#include "server/base/owned_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"

namespace banditd {

namespace fs = std::filesystem;

absl::Status SystemFailure(absl::string_view doing, const fs::path& path, int error) {
  return absl::FailedPreconditionError(absl::StrCat("cannot ", doing, " ", path.string(), ": ",
                                                    std::generic_category().message(error)));
}

absl::StatusOr<OwnedFolder> OwnedFolder::Take(const fs::path& folder, absl::string_view flag) {
  std::error_code error;
  if (fs::create_directories(folder, error)) fs::permissions(folder, fs::perms::owner_all, error);
  if (error) return SystemFailure("make the folder", folder, error.value());
  OwnedFolder owned(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (owned.descriptor_ < 0) return SystemFailure("open", folder);
  if (flock(owned.descriptor_, LOCK_EX | LOCK_NB) == 0) return owned;
  if (errno != EWOULDBLOCK) return SystemFailure("lock", folder);
  return absl::FailedPreconditionError(absl::StrCat("another banditd is using ", folder.string(),
                                                    "; stop it, or give this one its own ", flag));
}

OwnedFolder::~OwnedFolder() {
  if (descriptor_ >= 0) close(descriptor_);
}

}  // namespace banditd
