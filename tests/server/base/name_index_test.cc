#include "server/base/name_index.h"

#include <gtest/gtest.h>

#include <deque>
#include <string>

namespace banditd {
namespace {

TEST(NameIndex, TellsApartNamesThatDifferInOneByteOrInLength) {
  std::deque<std::string> names;
  for (size_t size = 0; size <= 40; ++size) {
    names.emplace_back(size, 'a');
    for (size_t i = 0; i < size; ++i) names.emplace_back(size, 'a')[i] = 'b';
  }
  NameIndex index;
  for (int i = 0; i < std::ssize(names); i += 2) index.Add(names[i], i);
  for (int i = 0; i < std::ssize(names); ++i)
    EXPECT_EQ(index.Find(std::string(names[i])), i % 2 == 0 ? i : NameIndex::kNotFound) << names[i];
}

}  // namespace
}  // namespace banditd
