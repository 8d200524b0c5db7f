#include "lib/tape/tape.h"

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_split.h"

namespace tsonnx::tape {
namespace {

using Positions = absl::flat_hash_set<size_t>;

bool HasEffect(const Step& step, Reads reads) {
  if (step.is_read()) return reads == Reads::kNeeded || !step.otherwise.empty();
  if (step.kind == Step::Kind::kOperator) return step.op->schema().is_mutable() || step.op->schema().returns().empty();
  return step.kind != Step::Kind::kItem;
}

void NoteUses(const Operand& operand, Positions& used, std::vector<size_t>& last_uses) {
  if (operand.kind == Operand::Kind::kResult && used.insert(operand.position).second) {
    last_uses.push_back(operand.position);
  }
  for (const Operand& item : operand.items) NoteUses(item, used, last_uses);
}

// Gives the results that these steps use. The first of them is at `start`.
Positions MarkFrom(Tape& steps, size_t start, Reads reads) {
  Positions used;
  for (size_t i = steps.size(); i-- > 0;) {
    Step& step = steps[i];
    step.last_uses.clear();
    step.is_needed = used.contains(start + i) || HasEffect(step, reads);
    if (!step.is_needed) continue;
    if (!step.otherwise.empty()) used.merge(MarkFrom(step.otherwise, start + i + 1, reads));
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

void MarkUses(Tape& tape, Reads reads) { MarkFrom(tape, 0, reads); }

}  // namespace tsonnx::tape
