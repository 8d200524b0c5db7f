// Random expressions, built as Dims and as plain integers side by side.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <random>
#include <vector>

#include "lib/ir/dim.h"
#include "lib/ir/shape.h"

namespace tsonnx::ir {
namespace {

struct Sample {
  Dim dim;
  int64_t value;
};

int64_t PlainFloorDiv(int64_t a, int64_t b) {
  return static_cast<int64_t>(std::floor(static_cast<long double>(a) / static_cast<long double>(b)));
}

// Each symbol's example is its value, and each new expression is made of earlier ones.
class Expressions {
 public:
  explicit Expressions(int seed) : random_(seed) {
    for (const Bounds bounds : {kSizeBounds, kSizeBounds, Bounds{.lower = 1}, Bounds{}, Bounds{-3, 4}}) {
      const int64_t value = Between(std::max<int64_t>(bounds.lower, -6), std::min<int64_t>(bounds.upper, 6));
      pool_.push_back({Dim(Symbol{.id = std::ssize(pool_) + 1, .bounds = bounds, .example = value}), value});
    }
  }

  int64_t Between(int64_t least, int64_t most) { return least + static_cast<int64_t>(random_() % (most - least + 1)); }

  Sample Any() {
    const int64_t constant = Between(-3, 8);
    return Between(0, 3) == 0 ? Sample{constant, constant} : pool_[Between(0, std::ssize(pool_) - 1)];
  }

  Sample Grow() {
    std::optional<Sample> made;
    while (!made || std::abs(made->value) > 10000 || made->dim.complexity() > 30) {
      const Sample a = Any();
      made = Combine(a, Any());
    }
    return pool_.emplace_back(*made);
  }

 private:
  std::optional<Sample> Combine(const Sample& left, const Sample& right) {
    const auto& [a, x] = left;
    const auto& [b, y] = right;
    const int64_t operation = Between(0, 8);
    if (operation == 0) return Sample{a + b, x + y};
    if (operation == 1) return Sample{a - b, x - y};
    if (operation == 2) return Sample{a * b, x * y};
    if (operation == 3) return Sample{Min(a, b), std::min(x, y)};
    if (operation == 4) return Sample{Max(a, b), std::max(x, y)};
    if (y == 0) return std::nullopt;
    if (operation == 5) return Sample{FloorDiv(a, b), PlainFloorDiv(x, y)};
    if (operation == 6) return Sample{CeilDiv(a, b), -PlainFloorDiv(-x, y)};
    if (operation == 7) return Sample{Mod(a, b), x - (y * PlainFloorDiv(x, y))};
    if (x < 0 || y < 0 || (x != y && x != 1 && y != 1)) return std::nullopt;
    return Sample{Broadcast(a, b), x == 1 ? y : x};
  }

  std::mt19937 random_;
  std::vector<Sample> pool_;
};

bool Contradicts(Truth claim, bool fact) { return claim == (fact ? Truth::kNo : Truth::kYes); }

TEST(RandomDims, AgreeWithPlainIntegers) {
  for (int seed = 0; seed < 1500; ++seed) {
    Expressions expressions(seed);
    for (int step = 0; step < 20; ++step) {
      const auto [a, x] = expressions.Grow();
      const auto [b, y] = expressions.Any();
      ASSERT_EQ(a.AtExample(), x) << a.ToString();
      ASSERT_TRUE(a.bounds().lower <= x && x <= a.bounds().upper) << a.ToString();
      ASSERT_FALSE(Contradicts(Less(a, b), x < y)) << a.ToString() << " < " << b.ToString();
      ASSERT_FALSE(Contradicts(Equal(a, b), x == y)) << a.ToString() << " == " << b.ToString();
    }
  }
}

TEST(RandomDims, SliceAsPythonDoes) {
  for (int seed = 0; seed < 3000; ++seed) {
    Expressions expressions(seed);
    const Sample size = expressions.Grow();
    if (size.value < 0) continue;
    const Sample start = seed % 7 == 0 ? Sample{INT64_MIN, INT64_MIN} : expressions.Any();
    const Sample end = seed % 5 == 0 ? Sample{INT64_MAX, INT64_MAX} : expressions.Any();
    const int64_t step = expressions.Between(1, 3);
    const auto clamp = [&](int64_t i) { return std::clamp<int64_t>(i < 0 ? i + size.value : i, 0, size.value); };
    const SliceRange range = ResolveSlice(size.dim, start.dim, end.dim, step);
    ASSERT_EQ(range.start.AtExample(), clamp(start.value)) << range.start.ToString();
    ASSERT_EQ(range.length.AtExample(), (std::max<int64_t>(clamp(end.value) - clamp(start.value), 0) + step - 1) / step)
        << ToString(Dims{size.dim, start.dim, end.dim, range.length});
  }
}

// Multiplied out, the coefficients of this generator pass 2^63, though no value that it computes does.
TEST(RandomDims, StayRightWhenCoefficientsWrap) {
  int64_t value = 12345;
  Dim dim(Symbol{.id = 1, .bounds = kSizeBounds, .example = value});
  for (int step = 0; step < 6; ++step) {
    value = ((value * 1103515245) + 12345) % 2147483647;
    dim = Mod(dim * 1103515245 + 12345, 2147483647);
    ASSERT_EQ(dim.AtExample(), value);
    ASSERT_NE(Less(dim, value), Truth::kYes);
  }
}

}  // namespace
}  // namespace tsonnx::ir
