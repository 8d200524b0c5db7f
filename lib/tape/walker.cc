#include "lib/tape/walker.h"

#include <span>

#include "absl/container/flat_hash_set.h"
#include "lib/aten/versions.h"
#include "lib/lowering/control/control_flow.h"
#include "lib/lowering/control/rank_cases.h"
#include "lib/lowering/dispatch.h"
#include "lib/lowering/ops.h"
#include "lib/lowering/references.h"
#include "lib/program/attempt.h"
#include "lib/tape/control.h"
#include "lib/torchscript/script_program.h"

namespace tsonnx::tape {
namespace {

using lowering::Scalar;
using lowering::Tensor;
using lowering::Value;
using lowering::Values;

// [0][not holds], which is out of range where the condition fails. A runtime's error shows the node's name.
Tensor ZeroOrFailing(const Tensor& holds) {
  const Tensor zero = lowering::Scalar(0).ToTensor(holds.context(), ir::DType::kInt64);
  const Tensor failures = Cast(!holds, ir::DType::kInt64);
  if (!TargetHas(holds.context(), target::Fault::kIndexesUnchecked)) return Gather(Unsqueeze(zero, 0), 0, failures);
  return Sum(lowering::Emit("Reshape", {zero, Unsqueeze(failures + 1, 0)}), {0});
}

// y  =>  [y][zero], so that no runtime can give y without computing the zero.
Tensor After(const Tensor& zero, const Tensor& y) {
  const auto pass = [&](const Tensor& plain) { return Gather(Unsqueeze(plain, 0), 0, zero); };
  if (y.quantization() != nullptr) return Tensor::Quantized(pass(y.stored()), *y.quantization());
  return y.is_plain() ? pass(y) : Tensor::Complex(pass(y.stored()));
}

class Walker {
 public:
  Walker(program::Walk& walk, torchscript::Attributes& attributes, const Values& arguments, const OnRead& on_read)
      : walk_(walk), context_(walk.context), attributes_(attributes), arguments_(arguments), on_read_(on_read) {}

  // The first of the steps is at `position`. Unless one of them returns, this gives the values of `handed_on`.
  Values RunFrom(std::span<const Step> steps, size_t position, const std::vector<Operand>& handed_on = {}) {
    for (; !steps.empty(); steps = steps.subspan(1), ++position) {
      const Step& step = steps.front();
      if (!step.is_needed) continue;
      context_.builder().set_origin(step.origin);
      if (step.kind == Step::Kind::kRaise) lowering::Raise("the model raises");
      if (step.kind == Step::Kind::kReturn) return Return(step);
      if (step.has_two_sides()) {
        Values outputs = Fork(steps, position);
        if (!step.rejoining) return outputs;
        results_.resize(std::max(results_.size(), position + 1));
        results_[position] = lowering::Tuple{std::move(outputs)};
        steps = steps.subspan(step.rejoining->position - 1 - position);
        position = step.rejoining->position - 1;
        continue;
      }

      results_.resize(std::max(results_.size(), position + 1));
      const Value result = results_[position] = RunStep(step, position);
      if (step.is_read()) on_read_(position, result);
      const Values just_this = {result};
      if (const Value* tensor = on_read_ ? nullptr : FindRankCases(context_, just_this)) {
        return WithAnyRank(context_, *tensor, [&] { return RunFrom(steps.subspan(1), position + 1, handed_on); });
      }
    }
    return Evaluate(handed_on);
  }

 private:
  template <typename Body>
  Value OrPoison(const ir::OriginPtr& origin, const Body& body) {
    Value result = lowering::Poison{};
    program::Attempt(context_, [&] { return origin; }, [&] { result = body(); });
    return result;
  }

  Value Evaluate(const Operand& operand) {
    using enum Operand::Kind;
    if (operand.kind == kConstant) return attributes_.Constant(operand.constant);
    if (operand.kind == kResult) return results_.at(operand.position);
    if (operand.kind == kJoined) return results_.at(operand.position).children()->at(operand.constant.toInt());
    Values items = Evaluate(operand.items);
    if (operand.kind == kCall) return Apply(*operand.op, items);
    if (operand.kind == kTuple) return lowering::Tuple{std::move(items)};
    if (operand.kind == kList) return Allocate(context_, lowering::List{std::move(items)});
    lowering::Dict dict;
    for (size_t i = 0; i < items.size(); ++i) (i % 2 == 0 ? dict.keys : dict.values).push_back(items[i]);
    return Allocate(context_, std::move(dict));
  }

