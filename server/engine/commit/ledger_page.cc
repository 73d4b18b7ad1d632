#include "server/engine/commit/ledger_page.h"

#include <cstring>

namespace banditd {
namespace {

constexpr size_t kKeyBytes = 3;
constexpr size_t kSizeBytes = 2;
constexpr size_t kHeaderBytes = kKeyBytes + kSizeBytes;

template <size_t kBytes>
uint32_t Read(const char* bytes) {
  uint32_t number = 0;
  std::memcpy(&number, bytes, kBytes);
  return number;
}

// Returns the size of the entry that starts here, with its header.
size_t EntrySize(const char* entry) { return kHeaderBytes + Read<kSizeBytes>(entry + kKeyBytes); }

}  // namespace

absl::string_view LedgerPage::Find(uint32_t key) const {
  const auto found = positions_.find(key);
  return found == positions_.end() ? "" : EntryAt(found->second).substr(kHeaderBytes);
}

void LedgerPage::Put(uint32_t key, const Ledger& ledger) {
  const size_t start = bytes_.size();
  bytes_.append(kHeaderBytes, '\0');
  ledger.AppendTo(bytes_);
  const size_t size = bytes_.size() - start - kHeaderBytes;
  std::memcpy(&bytes_[start], &key, kKeyBytes);
  std::memcpy(&bytes_[start + kKeyBytes], &size, kSizeBytes);
  positions_[key] = static_cast<uint32_t>(start);
  ++entries_;
}

bool LedgerPage::Add(absl::string_view page, bool replace) {
  const size_t start = bytes_.size();
  bytes_.append(page.data(), page.size());
  for (size_t position = start; position < bytes_.size();
       position += EntrySize(&bytes_[position])) {
    const size_t left = bytes_.size() - position;
    if (left <= kHeaderBytes || EntrySize(&bytes_[position]) > left) {
      bytes_.resize(position);
      return false;
    }
    const auto [entry, inserted] =
        positions_.try_emplace(Read<kKeyBytes>(&bytes_[position]), position);
    if (replace) entry->second = static_cast<uint32_t>(position);
    ++entries_;
  }
  return true;
}

std::string LedgerPage::Encode() const {
  if (entries_ == positions_.size()) return bytes_;
  std::string page;
  for (const auto& [key, position] : positions_)
    page.append(&bytes_[position], EntrySize(&bytes_[position]));
  return page;
}

absl::string_view LedgerPage::EntryAt(size_t position) const {
  return {&bytes_[position], EntrySize(&bytes_[position])};
}

}  // namespace banditd
