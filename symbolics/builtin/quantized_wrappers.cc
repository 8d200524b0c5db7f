#include "symbolics/builtin/quantized_wrappers.h"

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lib/lowering/packed_layer.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/quantization.h"

namespace tsonnx::symbolics {
namespace {

using Arguments = std::vector<std::pair<std::string, Value>>;
using ResultRule = Quantization (*)(const Tensor& input);

Quantization SameAsInput(const Tensor& input) { return PerTensorQuantizationOf(input); }

// All of the dtype's integers, spread from `low` up to 1.
template <int low>
Quantization FixedRange(const Tensor& input) {
  const DType stored = ir::StoredAs(input.dtype());
  const double scale = (1.0 - low) / (ir::Highest(stored) - ir::Lowest(stored) + 1);
  return PerTensor(input.context(), scale, static_cast<int64_t>(ir::Lowest(stored) - low / scale), stored);
}

// Replaces each quantized tensor inside `values`, and gives the first as it was.
std::optional<Tensor> DequantizeInPlace(Values& values) {
  std::optional<Tensor> first;
  for (Value& value : values) {
    std::optional<Tensor> found;
    if (Values* items = value.children()) found = DequantizeInPlace(*items);
    if (const auto* tensor = value.get_if<Tensor>(); tensor != nullptr && tensor->quantization() != nullptr) {
      found = *tensor;
      value = Dequantize(*found);
    }
    if (!first) first = found;
  }
  return first;
}

// Indices and truth values stay as they are.
Value Requantize(Value result, const Tensor& input, ResultRule rule) {
  if (Values* items = result.children()) {
    for (Value& item : *items) item = Requantize(item, input, rule);
  }
  const auto* tensor = result.get_if<Tensor>();
  return tensor != nullptr && ir::IsFloating(tensor->dtype()) ? Quantize(*tensor, rule(input)) : result;
}

// The dispatcher has promoted nothing, so numbers are still to be made float32.
Value RunInFloat32(const Symbolic& symbolic, Call& call) {
  for (size_t i = 0; i < call.size(); ++i) call.SetOperandType(i, kFloat32);
  return symbolic(call);
}

void Wrap(Registry& registry, Keys keys, ResultRule rule) {
  for (const std::string_view key : keys) {
    Registration* registration = registry.Edit(key);
    if (registration == nullptr || registration->takes_quantized) continue;
    registration->takes_quantized = true;
    registration->symbolic = [on_floats = std::move(registration->symbolic), rule](Call& call) {
      const std::optional<Tensor> input = DequantizeInPlace(call.arguments());
      if (!input) return on_floats(call);
      return Requantize(RunInFloat32(on_floats, call), *input, rule);
    };
  }
}

using FloatOperator = std::function<Value(Context&, const Arguments&)>;

// The symbolic that is registered under `key`, to be called with arguments by name.
FloatOperator Borrow(Registry& registry, std::string_view key) {
  const Registration* registration = registry.Edit(key);
  return [symbolic = registration != nullptr ? registration->symbolic : nullptr, key](Context& context,
                                                                                      const Arguments& arguments) {
    Require(symbolic != nullptr, "it needs ", key, ", which is not supported");
    Schema schema{.name = std::string(key.substr(0, key.find('.')))};
    Values values;
    for (const auto& [name, value] : arguments) {
      schema.arguments.push_back({.name = name});
      values.push_back(value);
    }
    Call call(context, schema, std::move(values), {});
    return RunInFloat32(symbolic, call);
  };
}

// The quantized operators `keys` are `float_key` on their dequantized arguments, which have the same names but for the
// first and the statistics of a batch norm. `further` are those that only the float operator has.
Registration& Derive(Registry& registry, Keys keys, std::string_view float_key, const Arguments& further = {}) {
  const auto symbolic = [on_floats = Borrow(registry, float_key), further](Call& call) -> Value {
    const Tensor input = call.value(0).as<Tensor>();
    const Quantization result = call.has("output_scale") ? OutputQuantization(call, input) : SameAsInput(input);
    DequantizeInPlace(call.arguments());
    Arguments arguments = {{"self", call.value(0)}};
    for (size_t i = 1; i < call.size(); ++i) {
      const std::string& name = call.schema().arguments[i].name;
      arguments.emplace_back(name == "mean" || name == "var" ? "running_" + name : name, call.value(i));
    }
    arguments.emplace_back("input", call.value(0));
    arguments.insert(arguments.end(), further.begin(), further.end());
    return QuantizeResult(call, on_floats(call, arguments).as<Tensor>(), result);
  };
  return registry.Add(keys, symbolic).TakingQuantized().WithContiguousResult(false);
}

// For an operator that can write to its input though its schema does not say so.
void HonourInplaceFlag(Registration& registration) {
  registration.MayAlias().symbolic = [functional = std::move(registration.symbolic)](Call& call) {
    Value result = functional(call);
    if (call.flag("inplace")) call.Overwrite("qx", result);
    return result;
  };
}

// Only the rows that are looked up are dequantized.
Tensor LookUp(Call& call) {
  const Tensor table = PackedLayer::From(call.value("weight")).weight;
  const Tensor indices = call.tensor("indices");
  const Tensor flat = Flatten(indices);
  const Quantization& rows = *table.quantization();
  const Tensor found = Dequantize(Tensor::Quantized(
      Gather(table.stored(), 0, flat), {Gather(rows.scale, 0, flat), Gather(rows.zero_point, 0, flat), rows.axis}));
  Dims shape = indices.shape();
  shape.push_back(table.size(1));
  return Reshape(found, shape);
}

// PyTorch sums the bags whatever the mode says.
Symbolic SumOfBags(Registry& registry) {
  return [embedding_bag = Borrow(registry, "aten::embedding_bag")](Call& call) -> Value {
    call.ignore({"mode", "scale_grad_by_freq"});
    const Tensor rows = LookUp(call);
    const std::optional<Tensor> weights = call.optional_tensor("per_sample_weights");
    const Tensor weighted = weights ? rows * Unsqueeze(Cast(*weights, kFloat32), -1) : rows;
    if (rows.rank() == 3) return Sum(weighted, {1});
    const Value results = embedding_bag(call, {{"weight", weighted},
                                               {"indices", Iota(call, rows.size(0))},
                                               {"offsets", Cast(call.tensor("offsets"), kInt64)},
                                               {"mode", 0},
                                               {"include_last_offset", call.value("include_last_offset")}});
    return results.as<Tuple>().items.front();
  };
}

void DeriveOperators(Registry& registry) {
  Derive(registry, {"quantized::celu"}, "aten::celu");
  Derive(registry, {"quantized::clamp"}, "aten::clamp");
  Derive(registry, {"quantized::elu"}, "aten::elu");
  Derive(registry, {"quantized::hardswish"}, "aten::hardswish");
  Derive(registry, {"quantized::leaky_relu"}, "aten::leaky_relu");
  Derive(registry, {"quantized::prelu"}, "aten::prelu");
  HonourInplaceFlag(Derive(registry, {"quantized::relu6"}, "aten::relu6"));
  Derive(registry, {"quantized::sigmoid"}, "aten::sigmoid");
  Derive(registry, {"quantized::softmax"}, "aten::softmax.int");
  Derive(registry, {"quantized::threshold"}, "aten::threshold");

  Derive(registry, {"quantized::max_pool1d", "aten::quantized_max_pool1d"}, "aten::max_pool1d");
  Derive(registry, {"quantized::max_pool2d", "aten::quantized_max_pool2d"}, "aten::max_pool2d");
  Derive(registry, {"aten::quantized_max_pool3d"}, "aten::max_pool3d");

  Derive(registry, {"quantized::layer_norm"}, "aten::layer_norm");
  Derive(registry, {"quantized::group_norm"}, "aten::group_norm");
  Derive(registry, {"quantized::instance_norm"}, "aten::instance_norm", {{"use_input_stats", true}});
  Derive(registry,
         {"aten::quantized_batch_norm", "quantized::batch_norm", "quantized::batch_norm_relu",
          "quantized::batch_norm1d", "quantized::batch_norm1d_relu", "quantized::batch_norm2d",
          "quantized::batch_norm2d_relu", "quantized::batch_norm3d", "quantized::batch_norm3d_relu"},
         "aten::batch_norm", {{"training", false}});

  registry.Add({"quantized::embedding_byte", "quantized::embedding_4bit"}, LookUp).TakingQuantized();
  registry.Add({"quantized::embedding_bag_byte", "quantized::embedding_bag_4bit"}, SumOfBags(registry))
      .TakingQuantized();
}

void WrapOperators(Registry& registry) {
  Wrap(registry, {"aten::sigmoid", "aten::hardsigmoid"}, FixedRange<0>);
  Wrap(registry, {"aten::tanh"}, FixedRange<-1>);
  Wrap(registry,
       {"aten::relu", "aten::relu6", "aten::hardtanh", "aten::leaky_relu", "aten::gelu", "aten::threshold",
        "aten::clamp"},
       SameAsInput);
  Wrap(registry,
       {"aten::max_pool1d", "aten::max_pool2d", "aten::max_pool3d", "aten::avg_pool1d", "aten::avg_pool2d",
        "aten::avg_pool3d", "aten::adaptive_avg_pool1d", "aten::adaptive_avg_pool2d", "aten::adaptive_avg_pool3d",
        "aten::_adaptive_avg_pool2d", "aten::_adaptive_avg_pool3d"},
       SameAsInput);
  Wrap(registry,
       {"aten::upsample_nearest2d", "aten::upsample_nearest2d.vec", "aten::upsample_nearest3d",
        "aten::upsample_nearest3d.vec", "aten::_upsample_nearest_exact2d", "aten::_upsample_nearest_exact2d.vec",
        "aten::_upsample_nearest_exact3d", "aten::_upsample_nearest_exact3d.vec", "aten::upsample_bilinear2d",
        "aten::upsample_bilinear2d.vec"},
       SameAsInput);
  Wrap(registry,
       {"aten::mean", "aten::mean.dim", "aten::std.correction", "aten::max", "aten::max.dim", "aten::min",
        "aten::min.dim", "aten::topk", "aten::sort", "aten::sort.stable"},
       SameAsInput);
  // Moving the integers is not enough where another quantization, or a float value, comes in.
  Wrap(registry,
       {"aten::cat", "aten::stack", "aten::pad", "aten::constant_pad_nd", "aten::masked_fill.Scalar",
        "aten::masked_fill.Tensor", "aten::fill.Scalar", "aten::fill.Tensor", "aten::index_put"},
       SameAsInput);
  Wrap(registry,
       {"aten::eq.Scalar", "aten::eq.Tensor", "aten::ne.Scalar", "aten::ne.Tensor", "aten::lt.Scalar",
        "aten::lt.Tensor", "aten::le.Scalar", "aten::le.Tensor", "aten::gt.Scalar", "aten::gt.Tensor",
        "aten::ge.Scalar", "aten::ge.Tensor"},
       SameAsInput);
}

}  // namespace

void ExtendToQuantized(Registry& registry) {
  DeriveOperators(registry);
  WrapOperators(registry);
}

}  // namespace tsonnx::symbolics