  Values Evaluate(const std::vector<Operand>& operands) {
    Values values;
    values.reserve(operands.size());
    for (const Operand& operand : operands) values.push_back(Evaluate(operand));
    return values;
  }

  Value Apply(const torch::jit::Operator& op, const Values& operands, std::optional<int64_t> pieces = std::nullopt) {
    const lowering::Schema& schema = walk_.schemas.Translate(op.schema());
    try {
      const lowering::Registration* registration = FindSymbolic(walk_.registry, schema);
      if (registration == nullptr) RefuseUnsupported(walk_.registry, &schema);
      return Dispatch(context_, *registration, schema, operands, pieces);
    } catch (const ir::Refusal&) {
      PoisonWrites(context_, schema, operands);
      throw;
    }
  }

  // The recorded number of pieces keeps them apart, and so their sizes known. A survey must not take it for a fact.
  Value SurveyPieces(const Step& step, const Values& operands) {
    const lowering::Context::Checkpoint start = context_.Mark();
    try {
      Value list = Apply(*step.op, operands);
      if (Contents(context_, list).is<lowering::List>()) return list;
    } catch (const ir::Refusal&) {  // it may do better with the number
      context_.Rollback(start);
    }
    Value list = Apply(*step.op, operands, step.pieces);
    uncounted_.insert(list.as<lowering::Ref>().cell);
    return list;
  }

  // A read of a list is of its length.
  Value Observe(const Value& value) {
    const auto* list = value.get_if<lowering::Ref>();
    if (list == nullptr || list->kind != lowering::Ref::Kind::kList) return Resolve(context_, value);
    if (uncounted_.contains(list->cell)) return lowering::Poison{};
    const Value& contents = Contents(context_, value);
    if (const auto* sequence = contents.get_if<lowering::Sequence>()) return Length(*sequence);
    return contents.as<lowering::List>().items.size();
  }

  Value RunStep(const Step& step, size_t position) {
    return OrPoison(step.origin, [&]() -> Value {
      if (step.kind == Step::Kind::kInput) return arguments_.at(position);
      Values operands = Evaluate(step.operands);
      if (step.is_read()) return Observe(operands.front());
      if (step.kind == Step::Kind::kScript) return CallScript(*step.script, walk_, attributes_, std::move(operands));
      if (step.kind == Step::Kind::kControl) {
        return lowering::Tuple{
            LowerControl(context_, *step.control, operands, [&](const Tape& body, const Values& given) {
              Values results = Walker(walk_, attributes_, given, on_read_).RunFrom(body, 0);
              context_.builder().set_origin(step.origin);
              return results;
            })};
      }
      if (step.kind == Step::Kind::kItem) {
        RejectPoison(operands.front());
        return operands.front().as<lowering::Tuple>().items.at(step.operands.back().constant.toInt());
      }
      if (step.is_undefined && step.op->schema().name().starts_with("aten::")) {
        ir::RefuseWithHint("libtorch does not define it", aten::HintForUndefinedOperator(step.op->schema().name()));
      }
      if (!step.pieces) return Apply(*step.op, operands);
      Value list = on_read_ ? SurveyPieces(step, operands) : Apply(*step.op, operands, step.pieces);
      const Values* pieces = Contents(context_, list).children();
      ir::Require(pieces == nullptr || std::ssize(*pieces) == step.pieces, "it gives another number of pieces here");
      return list;
    });
  }

  Value Condition(const Operand& operand, const ir::OriginPtr& origin) {
    return OrPoison(origin, [&] { return Resolve(context_, Evaluate(operand)).as<Scalar>(); });
  }

