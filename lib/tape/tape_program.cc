#include "lib/tape/tape_program.h"

#include <map>

#include "lib/lowering/dispatch.h"
#include "lib/tape/cut.h"
#include "lib/tape/replay.h"
#include "lib/torchscript/script_program.h"

namespace tsonnx::tape {
namespace {

void CountOperators(const Tape& tape, const lowering::Registry& registry, aten::SchemaTable& schemas,
                    std::map<std::string, program::OperatorUse>& uses) {
  const auto add = [&](const program::OperatorUse& found) {
    program::OperatorUse& use = uses[found.name];
    use = {found.name, use.count + found.count, use.supported && found.supported};
  };
  for (const Step& step : tape) {
    if (!step.is_needed) continue;
    CountOperators(step.otherwise, registry, schemas, uses);
    for (size_t i = 0; step.control != nullptr && i < step.control->bodies.size(); ++i) {
      CountOperators(step.control->bodies[i], registry, schemas, uses);
    }
    if (step.script != nullptr)
      std::ranges::for_each(torchscript::ScriptProgram(*step.script).Operators(registry), add);
    if (step.op == nullptr) continue;
    add({step.op->schema().name(), 1, FindSymbolic(registry, schemas.Translate(step.op->schema())) != nullptr});
  }
}

void Renumber(Operand& operand, const std::vector<size_t>& positions) {
  if (operand.kind == Operand::Kind::kResult) operand.position = positions[operand.position];
  for (Operand& item : operand.items) Renumber(item, positions);
}

}  // namespace

TapeProgram::TapeProgram(Parts parts) : parts_(std::move(parts)) { MarkUses(parts_.tape, Reads::kSettled); }

std::vector<program::Weight> TapeProgram::Weights() const {
  std::vector<program::Weight> weights;
  for (const auto& [path, value, role] : parts_.attributes) {
    if (value.isTensor()) weights.push_back({path, value.toTensor(), role == Attribute::Role::kParameter});
  }
  return weights;
}

std::vector<program::OperatorUse> TapeProgram::Operators(const lowering::Registry& registry) const {
  aten::SchemaTable schemas;
  std::map<std::string, program::OperatorUse> uses;
  CountOperators(parts_.tape, registry, schemas, uses);
  const auto by_name = std::views::values(uses);
  return {by_name.begin(), by_name.end()};
}

lowering::Value TapeProgram::Call(program::Walk& walk, lowering::Values arguments) const {
  lowering::Diagnostics& diagnostics = walk.context.diagnostics();
  std::ranges::copy(parts_.warnings, std::back_inserter(diagnostics.warnings));
  std::ranges::copy(parts_.assumptions, std::back_inserter(diagnostics.assumptions));
  lowering::Value result = Walk(parts_.tape, parts_.attributes, walk, arguments);
  walk.has_dropout = false;  // the recorded code cannot do without it
  return result;
}

c10::IValue TapeProgram::RunInARow(std::vector<Arguments> calls) const {
  // The replay comes first, so that inputs which the file rejects on purpose are rejected here too.
  std::optional<std::vector<at::Tensor>> outputs;
  if (!parts_.reference || parts_.has_checks) {
    outputs = ReplayInARow(parts_.tape, calls);
    ir::Require(outputs.has_value(), "a condition that the file checks does not hold");
  }
  if (parts_.reference) outputs = parts_.reference(calls.back());  // which keeps no state
  return c10::ivalue::Tuple::create(std::vector<c10::IValue>(outputs->begin(), outputs->end()));
}

program::Outline TapeProgram::Outlined() const {
  program::Outline outline;
  for (const Step& step : parts_.tape) {
    if (step.op == nullptr || !step.op->schema().is_mutable() || !step.operands.front().constant.isTensor()) continue;
    for (const Attribute& attribute : parts_.attributes) {
      if (attribute.value.is(step.operands.front().constant)) outline.written.insert(attribute.path);
    }
  }
  return outline;
}

// The model's own code cannot stop there, so the tape gives its own answers.
std::shared_ptr<const program::Program> TapeProgram::CutAt(const std::string& module_path) const {
  Parts variant = parts_;
  variant.tape = UpToResultOf(module_path, parts_.tape);
  variant.reference = nullptr;
  variant.interface.output_names.assign(variant.tape.back().operands.size() == 1 ? 1 : 0, "output");
  return std::make_shared<TapeProgram>(std::move(variant));
}

// Those up to the first branch.
program::Program::Probe TapeProgram::WithIntermediates() const {
  const OperatorPtr clone = FindOperator("aten::clone");
  Parts variant{.interface = parts_.interface, .attributes = parts_.attributes};
  variant.interface.output_names.clear();
  Step copies{.kind = Step::Kind::kReturn};
  std::vector<ir::Origin> operators;
  std::vector<size_t> positions;
  for (Step step : parts_.tape) {
    if (step.has_two_sides() || step.kind == Step::Kind::kReturn) break;
    for (Operand& operand : step.operands) Renumber(operand, positions);
    positions.push_back(variant.tape.size());
    variant.tape.push_back(step);
    if (!step.is_needed || !GivesOneTensor(step, variant.tape)) continue;
    copies.operands.push_back(Operand::Result(variant.tape.size()));
    variant.tape.push_back({.operands = {Operand::Result(positions.back()), {}}, .origin = step.origin, .op = clone});
    const bool is_item = step.kind == Step::Kind::kItem;
    operators.push_back(*(is_item ? variant.tape[step.operands.front().position] : step).origin);
  }
  variant.tape.push_back(std::move(copies));
  return {.program = std::make_shared<TapeProgram>(std::move(variant)), .operators = std::move(operators)};
}

std::shared_ptr<const program::Program> TapeProgram::WithoutDropout() const {
  return std::make_shared<TapeProgram>(parts_);
}

}  // namespace tsonnx::tape
