#include "lib/tape/tape.h"

#include <array>
#include <map>
#include <ranges>
#include <span>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_split.h"
#include "lib/torchscript/script.h"

namespace tsonnx::tape {
namespace {

using Positions = absl::flat_hash_set<size_t>;

bool HasEffect(const Step& step, Reads reads) {
  if (step.is_read()) return reads == Reads::kNeeded || step.has_two_sides();
  if (step.is_undefined) return true;
  if (step.kind == Step::Kind::kOperator) return Writes(step) || step.op->schema().returns().empty();
  return step.kind != Step::Kind::kItem;
}

void NoteUses(const Operand& operand, Positions& used, std::vector<size_t>& last_uses) {
  const bool refers = operand.kind == Operand::Kind::kResult || operand.kind == Operand::Kind::kJoined;
  if (refers && used.insert(operand.position).second) {
    last_uses.push_back(operand.position);
  }
  for (const Operand& item : operand.items) NoteUses(item, used, last_uses);
}

// Adds the results that these steps use to those that are used after them. The first step is at `start`.
Positions MarkFrom(std::span<Step> steps, size_t start, Reads reads, Positions used = {}) {
  std::vector<size_t> kept;  // what a side hands on is not released
  absl::flat_hash_map<const Step*, Positions> used_after;
  std::multimap<size_t, const Step*> rejoined;  // the guards, by where their sides rejoin
  for (const Step& step : steps) {
    if (step.rejoining) rejoined.emplace(step.rejoining->position, &step);
  }
  for (size_t i = steps.size(); i-- > 0;) {
    const auto [first, last] = rejoined.equal_range(start + i + 1);
    for (const auto& [position, guard] : std::ranges::subrange(first, last)) {
      Positions& before_guard = used_after[guard];
      for (const size_t result : used) {
        if (result < start + (guard - steps.data())) before_guard.insert(result);
      }
    }
    for (const auto& [position, guard] : std::ranges::subrange(first, last)) {
      for (const Operand& operand : guard->rejoining->own) NoteUses(operand, used, kept);
    }
    Step& step = steps[i];
    step.last_uses.clear();
    step.is_needed = used.contains(start + i) || HasEffect(step, reads);
    if (!step.is_needed) continue;
    if (step.has_two_sides()) {
      Positions later = std::move(used_after[&step]);
      if (step.rejoining) {
        for (const Operand& operand : step.rejoining->other) NoteUses(operand, later, kept);
      }
      used.merge(MarkFrom(step.otherwise, start + i + 1, reads, std::move(later)));
    }
    for (const Operand& operand : step.operands) NoteUses(operand, used, step.last_uses);
    for (const Check& check : step.checks) NoteUses(check.condition, used, step.last_uses);
  }
  return used;
}

}  // namespace

OperatorPtr FindOperator(const std::string& key) {
  const std::pair<std::string, std::string> name = absl::StrSplit(key, absl::MaxSplits('.', 1));
  OperatorPtr op = torch::jit::findOperatorFor({name.first, name.second});
  ir::Require(op != nullptr, "libtorch has no operator ", key);
  return op;
}

ir::OriginPtr PlaceOf(const Step& step) {
  return std::make_shared<const ir::Origin>("", step.origin->module_path, step.origin->locate);
}

// Dropout, attention and recurrent layers draw only in training.
bool DrawsRandomNumbers(const Step& step) {
  const auto is = [&](const char* name, const c10::IValue& value) {
    const std::optional<int> position = step.op->schema().argumentIndexWithName(name);
    return position && step.operands[*position].constant == value;
  };
  return step.op != nullptr && step.op->isC10Op() &&
         std::ranges::count(step.op->getTags(), at::Tag::nondeterministic_seeded) > 0 && !is("train", false) &&
         !is("training", false) && !is("dropout_p", 0.0);
}

// The norms update their statistics without saying so.
bool Writes(const Step& step) {
  const c10::FunctionSchema& schema = step.op->schema();
  if (schema.is_mutable()) return true;
  const std::optional<int> statistics = schema.argumentIndexWithName("running_mean");
  if (!statistics) return false;
  const Operand& mean = step.operands[*statistics];
  if (mean.kind == Operand::Kind::kConstant && mean.constant.isNone()) return false;
  return std::ranges::any_of(std::array{"training", "use_input_stats"}, [&](const char* name) {
    const std::optional<int> flag = schema.argumentIndexWithName(name);
    return flag && step.operands[*flag].constant != false;
  });
}

bool LeavesUninitialised(const Step& step) {
  return step.op != nullptr && (step.op->schema().name().starts_with("aten::empty") ||
                                step.op->schema().name().starts_with("aten::new_empty"));
}

void MarkUses(Tape& tape, Reads reads) { MarkFrom(tape, 0, reads); }

bool GivesOneTensor(const Step& step, const Tape& tape) {
  if (step.kind == Step::Kind::kItem) {
    const OperatorPtr& op = tape[step.operands.front().position].op;
    return op != nullptr && op->schema().returns().size() > 1 &&
           op->schema().returns().at(step.operands.back().constant.toInt()).type()->kind() == c10::TypeKind::TensorType;
  }
  if (step.op == nullptr && step.script == nullptr) return false;
  const auto& results = (step.op != nullptr ? step.op->schema() : *step.script->schema).returns();
  return results.size() == 1 && results.front().type()->kind() == c10::TypeKind::TensorType;
}

}  // namespace tsonnx::tape
