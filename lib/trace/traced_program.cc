#include "lib/trace/traced_program.h"

namespace tsonnx::trace {

TracedProgram::TracedProgram(torchscript::Script trace, Callable code)
    : ScriptProgram(std::move(trace)), code_(std::move(code)) {
  editable_interface().mismatch_hint =
      "tracing has probably baked a size or a branch: write that part in TorchScript, or make the axis static";
}

lowering::Value TracedProgram::Call(program::Walk& walk, lowering::Values arguments) const {
  lowering::Value result = ScriptProgram::Call(walk, std::move(arguments));
  walk.has_dropout = false;  // the code cannot do without it
  return result;
}

c10::IValue TracedProgram::Execute(std::vector<c10::IValue> arguments) const {
  std::vector<at::Tensor> tensors;
  for (const c10::IValue& argument : arguments) tensors.push_back(argument.toTensor());
  return code_(tensors);
}

}  // namespace tsonnx::trace
