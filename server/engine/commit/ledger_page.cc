#include "server/engine/commit/ledger_page.h"

#include <bitset>
#include <cstring>
#include <optional>
#include <utility>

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

// Returns nothing if the page is damaged.
std::optional<size_t> CountEntries(absl::string_view page) {
  size_t entries = 0;
  for (; !page.empty(); page.remove_prefix(EntrySize(page.data())), ++entries) {
    if (page.size() < kHeaderBytes) return std::nullopt;
    // A ledger has at least its flags.
    const size_t size = EntrySize(page.data());
    if (size == kHeaderBytes || size > page.size()) return std::nullopt;
  }
  return entries;
}

}  // namespace

absl::string_view LedgerPage::Find(uint32_t key) const {
  ExtendIndex();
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
  ++entries_;
}

bool LedgerPage::AddNewer(absl::string_view page) {
  const std::optional<size_t> entries = CountEntries(page);
  if (!entries) return false;
  bytes_.append(page.data(), page.size());
  entries_ += *entries;
  return true;
}

bool LedgerPage::AddOlder(absl::string_view page) {
  LedgerPage older;
  if (!older.AddNewer(page) || !older.AddNewer(bytes_)) return false;
  *this = std::move(older);
  return true;
}

void LedgerPage::ExtendIndex() const {
  positions_.reserve(entries_);
  for (; indexed_ < bytes_.size(); indexed_ += EntrySize(&bytes_[indexed_]))
    positions_[Read<kKeyBytes>(&bytes_[indexed_])] = static_cast<uint32_t>(indexed_);
}

// It compares only the decisions' offsets, which is far cheaper than building the index.
bool LedgerPage::MayRepeatKeys() const {
  if (entries_ < 2) return false;
  constexpr size_t kOffsets = size_t{1} << 14;
  std::bitset<kOffsets> seen;
  for (size_t position = 0; position < bytes_.size(); position += EntrySize(&bytes_[position])) {
    const size_t offset = (Read<kKeyBytes>(&bytes_[position]) >> 8) % kOffsets;
    if (seen[offset]) return true;
    seen[offset] = true;
  }
  return false;
}

std::string LedgerPage::Encode() const {
  if (!MayRepeatKeys()) return bytes_;
  ExtendIndex();
  std::string page;
  for (const auto& [key, position] : positions_)
    page.append(&bytes_[position], EntrySize(&bytes_[position]));
  return page;
}

absl::string_view LedgerPage::EntryAt(size_t position) const {
  return {&bytes_[position], EntrySize(&bytes_[position])};
}

}  // namespace banditd
