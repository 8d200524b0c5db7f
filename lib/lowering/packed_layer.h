#pragma once

#include <cstdint>
#include <optional>

#include "lib/lowering/value.h"

// The packed parameters of quantized layers, and the Records as which they travel through a program.

namespace tsonnx::lowering {

// Of a linear layer, a convolution or an embedding table.
struct PackedLayer {
  Tensor weight;  // quantized or float16; that of a 1-d convolution has a spatial axis of 1 before its own
  std::optional<Tensor> bias;
  bool heeds_reduce_range = true;  // QNNPACK does not

  Ints stride;
  Ints padding;
  Ints output_padding;
  Ints dilation;
  int64_t groups = 1;
  bool transposed = false;

  static PackedLayer From(const Value& value);
  Value ToValue() const;
};

// Of one direction of one recurrent layer.
struct PackedCell {
  PackedLayer input;
  PackedLayer hidden;
  bool reduce_range = false;

  static PackedCell From(const Value& value);
  Value ToValue() const;
};

}  // namespace tsonnx::lowering
