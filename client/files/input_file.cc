#include "client/files/input_file.h"

#include <zlib.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "server/base/invalid.h"

namespace banditd {
namespace {

// zlib passes through a file that is not compressed.
class GzipStream final : private std::streambuf, public std::istream {
 public:
  explicit GzipStream(gzFile file) : std::istream(this), file_(file, gzclose) {}

 private:
  using Traits = std::char_traits<char>;

  Traits::int_type underflow() override {
    const int size = gzread(file_.get(), block_.data(), static_cast<unsigned>(block_.size()));
    int error = Z_OK;
    gzerror(file_.get(), &error);
    // The stream catches this, and sets its badbit.
    if (size < 0 || error != Z_OK) throw std::ios_base::failure("cannot read");
    setg(block_.data(), block_.data(), block_.data() + size);
    return size == 0 ? Traits::eof() : Traits::to_int_type(block_[0]);
  }

  Traits::pos_type seekpos(Traits::pos_type position, std::ios_base::openmode /*mode*/) override {
    setg(nullptr, nullptr, nullptr);
    return gzseek(file_.get(), position, SEEK_SET);
  }

  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::array<char, size_t{1} << 16> block_{};
};

}  // namespace

absl::StatusOr<std::unique_ptr<std::istream>> OpenInput(const std::string& path) {
  gzFile file = gzopen(path.c_str(), "rb");
  if (file == nullptr) return Invalid(path, std::generic_category().message(errno));
  return std::make_unique<GzipStream>(file);
}

absl::Status UnreadableInput() {
  return absl::InvalidArgumentError("cannot be read to its end; it may be damaged or cut short");
}

}  // namespace banditd
