#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lib/program/program.h"
#include "lib/torchscript/attributes.h"
#include "lib/torchscript/script.h"

namespace tsonnx::torchscript {

// For each module, one of the same type and with the same tensors, whose attributes can be set in its place.
class WorkingCopies {
 public:
  c10::IValue Of(const c10::IValue& value, Mode mode);

 private:
  std::map<const c10::ivalue::Object*, c10::IValue> copies_;
};

class ScriptProgram : public program::Program {
 public:
  explicit ScriptProgram(Script script, std::vector<c10::IValue> examples = {},
                         std::shared_ptr<const archive::Records> archive = nullptr);

  const program::Interface& interface() const override { return interface_; }
  std::vector<program::Weight> Weights() const override;
  std::vector<program::OperatorUse> Operators(const lowering::Registry& registry) const override;
  program::Outline Outlined() const override;
  bool IsTrace() const override;
  lowering::Value Call(program::Walk& walk, lowering::Values arguments) const override;
  c10::IValue RunInARow(std::vector<Arguments> calls) const override;
  std::shared_ptr<const Program> CutAt(const std::string& module_path) const override;
  Probe WithIntermediates() const override;
  std::shared_ptr<const Program> WithoutDropout() const override;

  // Computes the result, which Run copies while it keeps the weights as they were. Attributes are set on `copies`.
  c10::IValue Execute(Arguments arguments, WorkingCopies& copies) const;

 private:
  std::shared_ptr<const Program> With(Script variant) const;

  Script script_;
  program::Interface interface_;
};

enum class Hooks : bool { kLeftOut, kRun };  // they belong to `forward` alone

Script ScriptOf(torch::jit::Function& function, Mode mode);
// The name may be a path through the submodules, as "encoder.forward" is.
Script ScriptOf(const torch::jit::Module& module, const std::string& name, Mode mode, Hooks hooks);

// Lowers a call as part of a walk, which may be another front end's. There is an argument for each parameter.
lowering::Value CallScript(const Script& script, program::Walk& walk, Attributes& attributes,
                           lowering::Values arguments);

std::shared_ptr<const program::Program> FromFunction(torch::jit::Function& function, Mode mode);
std::shared_ptr<const program::Program> FromModule(const torch::jit::Module& module, const std::string& method,
                                                   Mode mode, Hooks hooks = Hooks::kRun);
std::shared_ptr<const program::Program> FromArchive(const std::filesystem::path& path, const std::string& method,
                                                    Mode mode);

}  // namespace tsonnx::torchscript
