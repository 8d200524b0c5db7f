#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lib/torchscript/script_program.h"

namespace tsonnx::capture {

// The eager code as traced on other inputs, and what it gave for them.
struct Retraced {
  torchscript::Script script;
  std::vector<at::Tensor> outputs;
};

// The code behind a trace. Its functions take one value for each argument.
struct EagerCode {
  std::function<c10::IValue(std::vector<c10::IValue>)> run;
  std::function<Retraced(std::vector<c10::IValue>)> retrace;  // where the trace marks its branches
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
};

// A trace that was made just now. Its answers are those of the eager code, or without that, its own.
class TracedProgram : public torchscript::ScriptProgram {
 public:
  TracedProgram(torchscript::Script trace, EagerCode code, bool allow_baked);

  program::Lowered LowerAndTest(const program::Inputs& inputs, lowering::Registry& registry,
                                const program::LowerOptions& options) const override;

 private:
  std::shared_ptr<const Program> With(torchscript::Script variant) const override;
  c10::IValue Execute(std::vector<c10::IValue> arguments) const override;

  EagerCode code_;
  bool allow_baked_;
};

}  // namespace tsonnx::capture
