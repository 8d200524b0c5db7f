#include "lib/torchscript/attributes.h"

#include <ATen/ATen.h>

#include "lib/aten/aten_bridge.h"
#include "lib/aten/quiet_aten.h"
#include "lib/aten/schemas.h"
#include "lib/lowering/ops.h"
#include "lib/lowering/references.h"
#include "lib/lowering/sparse_tensor.h"
#include "lib/torchscript/packed_weights.h"
#include "lib/torchscript/training.h"

namespace tsonnx::torchscript {
namespace {

using lowering::Tensor;
using lowering::Value;
using HostObject = c10::intrusive_ptr<c10::ivalue::Object>;

std::string Child(const std::string& path, std::string_view name) {
  return path.empty() ? std::string(name) : absl::StrCat(path, ".", name);
}

Tensor AsQuantized(const Tensor& integers, const at::Tensor& tensor) {
  lowering::Context& context = integers.context();
  if (tensor.qscheme() == c10::kPerTensorAffine) {
    return Tensor::Quantized(integers, {lowering::Scalar(tensor.q_scale()).ToTensor(context, ir::DType::kFloat32),
                                        ScalarLike(integers, tensor.q_zero_point())});
  }
  ir::Require(tensor.qscheme() == c10::kPerChannelAffine, "a tensor has a quantization scheme that ONNX lacks");
  const auto constant = [&](const at::Tensor& values, ir::DType dtype) {
    return Constant(context, ir::TensorData::FromDoubles(dtype, {values.numel()}, aten::FromAten(values).ToDoubles()));
  };
  return Tensor::Quantized(
      integers, {constant(tensor.q_per_channel_scales(), ir::DType::kFloat32),
                 constant(tensor.q_per_channel_zero_points(), integers.dtype()), tensor.q_per_channel_axis()});
}

Value ImportSparse(lowering::Context& context, const at::Tensor& tensor, const std::string& name) {
  const aten::QuietAten quiet;
  const at::Tensor coordinates = (tensor.is_sparse() ? tensor : tensor.to_sparse()).coalesce();
  ir::Require(coordinates.dense_dim() == 0 && !tensor.is_complex(),
              "a sparse tensor must be real, and sparse along all its axes");
  const auto stored = [&](const at::Tensor& part, std::string_view its_name) {
    return Tensor(context, context.builder().Weight(aten::FromAten(part), name.empty() ? "" : Child(name, its_name)));
  };
  return lowering::SparseTensor{stored(coordinates._indices(), "indices"), stored(coordinates._values(), "values"),
                                ir::ToDims(tensor.sizes())};
}

}  // namespace

Attributes::TensorKey Attributes::KeyOf(const at::Tensor& tensor) {
  const bool is_plain =
      tensor.layout() == c10::kStrided && !tensor.is_nested() && !tensor.is_conj() && !tensor.is_neg();
  if (!is_plain) return {tensor.unsafeGetTensorImpl(), 0, {}, {}, tensor.scalar_type()};
  return {tensor.storage().unsafeGetStorageImpl(), tensor.storage_offset(), tensor.sizes().vec(),
          tensor.strides().vec(), tensor.scalar_type()};
}

// The walk may first meet a weight under another name, such as that of a recurrent layer's flat list.
void Attributes::Name(const c10::IValue& value, const std::string& path, bool is_weight) {
  if (value.isTensor() && value.toTensor().defined()) {
    const TensorKey key = KeyOf(value.toTensor());
    sharers_[std::get<0>(key)].emplace_back(value.toTensor(), path);
    if (is_weight) weights_.try_emplace(key, path, std::ssize(weights_));
  }
  if (value.isTensor() || value.isObject()) paths_.try_emplace(value.internalToPointer(), path);
  if (!value.isModule()) return;
  const c10::ivalue::Object& module = value.toObjectRef();
  const c10::ClassTypePtr type = module.type();
  for (const bool modules : {false, true}) {
    for (size_t i = 0; i < type->numAttributes(); ++i) {
      if (modules ? !module.getSlot(i).isModule() : !module.getSlot(i).isTensor()) continue;
      Name(module.getSlot(i), Child(path, type->getAttributeName(i)), type->is_parameter(i) || type->is_buffer(i));
    }
  }
}

Value Attributes::Constant(const c10::IValue& value) {
  if (std::optional<Value> plain = aten::ToStaticValue(value)) return Allocate(context_, *std::move(plain));
  const auto path = value.isTensor() || value.isObject() ? paths_.find(value.internalToPointer()) : paths_.end();
  return Import(value, path == paths_.end() ? "" : path->second);
}

Value Attributes::NewObject(const c10::ClassTypePtr& type) {
  auto object = std::make_shared<lowering::Object>(lowering::Object{.type = type->repr_str(), .host = type});
  for (size_t i = 0; i < type->numAttributes(); ++i) {
    object->slots[type->getAttributeName(i)] = context_.heap().Allocate(lowering::Uninitialized{});
  }
  return lowering::Ref{lowering::Ref::Kind::kObject, context_.heap().Allocate(std::move(object))};
}

c10::ClassTypePtr Attributes::ClassOf(const lowering::Object& object) {
  return object.inherited ? std::any_cast<const HostObject&>(object.host)->type()
                          : std::any_cast<c10::ClassTypePtr>(object.host);
}

bool Attributes::WasSavedInTraining(const lowering::Object& object) {
  if (!object.inherited || !ClassOf(object)->hasAttribute("training")) return false;
  const c10::IValue flag = std::any_cast<const HostObject&>(object.host)->getAttr("training");
  return flag.isBool() && flag.toBool();
}

lowering::CellId Attributes::Slot(lowering::Object& object, const std::string& name) {
  if (const auto found = object.slots.find(name); found != object.slots.end()) return found->second;
  const std::string path = Child(object.path, name);
  ir::Require(object.inherited && ClassOf(object)->hasAttribute(name), "there is no attribute `", path, "`");
  const auto& host = std::any_cast<const HostObject&>(object.host);
  const auto override = overrides_.find(path);
  Value value = override != overrides_.end() ? override->second
                : name == "training" && host->type()->is_module()
                    ? Value(TrainingFlag(mode_, WasSavedInTraining(object)))
                    : Import(host->getAttr(name), path);
  return object.slots[name] = state_.KeepSlot(std::move(value), path);
}

Value Attributes::Import(const c10::IValue& value, const std::string& name) {
  if (value.isTensor()) return value.toTensor().defined() ? ImportTensor(value.toTensor(), name) : lowering::None{};
  if (value.isList() || value.isGenericDict() || value.isObject()) {
    if (const auto found = mutables_.find(value.internalToPointer()); found != mutables_.end()) return found->second;
    Value imported = ImportMutable(value, name);
    return mutables_[value.internalToPointer()] = std::move(imported);
  }
  if (value.isTuple()) {
    lowering::Tuple tuple{.names = aten::FieldNames(*value.toTupleRef().type())};
    for (const c10::IValue& item : value.toTupleRef().elements()) {
      tuple.items.push_back(Import(item, Child(name, absl::StrCat(tuple.items.size()))));
    }
    return tuple;
  }
  if (value.isEnum()) {
    const auto member = value.toEnumHolder();
    return lowering::Record{
        member->qualifiedClassName(), {"name", "value"}, {member->name(), Import(member->value(), name)}};
  }
  std::optional<Value> plain = aten::ToStaticValue(value);
  ir::Require(plain.has_value(), "a constant or attribute of type ", value.tagKind(), " is not supported");
  return *std::move(plain);
}

Value Attributes::ImportMutable(const c10::IValue& value, const std::string& name) {
  if (value.isList()) {
    lowering::List list;
    for (const c10::IValue& item : value.toListRef()) {
      list.items.push_back(Import(item, name.empty() ? name : Child(name, absl::StrCat(list.items.size()))));
    }
    return state_.KeepContainer(std::move(list), name);
  }
  if (value.isGenericDict()) {
    lowering::Dict dict;
    for (const auto& entry : value.toGenericDict()) {
      // By position, since names reach the file and a key is the model's own text.
      const std::string key = absl::StrCat(dict.keys.size());
      dict.keys.push_back(Import(entry.key(), name));
      dict.values.push_back(Import(entry.value(), name.empty() ? name : Child(name, key)));
    }
    return state_.KeepContainer(std::move(dict), name);
  }
  const HostObject host = value.toObject();
  if (value.isCustomClass()) {
    std::optional<Value> unpacked = UnpackWeights(context_, value, name);
    ir::Require(unpacked.has_value(), "an object of the C++ class ", host->type()->repr_str(), " cannot be exported");
    return *std::move(unpacked);
  }
  auto object = std::make_shared<lowering::Object>(
      lowering::Object{.type = host->type()->repr_str(), .path = name, .inherited = true, .host = host});
  return lowering::Ref{lowering::Ref::Kind::kObject, state_.KeepSlot(std::move(object), name)};
}

Value Attributes::ImportTensor(const at::Tensor& tensor, const std::string& name) {
  const TensorKey key = KeyOf(tensor);
  if (const auto found = tensors_.find(key); found != tensors_.end()) return found->second;
  if (tensor.is_sparse() || tensor.is_sparse_csr()) return tensors_[key] = ImportSparse(context_, tensor, name);
  ir::Require(tensor.layout() == c10::kStrided && !tensor.is_nested() && !tensor.is_meta(),
              name.empty() ? "a constant" : name, " is a nested, meta or MKL-DNN tensor");

  const auto weight = weights_.find(key);
  const std::string& label = weight != weights_.end() ? weight->second.name : name;
  ir::TensorData data = aten::FromAten(tensor);
  Tensor value = weight != weights_.end() ? state_.Weight(std::move(data), label, weight->second.order)
                 : label.empty()          ? lowering::Constant(context_, std::move(data))
                                          : Tensor(context_, context_.builder().Weight(std::move(data), label));
  if (tensor.is_complex()) value = Tensor::Complex(value);
  if (tensor.is_quantized()) value = AsQuantized(value, tensor);

  Value reference =
      state_.Keep(value, tensor.is_contiguous(), tensor.unsafeGetTensorImpl()->is_wrapped_number(), label);
  const auto [first, is_first] = storages_.try_emplace(std::get<0>(key), reference);
  if (!is_first) MayShareMemory(context_, reference, first->second);
  tensors_[key] = reference;
  // A write to this tensor must find the others in its storage, though the walk may only come to them later.
  for (const auto& [sharer, its_name] : std::exchange(sharers_[std::get<0>(key)], {})) ImportTensor(sharer, its_name);
  return reference;
}

}  // namespace tsonnx::torchscript
