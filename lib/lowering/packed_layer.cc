#include "lib/lowering/packed_layer.h"

#include <string_view>

namespace tsonnx::lowering {
namespace {

int64_t KnownInteger(const Value& value) { return value.as<Scalar>().ToDim().known().value_or(0); }

Ints KnownIntegers(const Value& value) {
  Ints integers;
  for (const Value& item : value.as<List>().items) integers.push_back(KnownInteger(item));
  return integers;
}

}  // namespace

PackedLayer PackedLayer::From(const Value& value) {
  const auto& record = value.as<Record>();
  const auto* bias = record.field("bias").get_if<Tensor>();
  return {.weight = record.field("weight").as<Tensor>(),
          .bias = bias != nullptr ? std::optional(*bias) : std::nullopt,
          .heeds_reduce_range = KnownInteger(record.field("heeds_reduce_range")) != 0,
          .stride = KnownIntegers(record.field("stride")),
          .padding = KnownIntegers(record.field("padding")),
          .output_padding = KnownIntegers(record.field("output_padding")),
          .dilation = KnownIntegers(record.field("dilation")),
          .groups = KnownInteger(record.field("groups")),
          .transposed = KnownInteger(record.field("transposed")) != 0};
}

Value PackedLayer::ToValue() const {
  return Record{.type = "packed parameters",
                .names = {"weight", "bias", "heeds_reduce_range", "stride", "padding", "output_padding", "dilation",
                          "groups", "transposed"},
                .fields = {weight, bias ? Value(*bias) : Value(None{}), heeds_reduce_range, ir::ToDims(stride),
                           ir::ToDims(padding), ir::ToDims(output_padding), ir::ToDims(dilation), groups, transposed}};
}

PackedCell PackedCell::From(const Value& value) {
  const auto& record = value.as<Record>();
  return {.input = PackedLayer::From(record.field("input")),
          .hidden = PackedLayer::From(record.field("hidden")),
          .reduce_range = KnownInteger(record.field("reduce_range")) != 0};
}

Value PackedCell::ToValue() const {
  return Record{.type = "packed cell parameters",
                .names = {"input", "hidden", "reduce_range"},
                .fields = {input.ToValue(), hidden.ToValue(), reduce_range}};
}

}  // namespace tsonnx::lowering
