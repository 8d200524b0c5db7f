#pragma once

#include <cstddef>

namespace tsonnx::serialize {

// Row-major elements, of which consecutive rows start `stride` bytes apart.
template <typename Byte>
struct Matrix {
  Byte* data;
  size_t stride;

  Byte* At(size_t row, size_t column, size_t element_size) const { return data + row * stride + column * element_size; }
};

// Of `rows` by `columns` elements.
void Transpose(Matrix<const std::byte> from, Matrix<std::byte> to, size_t rows, size_t columns, size_t element_size);

}  // namespace tsonnx::serialize
