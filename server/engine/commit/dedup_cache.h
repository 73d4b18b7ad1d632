#pragma once

#include <span>

#include "absl/container/node_hash_map.h"
#include "server/engine/commit/dirty_rows.h"
#include "server/engine/commit/ledger_page.h"
#include "server/engine/commit/store.h"
#include "server/engine/definition/records.pb.h"
#include "server/policy/statistics/sums.h"

namespace banditd {

// Two bits, shown and rewarded, for each of 16 decisions. Adding two words takes their union.
struct DedupWord {
  static constexpr int kDecisions = 16;

  uint32_t bits = 0;

  DedupWord& operator+=(const DedupWord& other) {
    bits |= other.bits;
    return *this;
  }
};

// What has been counted for some consecutive decisions.
struct DedupBitmap {
  // By index. Words that are all zero are left out.
  SumMap<int, DedupWord> words;
  LedgerPage ledgers;
};
// A full bitmap then has 4 KiB of bits, about one page of a database. This is part of the store
// format.
inline constexpr int kDecisionsPerBitmap = 16'384;

void EncodeBitmap(const Store::BitmapKey& key, const DedupBitmap& bitmap, stored::DedupBitmap& out);

// Adds a stored bitmap to `bitmap`, whose own ledgers are kept only if the stored ones are older.
// Returns false if it is damaged.
bool DecodeBitmap(const stored::DedupBitmap& in, bool is_older, DedupBitmap& bitmap);

// The dedup bitmaps that have been used lately, as a write-back cache. A commit only appends its
// new bits to the commit log, and a bitmap's row is rewritten some seconds later with all that has
// come meanwhile. A reward therefore costs the same wherever its decision lies, until the bitmaps
// in use outgrow this memory.
//
// Every server follows the log, so any of them can write the rows. Only the commit thread may use
// it.
class DedupCache {
 public:
  explicit DedupCache(size_t max_bytes) : max_bytes_(max_bytes) {}

  // Reads the rows of those bitmaps that are not cached in full. Call it inside a write
  // transaction, with the log followed to `position`.
  absl::Status Load(Store& store, std::span<const Store::BitmapKey> keys, int64_t position,
                    Millis steady);
  // Returns all the bits of a bitmap that has just been loaded, or null if its row is damaged.
  const DedupBitmap* Get(const Store::BitmapKey& key) const {
    const Entry& entry = entries_.at(key);
    return entry.damaged ? nullptr : &entry.bitmap;
  }

  // Writes back the oldest bitmaps, and lists them in `record`: as many as keep memory within its
  // limit, and then some that have been dirty since before `time`. Call it inside a write
  // transaction.
  absl::Status Flush(Store& store, Millis time, stored::Record& record);

  // Applies the log record at `position`.
  absl::Status Apply(const stored::Record& record, int64_t position, Millis steady);
  void Clear() { *this = DedupCache(max_bytes_); }

  // The first log position that holds a bit which no row has yet.
  int64_t FirstNeeded() const { return dirty_rows_.FirstNeeded(); }

 private:
  struct Entry {
    DedupBitmap bitmap;
    // Whether `bitmap` has the bits of the stored row as well as those of the log.
    bool has_stored_row = false;
    // A damaged row is never written over, since then its decisions could count again.
    bool damaged = false;

    // The fixed part is a rough allowance for the hash and list nodes.
    size_t bytes() const {
      return 320 + bitmap.words.size() * sizeof(bitmap.words.back()) + bitmap.ledgers.memory();
    }
  };

  Entry& Touch(const Store::BitmapKey& key, int64_t position, Millis steady);
  bool Add(const stored::DedupBitmap& bitmap, bool is_row, Entry& entry);
  absl::Status MergeStoredRows(Store& store, std::span<const Store::BitmapKey> keys);

  size_t max_bytes_;
  size_t bytes_ = 0;
  absl::node_hash_map<Store::BitmapKey, Entry> entries_;
  DirtyRows<Store::BitmapKey> dirty_rows_;
};

}  // namespace banditd
