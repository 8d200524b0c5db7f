#include "lib/serialize/transpose.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace tsonnx::serialize {
namespace {

using Source = Matrix<const std::byte>;
using Target = Matrix<std::byte>;

// Four 32-bit elements, which the compiler keeps in one vector register.
using Lanes = uint32_t __attribute__((vector_size(16)));

void Transpose4x4(Source from, Target to) {
  const auto load = [&](size_t row) {
    Lanes lanes;
    std::memcpy(&lanes, from.At(row, 0, 0), sizeof lanes);
    return lanes;
  };
  const auto store = [&](size_t row, Lanes lanes) { std::memcpy(to.At(row, 0, 0), &lanes, sizeof lanes); };
  const Lanes top_left = __builtin_shufflevector(load(0), load(1), 0, 4, 1, 5);
  const Lanes top_right = __builtin_shufflevector(load(0), load(1), 2, 6, 3, 7);
  const Lanes bottom_left = __builtin_shufflevector(load(2), load(3), 0, 4, 1, 5);
  const Lanes bottom_right = __builtin_shufflevector(load(2), load(3), 2, 6, 3, 7);
  store(0, __builtin_shufflevector(top_left, bottom_left, 0, 1, 4, 5));
  store(1, __builtin_shufflevector(top_left, bottom_left, 2, 3, 6, 7));
  store(2, __builtin_shufflevector(top_right, bottom_right, 0, 1, 4, 5));
  store(3, __builtin_shufflevector(top_right, bottom_right, 2, 3, 6, 7));
}

template <size_t kSize>
void TransposeTile(Source from, Target to, size_t rows, size_t columns) {
  if (kSize == 4 && rows % 4 == 0 && columns % 4 == 0) {
    for (size_t j = 0; j < columns; j += 4) {
      for (size_t i = 0; i < rows; i += 4) {
        Transpose4x4({from.At(i, j, kSize), from.stride}, {to.At(j, i, kSize), to.stride});
      }
    }
    return;
  }
  for (size_t j = 0; j < columns; ++j) {
    for (size_t i = 0; i < rows; ++i) std::memcpy(to.At(j, i, kSize), from.At(i, j, kSize), kSize);
  }
}

// Tiles are one cache line on each side, so that every line is fetched once. The processor cannot guess that the
// tile below comes later, so it is told.
template <size_t kSize>
void Transpose(Source from, Target to, size_t rows, size_t columns) {
  constexpr size_t kTile = 64 / kSize;
  for (size_t i = 0; i < rows; i += kTile) {
    for (size_t j = 0; j < columns; j += kTile) {
      for (size_t below = i + kTile; below < std::min(i + 2 * kTile, rows); ++below) {
        __builtin_prefetch(from.At(below, j, kSize), /*write=*/0, /*locality=*/2);
      }
      TransposeTile<kSize>({from.At(i, j, kSize), from.stride}, {to.At(j, i, kSize), to.stride},
                           std::min(kTile, rows - i), std::min(kTile, columns - j));
    }
  }
}

}  // namespace

void Transpose(Source from, Target to, size_t rows, size_t columns, size_t element_size) {
  switch (element_size) {
    case 1:
      return Transpose<1>(from, to, rows, columns);
    case 2:
      return Transpose<2>(from, to, rows, columns);
    case 4:
      return Transpose<4>(from, to, rows, columns);
    default:
      return Transpose<8>(from, to, rows, columns);
  }
}

}  // namespace tsonnx::serialize
