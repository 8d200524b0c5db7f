#include "lib/serialize/transpose.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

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

constexpr size_t kLine = 64;
constexpr size_t kTileRows = 128;
constexpr size_t kTileWidth = 16 * kLine;  // long enough that the processor reads ahead
constexpr size_t kTileStride = kTileWidth + kLine;

// Rows that lie a power of two apart push each other out of the cache. So a tile is first copied to where its rows do
// not, and each line of either matrix is then touched once.
template <size_t kSize>
void Transpose(Source from, Target to, size_t rows, size_t columns) {
  constexpr size_t kRowsAhead = 4;  // the processor does not guess that the rows below come next
  thread_local std::vector<std::byte> buffer(kTileRows * kTileStride);
  std::byte* tile = buffer.data();
  for (size_t i = 0; i < rows; i += kTileRows) {
    for (size_t j = 0; j < columns; j += kTileWidth / kSize) {
      const size_t height = std::min(kTileRows, rows - i);
      const size_t width = std::min(kTileWidth / kSize, columns - j);
      for (size_t row = 0; row < height; ++row) {
        const std::byte* ahead = from.At(std::min(i + row + kRowsAhead, rows - 1), j, kSize);
        for (size_t at = 0; at < width * kSize; at += kLine)
          __builtin_prefetch(ahead + at, /*write=*/0, /*locality=*/2);
        std::memcpy(&tile[row * kTileStride], from.At(i + row, j, kSize), width * kSize);
      }
      TransposeTile<kSize>({tile, kTileStride}, {to.At(j, i, kSize), to.stride}, height, width);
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
