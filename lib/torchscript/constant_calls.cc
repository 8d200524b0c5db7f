#include "lib/torchscript/constant_calls.h"

#include <optional>
#include <string>

#include "lib/aten/aten_bridge.h"
#include "lib/aten/quiet_aten.h"
#include "lib/lowering/context.h"
#include "lib/lowering/environment.h"
#include "lib/lowering/references.h"

namespace tsonnx::torchscript {
namespace {

using lowering::Value;

std::optional<c10::IValue> ToNumber(const lowering::Scalar& number) {
  if (!number.known()) return std::nullopt;
  if (number.is_int()) return *number.ToDim().known();
  return number.is_bool() ? c10::IValue(*number.known() != 0) : c10::IValue(*number.known());
}

// A copy of a resolved value, if it is constant.
std::optional<c10::IValue> ToConstant(const Value& value, const c10::TypePtr& type) {
  if (value.is<lowering::None>()) return c10::IValue();
  if (const auto* text = value.get_if<std::string>()) return *text;
  if (const auto* number = value.get_if<lowering::Scalar>()) return ToNumber(*number);
  if (const auto* tensor = value.get_if<lowering::Tensor>()) {
    if (tensor->constant() == nullptr || !tensor->is_plain()) return std::nullopt;
    return aten::ToAten(*tensor->constant()).clone();
  }
  if (!value.is<lowering::List>() || type->kind() != c10::TypeKind::ListType) return std::nullopt;
  c10::impl::GenericList list(type->containedType(0));
  for (const Value& item : *value.children()) {
    std::optional<c10::IValue> constant = ToConstant(item, type->containedType(0));
    if (!constant) return std::nullopt;
    list.push_back(*std::move(constant));
  }
  return list;
}

bool OnlyComputes(const torch::jit::Node& node) {
  return node.kind().is_aten() && !node.outputs().empty() && !node.hasSideEffects() && !node.isNondeterministic();
}

}  // namespace

void RaiseIfTorchDoes(lowering::Context& context, const torch::jit::Node& node, const lowering::Values& arguments) {
  if (&context.builder().graph() == &context.builder().model().main || !OnlyComputes(node)) return;
  const aten::QuietAten quiet;
  torch::jit::Stack stack;
  for (size_t i = 0; i < arguments.size(); ++i) {
    std::optional<c10::IValue> constant = ToConstant(Resolve(context, arguments[i]), node.input(i)->type());
    if (!constant) return;
    stack.push_back(*std::move(constant));
  }
  try {
    node.getOperation()(stack);
  } catch (const c10::NotImplementedError&) {
    return;  // on another device it may well run
  } catch (const c10::Error& error) {
    lowering::Raise(error.msg());
  }
}

}  // namespace tsonnx::torchscript
