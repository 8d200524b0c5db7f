#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

const std::string kRows = R"(
rows = torch.jit.annotate(List[Dict[str, Tensor]], [])
for i in range(x.size(0)):
  rows.append({"head": x[i, :i], "sum": x[i].sum()})
)";

TEST(Tables, HoldTuplesOfNumbersAndTensors) {
  EXPECT_TRUE(MatchesTorch(R"(
      pairs = torch.jit.annotate(List[Tuple[int, Tensor]], [])
      for i in range(x.size(0)):
        pairs.append((i * i, x[i]))
      total = torch.zeros(x.size(1))
      for weight, row in pairs:
        total += weight * row
      return total, len(pairs), pairs[-1][0])",
                           {"x:float32[n,m]"}));
}

TEST(Tables, WriteAChangedItemBack) {
  EXPECT_TRUE(MatchesTorch(kRows + R"(
for i, row in enumerate(rows):
  rows[i]["head"] = row["head"] * row["sum"]
  row["sum"] = row["head"].sum()
return torch.cat([row["head"] for row in rows]), torch.stack([row["sum"] for row in rows]))",
                           {"x:float32[n,m]"}));
}

TEST(Tables, ShareTheirItemsWithASlice) {
  EXPECT_TRUE(MatchesTorch(R"(
      shapes = [[i % 3, 5 - i] for i in range(x.size(0))]
      largest = shapes[0]
      for shape in shapes[1:]:
        for axis, size in enumerate(shape):
          largest[axis] = max(largest[axis], size)
      return largest[0], shapes[0][0], shapes[-1][1])",
                           {"x:float32[n]"}));
}

TEST(Tables, RefuseItemsOfDifferentForms) {
  EXPECT_TRUE(IsRefused(kRows + "rows.append({'other': x})\nreturn len(rows)", {"x:float32[n,m]"}, "same keys"));
}

TEST(Tables, RefuseAContainerThatIsUsedAfterItWentIn) {
  EXPECT_TRUE(IsRefused(R"(
      rows, row = torch.jit.annotate(List[List[int]], []), [0]
      for i in range(x.size(0)):
        row[0] = i
        rows.append(row)
      return rows[0][0])",
                        {"x:float32[n]"}, "used again"));
}

}  // namespace
}  // namespace tsonnx::testing
