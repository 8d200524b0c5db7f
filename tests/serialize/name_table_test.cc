#include "lib/serialize/name_table.h"

#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"

namespace tsonnx::serialize {
namespace {

TEST(NameTable, TellsApartNamesThatDifferOnlyInTheirDigits) {
  NameTable table;
  for (const bool is_free : {true, false}) {
    EXPECT_EQ(table.Reserve("x"), is_free);
    for (int number = 0; number < 1100; ++number) {
      for (const char* stem : {"x", "x0", "x00", ""}) EXPECT_EQ(table.Reserve(absl::StrCat(stem, number)), is_free);
    }
  }
}

TEST(NameTable, SkipsSuffixesThatAreTaken) {
  NameTable table;
  table.Reserve("x_2");
  for (const char* expected : {"x", "x_1", "x_3"}) EXPECT_EQ(table.Claim("x"), expected);
  EXPECT_EQ(table.Claim("x_1"), "x_1_1");
}

}  // namespace
}  // namespace tsonnx::serialize
