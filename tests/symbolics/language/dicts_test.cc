#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Dicts, KeepInsertionOrder) {
  EXPECT_TRUE(MatchesTorch(R"(
d = {'b': x, 'a': x + 1}
d['c'] = d['a'] * 2
d['b'] = d.setdefault('d', -x) + d.setdefault('a', x)
d.update(dict([('e', x * 3), ('a', x * 4)]))
del d['c']
return d.values(), [len(item[0]) * item[1] for item in d.items()], len(d), 'c' in d, d.keys().index('d'))",
                           {"x:float32[n]"}));
}

TEST(Dicts, TakeEntriesOut) {
  EXPECT_TRUE(MatchesTorch(R"(
d = {1: x, 2: x + 1, 3: x + 2}
kept = d.copy()
taken = (d.pop(2), d.pop(7, -x), d.popitem(), d.get(3, x), d.get(9) is None)
d.clear()
return taken, len(d), len(kept), k in kept)",
                           {"x:float32[n]", "k:int in 0..5"}));
}

TEST(Dicts, ValuesKeepTheirIdentity) {
  EXPECT_TRUE(MatchesTorch("y = x + 1\nd = {'y': y}\ndict(d)['y'].mul_(2)\nreturn y", {"x:float32[n]"}));
}

TEST(Dicts, RefuseAMissingKey) {
  EXPECT_TRUE(IsRefused("d = {'a': x}\nreturn d['b']", {"x:float32[n]"}, "KeyError: b"));
}

TEST(Dicts, AreReadWithARunTimeKey) {
  EXPECT_TRUE(MatchesTorch("d = {1: x, 2: x + 1, 3: -x}\nreturn d[k] * 2", {"x:float32[n]", "k:int in 1..3"}));
  EXPECT_TRUE(MatchesTorch("d = {1: 7, 3: 9}\nreturn x * d.get(k, 2), k in d", {"x:float32[n]", "k:int in 0..3"}));
}

}  // namespace
}  // namespace tsonnx::testing
