#pragma once

#include <cstdint>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "server/engine/ids/ledger.h"

namespace banditd {

// The ledgers of one dedup bitmap's decisions, kept as they are stored. Each entry is a key of
// three bytes, a size of two, and a Ledger of that size; a later one replaces an earlier one of its
// key. Not thread-safe.
class LedgerPage {
 public:
  // `offset` is the decision's place in its bitmap.
  static uint32_t KeyOf(int offset, int metric) {
    return static_cast<uint32_t>(offset << 8 | metric);
  }

  // Returns the ledger's bytes, or nothing if there is none.
  absl::string_view Find(uint32_t key) const;
  void Put(uint32_t key, const Ledger& ledger);

  // These take the bytes of a page whose entries are newer than all here, or older. They return
  // false if those are damaged.
  bool AddNewer(absl::string_view page);
  bool AddOlder(absl::string_view page);

  // Returns its bytes, without the entries that have been replaced.
  std::string Encode() const;

  bool empty() const { return bytes_.empty(); }
  // It allows for the index, whether or not that has been built.
  size_t memory() const { return bytes_.size() + entries_ * 4 * sizeof(uint32_t); }

 private:
  void ExtendIndex() const;
  bool MayRepeatKeys() const;
  absl::string_view EntryAt(size_t position) const;

  std::string bytes_;
  size_t entries_ = 0;
  // Where each key's latest entry starts, among the first `indexed_` bytes. Most pages are never
  // searched, so it is built on demand.
  mutable absl::flat_hash_map<uint32_t, uint32_t> positions_;
  mutable size_t indexed_ = 0;
};

}  // namespace banditd
