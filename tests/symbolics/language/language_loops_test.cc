#include <algorithm>

#include "absl/strings/str_cat.h"
#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Loops, CarryTensorsAndNumbers) {
  EXPECT_TRUE(MatchesTorch(R"(
total, count, scale = torch.zeros(2), 0, 1.0
for i in range(len(x)):
    total = total + x[i] * scale
    count += i
    scale /= 2
return total, count, scale)",
                           {"x:float32[n,2]"}));
}

TEST(Loops, Nest) {
  EXPECT_TRUE(MatchesTorch(R"(
total = torch.zeros(2)
for i in range(len(x)):
    for j in range(i):
        total += x[i] * x[j]
return total)",
                           {"x:float32[n,2]"}));
}

// Each level runs `step`, and then the next level once or twice.
std::string Nested(int depth, const std::string& step) {
  std::string program = "y, total, count, seen = x, torch.zeros(2), 0, [x[0]]\n";
  for (int level = 0; level < depth; ++level) {
    const std::string indent(level, ' ');
    absl::StrAppend(&program, indent, "for _ in range(min(len(x), ", level % 6 == 0 ? 2 : 1, ")):\n");
    absl::StrAppend(&program, indent, " ", step, "\n");
  }
  return program + "return y, total, count, torch.stack(seen)";
}

TEST(Loops, NestDeeply) {
  for (const char* step : {"y = y.sin()", "y = torch.cat([y, x])", "total += x[0]", "count = 1 - 2 * (count % 5)",
                           "seen.append(seen[-1] + 1)"}) {
    EXPECT_TRUE(MatchesTorch(Nested(7, step), {"x:float32[n,2]"})) << step;
    // Doubling with every level would pass the limit on steps.
    EXPECT_EQ(std::ranges::count(ExportOf(Nested(26, step), {"x:float32[n,2]"}).ops, "Loop"), 26) << step;
  }
}

TEST(Loops, CannotNestDeeperThanAFileCanHold) {
  EXPECT_TRUE(IsRefused(Nested(31, "y = y.sin()"), {"x:float32[n,2]"}, "nest more than 30 deep"));
}

TEST(Loops, BreakAndContinue) {
  EXPECT_TRUE(MatchesTorch(R"(
total = torch.zeros(2)
for row in x:
    if bool(row[0] < 0):
        continue
    total = total + row
    if bool(total[0] > 1):
        break
return total)",
                           {"x:float32[n,2]"}));
}

TEST(Loops, ReturnEarly) {
  EXPECT_TRUE(MatchesTorch(R"(
for i in range(len(x)):
    if bool(x[i, 0] > 0):
        return x[i], i
return torch.zeros(2), -1)",
                           {"x:float32[n,2]"}));
}

TEST(Loops, RunWhileAConditionHolds) {
  EXPECT_TRUE(MatchesTorch(R"(
steps = 0
while k != 1:
    k = k // 2 if k % 2 == 0 else 3 * k + 1
    steps += 1
while True:
    x = x * 0.5
    if bool(x.abs().sum() < 0.1):
        break
return steps, x)",
                           {"x:float32[n,2]", "k:int in 1..12"}));
}

TEST(Loops, BreakOutOfAStaticCount) {
  EXPECT_TRUE(MatchesTorch(R"(
for i in range(5):
    x = x * 2
    if bool(x.abs().sum() > 9):
        break
return x)",
                           {"x:float32[n,2]"}));
}

TEST(Loops, GrowShapes) {
  EXPECT_TRUE(MatchesTorch(R"(
tokens = torch.ones(1, 2)
for i in range(len(x)):
    tokens = torch.cat([tokens, tokens[-1:] * x[i] + tokens.size(0)])
return tokens)",
                           {"x:float32[n,2]"}));
}

TEST(Loops, FillLists) {
  EXPECT_TRUE(MatchesTorch(R"(
rows = [torch.ones(2)]
kept: List[int] = []
for i, row in enumerate(x):
    rows.append(rows[-1] + row)
    if bool(row[0] > 0):
        kept.append(i)
return torch.stack(rows), torch.tensor(kept, dtype=torch.int64), [row * 2 for row in x])",
                           {"x:float32[n,2]"}));
}

TEST(Loops, EmptyLists) {
  EXPECT_TRUE(MatchesTorch(R"(
stack = [x[:1], x * 2, x + 1]
total = torch.zeros(2)
while len(stack) > k:
    total = total + stack.pop().sum(0)
return total, len(stack))",
                           {"x:float32[n,2]", "k:int in 0..3"}));
}

TEST(Loops, FillListsOfContainers) {
  EXPECT_TRUE(MatchesTorch(R"(
results: List[Dict[str, Tensor]] = []
for row in x:
    results.append({'low': row.min(), 'twice': row * 2})
total = torch.zeros(2)
for result in results:
    total = total + result['twice'] - result['low']
return total)",
                           {"x:float32[n,2]"}));
}

TEST(Loops, ZipListsOfRunTimeLength) {
  EXPECT_TRUE(MatchesTorch(R"(
total = torch.zeros(2)
for item, row in zip(xs, x):
    total = total + item.sum(0) * row
return total)",
                           {"x:float32[n,2]", "xs:list float32[m,2]"}));
}

TEST(Loops, TurnNoneIntoATensor) {
  EXPECT_TRUE(MatchesTorch(R"(
state: Optional[Tensor] = None
for row in x:
    state = row if state is None else state * 0.5 + row
return state)",
                           {"x:float32[n,2]"}));
}

TEST(Loops, CarryOptionalTuples) {
  EXPECT_TRUE(MatchesTorch(R"(
state: Optional[Tuple[Tensor, int]] = None
for row in x:
    if state is None:
        state = (row, 1)
    else:
        state = (state[0] + row, state[1] + 1)
return torch.zeros(2) if state is None else state[0] / state[1])",
                           {"x:float32[n,2]"}));
}

TEST(Loops, UpdateDicts) {
  EXPECT_TRUE(MatchesTorch(R"(
d = {'sum': torch.zeros(2), 'same': x}
for row in x:
    d['sum'] = d['sum'] + row
return d['sum'], d['same'])",
                           {"x:float32[n,2]"}));
}

TEST(Loops, WriteThroughViews) {
  EXPECT_TRUE(MatchesTorch(R"(
y = torch.zeros_like(x)
first = y[:, 0]
for i in range(len(x)):
    y[i] = x[i] + first.sum()
    y[:i, 1] += 1
return y, first)",
                           {"x:float32[n,2]"}));
}

TEST(Loops, SwapVariables) {
  EXPECT_TRUE(MatchesTorch(R"(
a, b = x, x + 1
for _ in range(len(x)):
    a, b = b, a + b
return a, b)",
                           {"x:float32[n,2]"}));
}

TEST(Loops, DropPathsThatRaise) {
  EXPECT_TRUE(MatchesTorch(R"(
for i in range(len(x)):
    assert i < 50, 'at {}'.format(i)
    x = x + i
return x)",
                           {"x:float32[n,2]"}));
}

TEST(Loops, OfAShortStaticCountAreUnrolled) {
  EXPECT_EQ(ExportOf("for _ in range(3):\n    x = x.sin()\nreturn x", {"x:float32[n]"}).ops,
            std::vector<std::string>(3, "Sin"));
}

TEST(Loops, CannotAddKeysToADict) {
  EXPECT_TRUE(IsRefused(R"(
d = {'a': x}
for _ in range(len(x)):
    d['b'] = x
return len(d))",
                        {"x:float32[n,2]"}, "dict"));
}

}  // namespace
}  // namespace tsonnx::testing
