#include "lib/pt2/operators.h"
#include "lib/aten/versions.h"

#include <ATen/ATen.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace tsonnx::pt2 {
namespace {

c10::OperatorName NameOf(std::string_view target) {
  const std::vector<std::string> parts = absl::StrSplit(absl::StripPrefix(target, "torch.ops."), '.');
  ir::Require(parts.size() == 3, "tsonnx does not support the call of ", target);
  return {absl::StrCat(parts[0], "::", parts[1]), parts[2] == "default" ? "" : parts[2]};
}

at::Tensor AsTensor(const c10::IValue& value) {
  return value.isTensor() ? value.toTensor() : at::scalar_to_tensor(value.isNone() ? 0 : value.toScalar());
}

// (input, scale, zero_point, [axis], lowest, highest, dtype, [out_dtype])
at::Tensor RunQuantization(std::string_view op, torch::jit::Stack stack) {
  const at::Tensor input = stack.at(0).toTensor().to(at::kFloat);
  std::vector<int64_t> shape(input.dim(), 1);
  if (op.ends_with("channel")) {
    shape.at(at::maybe_wrap_dim(stack.at(3).toInt(), input.dim())) = -1;
    stack.erase(stack.begin() + 3);
  }
  const at::Tensor scale = AsTensor(stack.at(1)).view(shape).to(at::kFloat);
  const at::Tensor zero_point = AsTensor(stack.at(2)).view(shape).to(at::kFloat);
  if (absl::StrContains(op, "dequantize")) {
    return ((input - zero_point) * scale)
        .to(stack.size() > 6 && stack[6].isInt() ? stack[6].toScalarType() : at::kFloat);
  }
  const at::Tensor steps = (input * scale.reciprocal()).round() + zero_point;
  return steps.clamp(AsTensor(stack.at(3)).item(), AsTensor(stack.at(4)).item()).to(stack.at(5).toScalarType());
}

tape::OperatorPtr Undefined(const c10::OperatorName& name, const std::vector<NamedArgument>& arguments,
                            const std::vector<std::string>& results) {
  std::vector<std::string> parameters;
  for (const auto& [given, value] : arguments) {
    parameters.push_back(absl::StrCat(value.type == Typed::Type::kTensor ? "Tensor " : "Any ",
                                      given.empty() ? absl::StrCat("argument_", parameters.size()) : given));
  }
  const auto run = [op = name.name](torch::jit::Stack& stack) {
    const bool is_quantization = op.starts_with("quantized_decomposed::") &&
                                 (op.ends_with("quantize_per_tensor") || op.ends_with("quantize_per_channel"));
    ir::Require(is_quantization, "libtorch does not define ", op, ": ", aten::HintForUndefinedOperator(op));
    stack = {RunQuantization(op, std::move(stack))};
  };
  return std::make_shared<const torch::jit::Operator>(
      absl::StrCat(c10::toString(name), "(", absl::StrJoin(parameters, ", "), ") -> (", absl::StrJoin(results, ", "),
                   ")"),
      run, c10::AliasAnalysisKind::FROM_SCHEMA);
}

void CastFloats(tape::Operand& operand, at::ScalarType dtype) {
  const auto constant = tape::Operand::Constant;
  operand = tape::Operand::Call("aten::to.dtype",
                                {std::move(operand), constant(dtype), constant(false), constant(false), {}});
}

}  // namespace

tape::Step OperatorStep(std::string_view target, std::vector<NamedArgument> arguments,
                        const std::vector<std::string>& results) {
  const c10::OperatorName name = NameOf(target);
  tape::Step step{.op = torch::jit::findOperatorFor(name)};
  step.is_undefined = step.op == nullptr;
  if (step.is_undefined) step.op = Undefined(name, arguments, results);
  const std::vector<c10::Argument>& parameters = step.op->schema().arguments();
  std::vector<std::optional<tape::Operand>> operands(parameters.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const size_t position =
        arguments[i].name.empty()
            ? i
            : std::ranges::find(parameters, arguments[i].name, &c10::Argument::name) - parameters.begin();
    ir::Require(position < parameters.size(), name.name, " has no argument '", arguments[i].name, "' in this libtorch");
    operands[position] = std::move(arguments[i].value.operand);
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    ir::Require(operands[i] || parameters[i].default_value(), name.name, " lacks its argument '", parameters[i].name(),
                "'");
    step.operands.push_back(operands[i] ? *std::move(operands[i])
                                        : tape::Operand::Constant(*parameters[i].default_value()));
  }
  return step;
}

// Whatever an operator's policy is, it computes in the dtype of its result. One without a policy of its own may be made
// of others that have one.
void CastAsAutocastDoes(std::string_view target, at::ScalarType result, std::vector<NamedArgument>& arguments) {
  const std::optional<c10::OperatorHandle> op = c10::Dispatcher::singleton().findSchema(NameOf(target));
  if (!op || !at::isFloatingType(result) || result == at::kDouble || op->schema().is_mutable()) return;
  const bool has_policy = op->hasKernelForDispatchKey(c10::DispatchKey::AutocastCPU) ||
                          op->hasKernelForDispatchKey(c10::DispatchKey::AutocastCUDA);
  const auto explains_result = [&](const NamedArgument& argument) { return argument.value.dtype == result; };
  if (!has_policy && (op->schema().argumentIndexWithName("dtype") || std::ranges::any_of(arguments, explains_result)))
    return;
  for (auto& [name, value] : arguments) {
    if (!value.dtype || !at::isFloatingType(*value.dtype) || value.dtype == at::kDouble) continue;
    if (value.operand.kind != tape::Operand::Kind::kList) {
      if (value.dtype != result) CastFloats(value.operand, result);
    } else {
      for (tape::Operand& item : value.operand.items) CastFloats(item, result);
    }
  }
}

}  // namespace tsonnx::pt2
