#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "lib/program/program.h"
#include "lib/tape/tape.h"
#include "lib/tape/walker.h"

namespace tsonnx::tape {

// A tape whose reads are settled.
class TapeProgram : public program::Program {
 public:
  using Reference = std::function<std::vector<at::Tensor>(const std::vector<c10::IValue>&)>;

  struct Parts {
    Tape tape;
    program::Interface interface;
    std::vector<Attribute> attributes;
    Reference reference;  // the code that was recorded; without it, the tape gives its own answers
    bool has_checks = false;
    std::vector<ir::Diagnostic> warnings;
    std::vector<ir::Diagnostic> assumptions;
  };

  explicit TapeProgram(Parts parts);

  const program::Interface& interface() const override { return parts_.interface; }
  std::vector<program::Weight> Weights() const override;
  std::vector<program::OperatorUse> Operators(const lowering::Registry& registry) const override;
  program::Outline Outlined() const override;
  bool IsTrace() const override { return false; }
  lowering::Value Call(program::Walk& walk, lowering::Values arguments) const override;
  c10::IValue RunInARow(std::vector<Arguments> calls) const override;
  std::shared_ptr<const Program> CutAt(const std::string& module_path) const override;
  Probe WithIntermediates() const override;
  std::shared_ptr<const Program> WithoutDropout() const override;

 private:
  Parts parts_;
};

}  // namespace tsonnx::tape
