#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(ListSearches, StaticListsOfRunTimeNumbers) {
  EXPECT_TRUE(MatchesTorch(R"(
a = [2, len(x), k, 2]
found = (k in [1, 3], a.count(2), a.index(k), sum(a), min(a), max(a), any([k > 2, False]), all(a), sum([0.5, k / 2]))
ordered = sorted(a)
a.remove(k)
return found, ordered, torch.tensor(a))",
                           {"x:float32[n]", "k:int in 0..4"}));
}

TEST(ListSearches, ListsOfRunTimeLength) {
  EXPECT_TRUE(MatchesTorch(R"(
a: List[int] = x.tolist()
found = (2 in a, a.count(2), sum(a), any(a), all(a))
a.append(2)
a.sort(reverse=True)
place = a.index(2)
extremes = (min(a), max(a))
a.remove(2)
return found, place, extremes, torch.tensor(a))",
                           {"x:int64[n] in 0..3"}));
}

TEST(ListSearches, OnlyALeadingNaNIsExtreme) {
  EXPECT_TRUE(MatchesTorch("a: List[float] = x.tolist()\nreturn max(a), min(a), max(a[1:] + [0.0]), sum(a[:1])",
                           {"x:float32[n] = 1, nan, 3, -2"}));
}

TEST(ListSearches, StringsAndTuples) {
  EXPECT_TRUE(MatchesTorch(R"(
names = ['gpu', x.device.type, 'a']
names.sort()
pairs = sorted([(2, 1.5), (x.dim(), 4.0), (1, 0.5)])
return names.index('cpu'), 'b' in names, any(names), pairs)",
                           {"x:float32[n]"}));
  EXPECT_TRUE(IsRefused("[2, 3].index(x.dim())", {"x:float32[n]"}, "not in the list"));
}

}  // namespace
}  // namespace tsonnx::testing
