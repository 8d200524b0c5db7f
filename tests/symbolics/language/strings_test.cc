#include "tests/symbolics/language/text_matches.h"

namespace tsonnx::testing {
namespace {

TEST(Strings, Pieces) {
  EXPECT_TRUE(TextMatchesTorch(
      "s[-3], s[2:5], s[::-2], s[7:1:-1], list(s[:3]), '+'.join([s, 'a']), len(s), chr(ord(s[2]) + 1)"));
}

TEST(Strings, Searches) {
  EXPECT_TRUE(
      TextMatchesTorch("s.find('b'), s.find('b', 4, -4), s.rfind('b'), s.find('z'), s.index('C'), s.rindex('b', 0, 8), "
                       "s.count('b', 4), s.startswith('ab', 2), s.endswith('7'), s.endswith('7', 0, -2)"));
}

TEST(Strings, Splitting) {
  EXPECT_TRUE(TextMatchesTorch(
      "s.split(), s.split('b'), s.split(' ', 2), s.rsplit('b', 1), s.partition('b'), s.partition('z'), "
      "s.rpartition('b'), s.rpartition('z'), s.replace('b', 'xx'), s.replace('b', '', 1)"));
}

TEST(Strings, Padding) {
  EXPECT_TRUE(
      TextMatchesTorch("s.strip(), s.lstrip(' -'), s.rstrip(), s.strip(s), s.ljust(16), s.rjust(16, '*'), s.zfill(16), "
                       "s.center(17, '*'), s[1:].center(16, '*'), s.center(2)"));
}

TEST(Strings, Letters) {
  EXPECT_TRUE(TextMatchesTorch(
      "s.upper(), s.lower(), s.swapcase(), s[2:].capitalize(), s.title(), s[2:4].isalpha(), s.isalnum(), "
      "s[:1].isspace(), s[-2].isdigit(), s[:0].isdigit(), s.isupper(), s[:4].islower()"));
}

}  // namespace
}  // namespace tsonnx::testing
