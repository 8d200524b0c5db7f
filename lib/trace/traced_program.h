#pragma once

#include <vector>

#include "lib/torchscript/script_program.h"
#include "lib/trace/tracer.h"

namespace tsonnx::trace {

// A trace that was made just now. Its answers are those of the code behind it.
class TracedProgram : public torchscript::ScriptProgram {
 public:
  TracedProgram(torchscript::Script trace, Callable code);

  lowering::Value Call(program::Walk& walk, lowering::Values arguments) const override;
  c10::IValue Execute(std::vector<c10::IValue> arguments) const override;

 private:
  Callable code_;
};

}  // namespace tsonnx::trace
