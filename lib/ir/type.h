#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "lib/ir/dtype.h"
#include "lib/ir/shape.h"

namespace tsonnx::ir {

// An ONNX type: a tensor or a sequence of tensors, either of which may be optional. `dtype` and `shape` describe
// the tensors inside.
struct Type {
  DType dtype = DType::kFloat32;
  std::optional<Dims> shape;  // none when the rank is only known at run time
  bool sequence = false;
  bool optional = false;
  int likely_rank = 0;  // without a shape: the rank to declare on a graph output, where ONNX demands one

  static Type Tensor(DType dtype, std::optional<Dims> shape) { return {.dtype = dtype, .shape = std::move(shape)}; }

  bool is_tensor() const { return !sequence && !optional; }
  int declared_rank() const { return shape ? static_cast<int>(shape->size()) : likely_rank; }
  std::string ToString() const;  // "float32[batch, 3]", "sequence<int64[?]>"
};

bool IsEmpty(const Type& type);  // whether it is a tensor with an axis of size 0

// The narrowest type that holds both: sizes that may differ become Unknown. They must agree in all but shape.
Type Unite(const Type& a, const Type& b);

}  // namespace tsonnx::ir
