#include "lib/trace/layout_steps.h"

#include <algorithm>

namespace tsonnx::trace {
namespace {

bool Calls(const tape::Step& step, std::string_view op, std::string_view overload = "") {
  return step.op != nullptr && step.op->schema().name() == op && step.op->schema().overload_name() == overload;
}

bool ReadsStrides(const tape::Step& step) {
  return Calls(step, "aten::as_strided") || Calls(step, "aten::as_strided_") || Calls(step, "aten::view", "dtype") ||
         Calls(step, "aten::view_as_complex") || Calls(step, "aten::_unsafe_view");
}

void Redirect(tape::Operand& operand, const std::vector<tape::Operand>& results) {
  for (tape::Operand& item : operand.items) Redirect(item, results);
  if (operand.kind == tape::Operand::Kind::kResult) operand = results[operand.position];
}

}  // namespace

bool IsLayoutStep(const tape::Step& step) {
  return Calls(step, "aten::contiguous") || Calls(step, "aten::view") || Calls(step, "aten::view_as");
}

tape::Tape WithoutLayoutSteps(tape::Tape tape, const std::function<bool(size_t position)>& matters) {
  if (std::ranges::any_of(tape, ReadsStrides)) return tape;
  tape::Tape kept;
  std::vector<tape::Operand> results;  // by former position
  for (tape::Step& step : tape) {
    for (tape::Operand& operand : step.operands) Redirect(operand, results);
    if (IsLayoutStep(step) && !matters(results.size())) {
      if (Calls(step, "aten::contiguous")) {
        results.push_back(step.operands.front());
        continue;
      }
      step.op = tape::FindOperator(Calls(step, "aten::view") ? "aten::reshape" : "aten::reshape_as");
    }
    results.push_back(tape::Operand::Result(kept.size()));
    kept.push_back(std::move(step));
  }
  return kept;
}

}  // namespace tsonnx::trace
