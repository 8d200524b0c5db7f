#include "lib/capture/same_program.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "lib/aten/evaluate.h"
#include "lib/aten/quiet_aten.h"
#include "lib/conditions/values_at.h"
#include "lib/ir/equivalence.h"
#include "passes/pipeline.h"

namespace tsonnx::capture {
namespace {

using tape::Operand;
using tape::Step;

bool SameTensor(const at::Tensor& a, const at::Tensor& b) {
  if (a.is_same(b)) return true;
  if (a.sizes() != b.sizes() || a.scalar_type() != b.scalar_type() || a.device() != b.device()) return false;
  const aten::QuietAten quiet;
  return a.equal(b) || (a.is_floating_point() && (a.eq(b) | (a.isnan() & b.isnan())).all().item<bool>());
}

class Comparer {
 public:
  // Once tapes are settled, a guard with one side is no part of them, and a fit is.
  explicit Comparer(bool are_settled) : are_settled_(are_settled) {}

  Differences Run(std::span<const Step> tape, std::span<const Step> other) && {
    for (; position_ < std::min(tape.size(), other.size()); ++position_) {
      const Step& step = tape[position_];
      if (other[position_].kind == Step::Kind::kRaise) break;
      if (Matches(step, other[position_])) continue;
      found_.parting = position_;
      std::erase_if(found_.numbers, [&](const auto& number) { return number.position == position_; });
      break;
    }
    return std::move(found_);
  }

 private:
  bool Matches(const Step& a, const Step& b) {
    const bool is_branch = a.kind == Step::Kind::kGuard && (!are_settled_ || a.has_two_sides());
    if (!CallTheSame(a, b) || (is_branch && a.read.answer != b.read.answer)) return false;
    return !a.is_needed || Matches(a.operands, b.operands);
  }

  bool Matches(const std::vector<Operand>& a, const std::vector<Operand>& b) {
    return std::ranges::equal(a, b, [&](const Operand& x, const Operand& y) {
      if (!are_settled_ && (x.is_fitted || y.is_fitted)) return true;
      if (x.kind != y.kind || x.position != y.position || x.op != y.op || !Matches(x.items, y.items)) return false;
      if (SameConstant(x.constant, y.constant)) return true;
      const bool numbers =
          (x.constant.isInt() && y.constant.isInt()) || (x.constant.isDouble() && y.constant.isDouble());
      if (numbers) found_.numbers.push_back({position_, &x, y.constant});
      return numbers;
    });
  }

  bool are_settled_;
  size_t position_ = 0;
  Differences found_;
};

// Symbols without a name are numbered by each graph for itself.
bool AreTheSameEmptyTensor(const ir::OutputDeclaration& a, const ir::OutputDeclaration& b) {
  const auto has_names = [](const ir::Dim& size) {
    bool all_named = true;
    conditions::Substituted(size, [&](const ir::Symbol& symbol) {
      all_named = all_named && !symbol.name.empty();
      return ir::Dim(symbol);
    });
    return all_named;
  };
  return IsEmpty(a.type) && a.type.ToString() == b.type.ToString() && std::ranges::all_of(*a.type.shape, has_names);
}

}  // namespace

bool SameConstant(const c10::IValue& a, const c10::IValue& b) {
  if (a.isTensor() || b.isTensor()) return a.isTensor() && b.isTensor() && SameTensor(a.toTensor(), b.toTensor());
  if (a.isDouble() && b.isDouble() && std::isnan(a.toDouble())) return std::isnan(b.toDouble());
  return a.isObject() || a.isGenerator() ? a.isSameIdentity(b) : a == b;
}

bool CallTheSame(const Step& a, const Step& b) {
  if (a.kind != b.kind || a.op != b.op) return false;
  const auto object = [](const Step& step) { return step.script->self ? step.script->self->_ivalue() : nullptr; };
  return a.script == nullptr || (a.script->schema == b.script->schema && object(a) == object(b));
}

Unrepeatable::Unrepeatable(const tape::Step& step)
    : Refusal(
          {"what the model does here differs from call to call, in a way that no tensor operation shows",
           "look for work on another thread, random numbers that PyTorch does not draw, and state outside the module",
           PlaceOf(step)}) {}

Differences Compare(std::span<const Step> tape, std::span<const Step> other) {
  return Comparer(/*are_settled=*/false).Run(tape, other);
}

bool AreIdentical(std::span<const Step> tape, std::span<const Step> other) {
  const Differences found = Comparer(/*are_settled=*/true).Run(tape, other);
  return !found.parting && found.numbers.empty() && std::ranges::equal(tape, other, [](const Step& a, const Step& b) {
    return a.kind == b.kind && a.checks.empty() && b.checks.empty() && !a.rejoining && !b.rejoining &&
           AreIdentical(a.otherwise, b.otherwise);
  });
}

bool CanStandIn(const Subject& subject, const tape::Tape& kept, const tape::Tape& dropped, const Sizes& fixed) {
  const program::Lowered old = subject.Lower(dropped, fixed);
  if (!old.model) return old.always_raises;
  const program::Lowered standing_in = subject.Lower(kept, fixed);
  // A side that raises at these sizes has vanished, but the file would still take it.
  if (!standing_in.model || standing_in.assumptions.size() > old.assumptions.size()) return false;
  if (std::ranges::equal(old.model->outputs, standing_in.model->outputs, AreTheSameEmptyTensor)) return true;
  try {
    for (ir::Model* model : {old.model.get(), standing_in.model.get()}) {
      passes::RunPipeline(*model, {.opset = ir::kModernOpset, .fold_weights = false, .evaluator = aten::Evaluate});
    }
  } catch (const ir::Refusal&) {
    return false;
  }
  return ir::Equivalent(old.model->main, standing_in.model->main);
}

}  // namespace tsonnx::capture
