#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Lists, StaticOnesAreEditedDuringExport) {
  const std::string program = R"(
items = [x, y]
items.append(x)
items.insert(-9, y)
items.extend(items)
del items[1]
items[-1] = items.pop(0)
items.reverse()
items += items[::-2] + 2 * items[1:-1:2]
items *= 2
other = items.copy()
items.clear()
return torch.cat(list(other)), len(items))";
  EXPECT_TRUE(MatchesTorch(program, {"x:float32[n]", "y:float32[2]"}));
  EXPECT_EQ(ExportOf(program, {"x:float32[n]", "y:float32[2]"}).ops.front(), "Concat");
}

TEST(Lists, ItemsKeepTheirIdentity) {
  EXPECT_TRUE(MatchesTorch("y = x + 1\nitems = [y] * 2\nitems[:1][0].add_(1)\nreturn y, items[1]", {"x:float32[n]"}));
}

TEST(Lists, RunTimeIndexIntoAStaticList) {
  EXPECT_TRUE(
      MatchesTorch("[x, x[1:] * 2, -x][i], [1.5, 2.5, 3.5][i], [4, len(x), 6][i]", {"x:float32[n]", "i:int in -3..2"}));
  EXPECT_TRUE(
      MatchesTorch("a = [1, 2, 3]\na[i] = 7\nb = [x, x, -x]\nb[i] = x * 2\nreturn torch.tensor(a), torch.cat(b)",
                   {"x:float32[n]", "i:int in -3..2"}));
  EXPECT_TRUE(IsRefused("len(['a', 'bc'][i])", {"i:int in 0..1"}, "indexed or resized at run time"));
}

TEST(Lists, NumbersOfRunTimeLength) {
  EXPECT_TRUE(MatchesTorch(R"(
a: List[int] = x.tolist()
a.append(7)
a.insert(k, 8)
a.extend([9, 10])
last = a.pop()
del a[1]
a[0] = last
a.reverse()
return torch.tensor([1] + a + a[::-2] + a[k:] * 2 + a[-9:2]), len(a), a[-1], torch.tensor([5] * len(x) + [0]))",
                           {"x:int64[n] in 0..99", "k:int in -3..3"}));
}

TEST(Lists, TensorsOfRunTimeLength) {
  EXPECT_TRUE(MatchesTorch(R"(
a = xs.copy()
a.append(y)
a.insert(k, y * 2)
a.extend(xs)
a[0] = a.pop() + 1
a.reverse()
return torch.cat([y] + a + a[::-2] + a[k:] * 2), len(a), a[-1])",
                           {"xs:list float32[n,2]", "y:float32[1,2]", "k:int in -2..2"}));
}

TEST(Lists, AWriteThatASequenceWouldHideIsRefused) {
  EXPECT_TRUE(
      IsRefused("a = [x + 1, x + 2]\na[i].add_(1)\nreturn a[0]", {"x:float32[2]", "i:int in 0..1"}, "share memory"));
}

TEST(Lists, AnIndexOutOfRangeIsRefused) { EXPECT_TRUE(IsRefused("x.shape[2]", {"x:float32[n]"}, "out of range")); }

}  // namespace
}  // namespace tsonnx::testing