  Values Fork(std::span<const Step> steps, size_t position) {
    const Step& guard = steps.front();
    const auto side = [&](bool holds) {
      return [&, holds] {
        const bool is_own = holds == guard.read.answer.toBool();
        if (!guard.rejoining) return RunFrom(is_own ? steps.subspan(1) : guard.otherwise, position + 1);
        const auto& [end, own, other] = *guard.rejoining;
        return is_own ? RunFrom(steps.subspan(1, end - position - 1), position + 1, own)
                      : RunFrom(guard.otherwise, position + 1, other);
      };
    };
    const Value condition = Condition(guard.operands.front(), guard.origin);
    if (!condition.is<Scalar>()) return side(guard.read.answer.toBool())();
    Values outputs = Branch(context_, condition.as<Scalar>(), side(true), side(false));
    for (Value& output : outputs) output = OrPoison(guard.origin, [&] { return Resolved(output); });
    return outputs;
  }

  // Refuses now, while a line can be blamed, what could not be an output.
  Value Resolved(Value output) {
    Resolve(context_, output);
    return output;
  }

  Values Return(const Step& step) {
    Values outputs;
    for (const Operand& operand : step.operands) {
      outputs.push_back(OrPoison(step.origin, [&] { return Evaluate(operand); }));
    }
    std::optional<Tensor> zero;
    ir::OriginPtr origin;
    for (const Check& check : step.checks) {
      context_.builder().set_origin(check.origin);
      OrPoison(check.origin, [&] {
        if (const std::optional<Tensor> more = Test(check)) {
          zero = zero ? *zero + *more : *more;
          origin = check.origin;
        }
        return Value();
      });
    }
    if (!zero) return outputs;
    if (outputs.empty()) {
      throw ir::Refusal({.reason = "the model returns nothing for the example, but may for other inputs",
                         .hint = "give an example for which it returns a tensor",
                         .origin = std::make_shared<const ir::Origin>("", origin->module_path, origin->locate)});
    }
    context_.builder().set_origin(origin);
    for (Value& output : outputs) {
      output = OrPoison(origin, [&] {
        const Value plain = Resolve(context_, output);
        const auto* number = plain.get_if<Scalar>();
        return Allocate(context_, After(*zero, number != nullptr ? number->ToTensor(context_, number->dtype())
                                                                 : plain.as<Tensor>()));
      });
    }
    return outputs;
  }

  // Nothing if it holds for all the declared inputs.
  std::optional<Tensor> Test(const Check& check) {
    const Scalar holds = Resolve(context_, Evaluate(check.condition)).as<Scalar>();
    const std::optional<bool> known = Decide(context_, holds);
    if (known == true) return std::nullopt;
    if (!check.assumption.empty()) {
      const auto origin = check.origin->locate ? check.origin : nullptr;
      if (check.is_required || known == false) {
        throw ir::Refusal({.reason = absl::StrCat("the program holds only where ", check.assumption,
                                                  ", which the declared shapes do not ensure"),
                           .origin = origin ? origin : std::make_shared<const ir::Origin>()});
      }
      context_.diagnostics().assumptions.push_back(
          {.reason = absl::StrCat(check.assumption, "; the file fails where that does not hold"),
           .origin = origin ? origin : program::CaptureOrigin()});
    }
    return ZeroOrFailing(holds.ToTensor(context_, ir::DType::kBool));
  }

  program::Walk& walk_;
  lowering::Context& context_;
  torchscript::Attributes& attributes_;
  const Values& arguments_;
  const OnRead& on_read_;
  Values results_;  // by position
  absl::flat_hash_set<lowering::CellId> uncounted_;
};

}  // namespace

lowering::Value Walk(const Tape& tape, const std::vector<Attribute>& attributes, program::Walk& walk,
                     const lowering::Values& arguments, const OnRead& on_read) {
  torchscript::Attributes named(walk.context, walk.state, walk.overrides);
  for (const auto& [path, value, role] : attributes) named.Name(value, path, role != Attribute::Role::kOther);
  try {
    return lowering::Tuple{Walker(walk, named, arguments, on_read).RunFrom(tape, 0)};
  } catch (const program::WalkTooLong& limit) {
    ir::Refuse(limit.what());
  }
}

}  // namespace tsonnx::tape
