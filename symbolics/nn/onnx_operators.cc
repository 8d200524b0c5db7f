// torch.onnx.ops: operators that stand for a node of ONNX.

#include <algorithm>

#include "lib/lowering/context.h"
#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics::onnx_operators {
namespace {

// An attribute is left out where the argument is 0, which is the default of both.
ir::Attributes IntegerAttributes(Call& call, std::initializer_list<const char*> names) {
  ir::Attributes attributes;
  for (const char* name : names) {
    const Scalar value = call.scalar(name, 0);
    Require(value.known().has_value(), "`", name, "` must be known when exporting");
    if (!value.Is(0)) attributes.emplace_back(name, static_cast<int64_t>(*value.known()));
  }
  return attributes;
}

std::vector<Input> Operands(Call& call, std::initializer_list<const char*> names) {
  std::vector<Input> operands;
  for (const char* name : names) operands.emplace_back(call.optional_tensor(name));
  while (!call.has(names.begin()[operands.size() - 1])) operands.pop_back();
  return operands;
}

// [batch, length, heads * size]  =>  [batch, heads, length, size]
Tensor ByHead(const Tensor& x, int64_t heads) {
  if (x.rank() == 4) return x;
  return Permute(Reshape(x, {x.size(0), x.size(1), heads, FloorDiv(x.size(2), heads)}), {0, 2, 1, 3});
}

// Runtimes take the optional outputs only in some combinations, so those that are seldom used come from other nodes.
Value Attention(Call& call) {
  const std::vector<Input> operands = Operands(call, {"Q", "K", "V", "attn_mask", "past_key", "past_value"});
  ir::Attributes attributes = IntegerAttributes(
      call, {"is_causal", "kv_num_heads", "q_num_heads", "qk_matmul_output_mode", "softmax_precision"});
  if (call.has("scale")) attributes.emplace_back("scale", call.real("scale"));
  if (call.real("softcap", 0) != 0) attributes.emplace_back("softcap", call.real("softcap"));
  const Tensor scores = EmitMany(4, "Attention", operands, attributes).back();
  const Tensors results = EmitMany(call.has("past_key") ? 3 : 1, "Attention", operands, attributes);
  if (call.has("past_key")) return Tuple{{results[0], results[1], results[2], scores}};
  const int64_t heads = call.integer("kv_num_heads", 0);
  return Tuple{{results[0], ByHead(call.tensor("K"), heads), ByHead(call.tensor("V"), heads), scores}};
}

ir::ValueList AsValues(const std::vector<std::optional<Tensor>>& tensors) {
  ir::ValueList values;
  for (const std::optional<Tensor>& tensor : tensors) values.push_back(tensor ? tensor->value() : nullptr);
  return values;
}

Value RotaryEmbedding(Call& call) {
  const Tensor x = call.tensor("x");
  ir::ValueList operands = AsValues({x, call.tensor("cos_cache"), call.tensor("sin_cache")});
  if (call.has("position_ids")) operands.push_back(call.tensor("position_ids").value());
  const ir::Attributes attributes = IntegerAttributes(call, {"interleaved", "num_heads", "rotary_embedding_dim"});
  return Tensor(call,
                call.context().builder().EmitTyped("RotaryEmbedding", operands, attributes, {x.value()->type}).front());
}

// Each attribute is a range of one of three lists, by its type: "i", "f" or "s", with an "s" after it for a list.
ir::Attributes EncodedAttributes(Call& call) {
  const auto items = [&](const char* name) { return call.value(name).as<List>().items; };
  const Values keys = items("attr_keys");
  const Values types = items("attr_types");
  const Values places = items("attr_pos");
  const Ints integers = call.integers("attr_ints");
  const std::vector<double> reals = call.reals("attr_floats");
  std::vector<std::string> texts;
  for (const Value& text : items("attr_strs")) texts.push_back(text.as<std::string>());

  ir::Attributes attributes;
  for (size_t i = 0; i < keys.size(); ++i) {
    const auto& type = types.at(i).as<std::string>();
    const auto end = [&](size_t which) {
      return places.at(i).children()->at(which).as<Scalar>().ToDim().known().value_or(-1);
    };
    const auto add = [&]<typename Item>(const auto& all) {
      Require(end(0) >= 0 && end(0) <= end(1) && end(1) <= std::ssize(all), "its attributes do not fit together");
      const std::vector<Item> part(all.begin() + end(0), all.begin() + end(1));
      const auto& key = keys[i].as<std::string>();
      attributes.push_back(type.size() == 1 ? ir::Attribute(key, part.at(0)) : ir::Attribute(key, part));
    };
    if (type.starts_with('i')) add.template operator()<int64_t>(integers);
    if (type.starts_with('f')) add.template operator()<float>(reals);
    if (type.starts_with('s')) add.template operator()<std::string>(texts);
  }
  return attributes;
}

Value AnyNode(Call& call) {
  call.ignore({"metadata_props_keys", "metadata_props_values"});
  const bool has_one_output = call.has("shape");
  const Values shapes = has_one_output ? Values{call.value("shape")} : call.value("shapes").as<List>().items;
  std::vector<ir::Type> types;
  for (const int64_t dtype : call.integers(has_one_output ? "onnx_dtype" : "onnx_dtypes")) {
    Dims shape;
    for (const Value& size : shapes.at(types.size()).as<List>().items) shape.push_back(size.as<Scalar>().ToDim());
    types.push_back(ir::Type::Tensor(ir::FromOnnxCode(dtype), std::move(shape)));
  }
  const std::string domain = call.string("domain", "");
  ir::Builder& builder = call.context().builder();
  if (const int64_t version = call.integer("version", 0); version > 0 && !domain.empty()) {
    builder.model().custom_opsets[domain] = static_cast<int>(version);
  }
  Tensors outputs;
  const std::string op = domain.empty() ? call.string("op_type") : absl::StrCat(domain, "::", call.string("op_type"));
  for (ir::Value* output :
       builder.EmitTyped(op, AsValues(call.optional_tensors("inputs")), EncodedAttributes(call), types)) {
    outputs.emplace_back(call, output);
  }
  return has_one_output ? Value(outputs.front()) : outputs;
}

}  // namespace

void Register(Registry& registry) {
  registry.Add("onnx::Attention.opset23", Attention);
  registry.Add("onnx::RotaryEmbedding.opset23", RotaryEmbedding);
  registry.Add({"onnx_symbolic::_symbolic", "onnx_symbolic::_symbolic_multi_out"}, AnyNode);
}

}  // namespace tsonnx::symbolics::onnx_operators
