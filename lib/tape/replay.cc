#include "lib/tape/replay.h"

#include <ATen/ATen.h>
#include <ATen/ScalarOps.h>

#include <span>

#include "lib/aten/quiet_aten.h"
#include "lib/aten/undo_writes.h"
#include "lib/program/arguments.h"
#include "lib/tape/control.h"
#include "lib/torchscript/script_program.h"

namespace tsonnx::tape {
namespace {

// Python's values as the type that a schema declares.
c10::IValue Conformed(c10::IValue value, const c10::TypePtr& declared) {
  if (value.isNone()) return declared->kind() == c10::TypeKind::TensorType ? at::Tensor() : value;
  const c10::TypePtr type = program::WithoutOptional(declared);
  switch (type->kind()) {
    case c10::TypeKind::TensorType:
      return value.isScalar() ? at::native::wrapped_scalar_tensor(value.toScalar()) : value;
    case c10::TypeKind::FloatType:
      return value.isScalar() ? value.toScalar().toDouble() : value;
    case c10::TypeKind::IntType:
      return value.isBool() ? int64_t{value.toBool()} : value;
    case c10::TypeKind::ListType: {
      const c10::TypePtr item_type = type->containedType(0);
      if (value.isList() && *value.toList().elementType() == *item_type) return value;
      c10::impl::GenericList list(item_type);
      for (const c10::IValue& item : program::Items(value)) list.push_back(Conformed(item, item_type));
      return list;
    }
    case c10::TypeKind::TupleType: {
      std::vector<c10::IValue> items = program::Items(value);
      for (size_t i = 0; i < items.size(); ++i) items[i] = Conformed(items[i], type->containedType(i));
      return c10::ivalue::Tuple::create(std::move(items));
    }
    case c10::TypeKind::DictType: {
      c10::impl::GenericDict dict(type->containedType(0), type->containedType(1));
      for (const auto& entry : value.toGenericDict())
        dict.insert(entry.key(), Conformed(entry.value(), dict.valueType()));
      return dict;
    }
    default:
      return value;
  }
}

bool MayWrite(const Tape& tape) {
  return std::ranges::any_of(tape, [&](const Step& step) {
    if (step.control != nullptr) return std::ranges::any_of(step.control->bodies, MayWrite);
    if (step.op == nullptr) return step.script != nullptr || MayWrite(step.otherwise);
    return Writes(step);
  });
}

class Player {
 public:
  Player(const std::vector<c10::IValue>& arguments, std::optional<int> filler, bool may_write)
      : arguments_(arguments), filler_(filler) {
    if (may_write) undo_.emplace();
  }

  std::optional<std::vector<at::Tensor>> Run(const Tape& tape) { return Return(*RunFrom(tape, 0)); }

 private:
  // The first of the steps is at `position`. Gives the step that returns, if one does.
  const Step* RunFrom(std::span<const Step> steps, size_t position) {
    for (; !steps.empty(); steps = steps.subspan(1), ++position) {
      const Step& step = steps.front();
      if (!step.is_needed) continue;
      ir::Require(step.kind != Step::Kind::kRaise, "the model raises");
      if (step.kind == Step::Kind::kReturn) return &step;
      results_.resize(std::max(results_.size(), position + 1));
      results_[position] = RunStep(step, position);
      for (const size_t spent : step.last_uses) results_[spent] = {};
      if (!step.has_two_sides()) continue;
      const bool is_own = results_[position] == step.read.answer;
      if (!step.rejoining) return RunFrom(is_own ? steps.subspan(1) : step.otherwise, position + 1);
      const auto& [end, own, other] = *step.rejoining;
      RunFrom(is_own ? steps.subspan(1, end - position - 1) : step.otherwise, position + 1);
      results_[position] = Evaluate({.kind = Operand::Kind::kTuple, .items = is_own ? own : other});
      steps = steps.subspan(end - 1 - position);
      position = end - 1;
    }
    return nullptr;
  }

  c10::IValue Evaluate(const Operand& operand) {
    using enum Operand::Kind;
    if (operand.kind == kResult) return results_.at(operand.position);
    if (operand.kind == kJoined) return results_.at(operand.position).toTupleRef().elements()[operand.constant.toInt()];
    if (operand.kind == kConstant) {
      if (undo_ && operand.constant.isTensor()) undo_->Protect(operand.constant.toTensor());
      return operand.constant;
    }
    if (operand.kind == kCall) return Apply(*operand.op, operand.items);
    std::vector<c10::IValue> items = Evaluate(operand.items);
    if (operand.kind != kDict) return c10::ivalue::Tuple::create(std::move(items));
    c10::impl::GenericDict dict(c10::AnyType::get(), c10::AnyType::get());
    for (size_t i = 0; i < items.size(); i += 2) dict.insert(items[i], items[i + 1]);
    return dict;
  }

