#pragma once

#include <string_view>

#include "lib/lowering/value.h"

namespace tsonnx::lowering {

// A sparse tensor of any layout, as coordinates. Elements with the same ones add up. In the walk it is a Record.
struct SparseTensor {
  static constexpr std::string_view kType = "sparse tensor";

  static bool Is(const Value& value) { return value.is<Record>() && value.as<Record>().type == kType; }
  static SparseTensor Of(const Value& value) {
    const Values& fields = value.as<Record>().fields;
    SparseTensor sparse{fields[0].as<Tensor>(), fields[1].as<Tensor>()};
    for (const Value& size : *fields[2].children()) sparse.shape.push_back(size.as<Scalar>().ToDim());
    return sparse;
  }
  operator Value() const {
    return Record{std::string(kType), {"indices", "values", "shape"}, {indices, values, shape}};
  }

  Tensor indices;  // int64[rank, count]
  Tensor values;   // [count]
  Dims shape;
};

}  // namespace tsonnx::lowering