  std::vector<c10::IValue> Evaluate(const std::vector<Operand>& operands) {
    std::vector<c10::IValue> values;
    for (const Operand& operand : operands) values.push_back(Evaluate(operand));
    return values;
  }

  torch::jit::Stack Arguments(std::span<const c10::Argument> parameters, const std::vector<Operand>& operands) {
    torch::jit::Stack stack;
    for (size_t i = 0; i < operands.size(); ++i)
      stack.push_back(Conformed(Evaluate(operands[i]), parameters[i].type()));
    return stack;
  }

  c10::IValue Apply(const torch::jit::Operator& op, const std::vector<Operand>& operands) {
    torch::jit::Stack stack = Arguments(op.schema().arguments(), operands);
    op.getOperation()(stack);
    return stack.size() == 1 ? std::move(stack.front()) : c10::ivalue::Tuple::create(std::move(stack));
  }

  c10::IValue RunStep(const Step& step, size_t position) {
    if (step.kind == Step::Kind::kInput) return arguments_.at(position);
    if (filler_ && LeavesUninitialised(step)) return Apply(*step.op, step.operands).toTensor().fill_(*filler_);
    if (step.kind == Step::Kind::kOperator) return Apply(*step.op, step.operands);
    if (step.kind == Step::Kind::kControl) {
      const auto run = [this](const Tape& body, const std::vector<c10::IValue>& given) {
        Player player(given, filler_, /*may_write=*/false);
        const Step& end = *player.RunFrom(body, 0);
        ir::Require(player.PassesChecks(end), "a condition that the file checks does not hold");
        return player.Evaluate(end.operands);
      };
      return c10::ivalue::Tuple::create(RunControl(*step.control, Evaluate(step.operands), run));
    }
    if (step.kind == Step::Kind::kScript) {
      const torchscript::ScriptProgram script(*step.script);
      for (const program::Weight& weight : script.Weights()) undo_->Protect(weight.tensor);
      const std::span parameters(step.script->schema->arguments());
      return script.Execute(Arguments(parameters.last(step.operands.size()), step.operands), modules_);
    }
    c10::IValue first = Evaluate(step.operands.front());
    return step.kind == Step::Kind::kItem ? first.toTupleRef().elements().at(step.operands.back().constant.toInt())
                                          : first;
  }

  bool PassesChecks(const Step& step) {
    return std::ranges::all_of(step.checks, [&](const Check& check) { return Evaluate(check.condition).toBool(); });
  }

  std::optional<std::vector<at::Tensor>> Return(const Step& step) {
    if (!PassesChecks(step)) return std::nullopt;
    std::vector<at::Tensor> outputs;
    for (const Operand& operand : step.operands) {
      const c10::IValue output = Evaluate(operand);
      const at::Tensor tensor = output.isTensor() ? output.toTensor() : c10::scalar_to_tensor(output.toScalar());
      outputs.push_back(undo_ ? tensor.clone() : tensor);  // it may be a buffer, whose writes are about to be undone
    }
    return outputs;
  }

  const std::vector<c10::IValue>& arguments_;
  std::optional<int> filler_;
  std::optional<aten::UndoWrites> undo_;
  torchscript::WorkingCopies modules_;
  std::vector<c10::IValue> results_;  // by position
};

}  // namespace

std::optional<std::vector<at::Tensor>> Replay(const Tape& tape, const std::vector<c10::IValue>& arguments,
                                              std::optional<int> filler) {
  return ReplayInARow(tape, {arguments}, filler);
}

std::optional<std::vector<at::Tensor>> ReplayInARow(const Tape& tape,
                                                    const std::vector<std::vector<c10::IValue>>& calls,
                                                    std::optional<int> filler) {
  const at::NoGradGuard no_grad;
  const aten::QuietAten quiet;
  std::vector<c10::IValue> copies;
  Player player(copies, filler, MayWrite(tape));
  std::optional<std::vector<at::Tensor>> outputs;
  for (const std::vector<c10::IValue>& arguments : calls) {
    copies.clear();
    for (const c10::IValue& argument : arguments) copies.push_back(argument.deepcopy());
    outputs = player.Run(tape);
    if (!outputs) break;
  }
  return outputs;
}

}  // namespace tsonnx::tape
