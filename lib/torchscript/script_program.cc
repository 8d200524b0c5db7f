#include "lib/torchscript/script_program.h"

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/python/update_graph_executor_opt.h>
#include <torch/csrc/jit/runtime/graph_executor.h>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "lib/aten/undo_writes.h"
#include "lib/program/attempt.h"
#include "lib/torchscript/archive.h"
#include "lib/torchscript/census.h"
#include "lib/torchscript/hooks.h"
#include "lib/torchscript/instances.h"
#include "lib/torchscript/intermediates.h"
#include "lib/torchscript/mkldnn.h"
#include "lib/torchscript/outline.h"
#include "lib/torchscript/walker.h"

namespace tsonnx::torchscript {
namespace {

std::vector<program::Parameter> ParametersOf(const Script& script) {
  std::vector<program::Parameter> parameters;
  for (size_t i = script.self ? 1 : 0; i < script.graph->inputs().size(); ++i) {
    const torch::jit::Value& input = *script.graph->inputs()[i];
    program::Parameter parameter{.name = input.hasDebugName() ? input.debugNameBase() : "input", .type = input.type()};
    if (script.schema != nullptr) {
      parameter.name = script.schema->arguments()[i].name();
      parameter.default_value = script.schema->arguments()[i].default_value();
    }
    parameters.push_back(std::move(parameter));
  }
  return parameters;
}

// Freezing makes constants of the parameters, and keeps their paths as names.
void AddConstants(const torch::jit::Block& block, std::vector<program::Weight>& weights) {
  for (const torch::jit::Node* node : block.nodes()) {
    for (const torch::jit::Block* inner : node->blocks()) AddConstants(*inner, weights);
    if (node->kind() != c10::prim::Constant || !node->hasAttribute(c10::attr::value) ||
        node->kindOf(c10::attr::value) != torch::jit::AttributeKind::t) {
      continue;
    }
    const at::Tensor& tensor = node->t(c10::attr::value);
    const std::string name = node->output()->debugName();
    if (!tensor.defined() || tensor.dim() == 0) continue;
    weights.push_back({name.starts_with("self.") ? name : absl::StrCat("constant.", name), tensor, true});
  }
}

std::vector<c10::IValue> ExamplesFor(const std::string& method, const StoredExamples& stored) {
  const auto found = stored.find(method);
  return found == stored.end() ? std::vector<c10::IValue>() : found->value().vec();
}

}  // namespace

c10::IValue WorkingCopies::Of(const c10::IValue& value, Mode mode) {
  if (value.isList()) return value.toList().copy();
  if (value.isGenericDict()) return value.toGenericDict().copy();
  if (!value.isObject() || value.isCustomClass()) return value;
  if (const auto found = copies_.find(&value.toObjectRef()); found != copies_.end()) return found->second;
  const auto copy = value.toObject()->copy();
  for (size_t slot = 0; slot < copy->slots().size(); ++slot) {
    const c10::IValue& saved = copy->getSlot(slot);
    const bool is_flag = value.isModule() && copy->type()->getAttributeName(slot) == "training";
    copy->setSlot(slot, is_flag ? TrainingFlag(mode, saved == true) : Of(saved, mode));
  }
  return copies_[&value.toObjectRef()] = copy;
}

Script ScriptOf(torch::jit::Function& function, Mode mode) {
  return {.graph = torch::jit::toGraphFunction(function).graph(), .schema = &function.getSchema(), .mode = mode};
}

Script ScriptOf(const torch::jit::Module& module, const std::string& name, Mode mode, Hooks hooks) {
  const size_t dot = name.find('.');
  if (const std::string child = name.substr(0, dot); module.hasattr(child) && module.attr(child).isModule()) {
    return ScriptOf(module.attr(child).toModule(), dot == std::string::npos ? "forward" : name.substr(dot + 1), mode,
                    hooks);
  }
  const std::optional<torch::jit::Method> method = module.find_method(name);
  if (!method) {
    std::vector<std::string> names;
    for (const torch::jit::Method& other : module.get_methods()) names.push_back(other.name());
    for (const auto& child : module.named_children()) {
      if (names.empty() || dot != std::string::npos || !module.find_method("forward"))
        names.push_back(child.name + ".*");
    }
    ir::RefuseWithHint(absl::StrCat("the module has no method '", name, "'"),
                       names.empty() ? "" : absl::StrCat("it has ", absl::StrJoin(names, ", ")));
  }
  Script script = ScriptOf(method->function(), mode);
  script.self = module;
  // Only a frozen module can have been optimised, and freezing removes its flag.
  if (!module.hasattr("training")) script.graph = WithoutMkldnn(script.graph);
  if (hooks == Hooks::kRun && name == "forward") script.graph = GraphOfCall(module);
  return script;
}

lowering::Value CallScript(const Script& script, program::Walk& walk, Attributes& attributes,
                           lowering::Values arguments) {
  const absl::Cleanup leave = [&walk, caller = walk.context.function()] { walk.context.function() = caller; };
  attributes.set_mode(script.mode);
  if (script.self) {
    arguments.insert(arguments.begin(), attributes.Constant(script.self->_ivalue()));
    walk.context.function() = script.self->type()->name().value().qualifiedName();
  }
  ModeKeeper mode(script);
  const absl::Cleanup report_mode = [&] {
    lowering::Diagnostics& diagnostics = walk.context.diagnostics();
    if (const auto objection = mode.Objection()) diagnostics.errors.push_back(*objection);
    if (const auto assumption = mode.Assumption()) diagnostics.assumptions.push_back(*assumption);
    walk.has_dropout = mode.has_dropout();
  };
  const lowering::Values results = Walker(walk, attributes, mode).Run(*script.graph, arguments);
  return results.size() == 1 ? results.front() : lowering::Tuple{results};
}

ScriptProgram::ScriptProgram(Script script, std::vector<c10::IValue> examples,
                             std::shared_ptr<const archive::Records> archive)
    : script_(std::move(script)),
      interface_{
          .parameters = ParametersOf(script_),
          .result = script_.graph->outputs().empty() ? c10::NoneType::get() : script_.graph->outputs()[0]->type(),
          .examples = std::move(examples),
          .archive = std::move(archive)} {}

std::vector<program::Weight> ScriptProgram::Weights() const {
  if (!script_.self) return {};
  absl::flat_hash_set<std::string> parameters;
  for (const auto& parameter : script_.self->named_parameters()) parameters.insert(parameter.name);
  std::vector<program::Weight> weights;
  for (const auto& [name, value] : script_.self->named_attributes()) {
    if (value.isTensor() && value.toTensor().defined())
      weights.push_back({name, value.toTensor(), parameters.contains(name)});
  }
  AddConstants(*script_.graph->block(), weights);
  return weights;
}

std::vector<program::OperatorUse> ScriptProgram::Operators(const lowering::Registry& registry) const {
  return CountOperators(*script_.graph, registry);
}

bool ScriptProgram::IsTrace() const { return HoldsTrace(*script_.graph); }

lowering::Value ScriptProgram::Call(program::Walk& walk, lowering::Values arguments) const {
  Attributes attributes(walk.context, walk.state, walk.overrides);
  for (const program::Parameter& left_out : std::span(interface_.parameters).subspan(arguments.size())) {
    arguments.push_back(attributes.Constant(left_out.default_value.value()));
  }
  if (script_.self) attributes.Name(script_.self->_ivalue(), "");
  try {
    Instances instances(walk.context, attributes);
    const std::vector<program::Parameter>& parameters = interface_.parameters;
    for (size_t i = 0; i < arguments.size(); ++i) arguments[i] = instances.FromDicts(arguments[i], parameters[i].type);
    const lowering::Value result = CallScript(script_, walk, attributes, arguments);
    for (size_t i = 0; i < arguments.size(); ++i) instances.ToDicts(arguments[i], parameters[i].type);
    return instances.ToDicts(result, interface_.result);
  } catch (const program::WalkTooLong& limit) {
    ir::Refuse(limit.what());
  }
}

c10::IValue ScriptProgram::RunInARow(std::vector<Arguments> calls) const {
  const at::NoGradGuard no_grad;
  aten::UndoWrites undo;
  for (const program::Weight& weight : Weights()) undo.Protect(weight.tensor);
  WorkingCopies copies;
  c10::IValue result;
  for (Arguments& arguments : calls) result = Execute(std::move(arguments), copies);
  // The copy is made before the writes are undone, since an output may be a view of a buffer.
  return result.deepcopy();
}

c10::IValue ScriptProgram::Execute(Arguments arguments, WorkingCopies& copies) const {
  if (script_.self) arguments.insert(arguments.begin(), copies.Of(script_.self->_ivalue(), script_.mode));
  const torch::jit::GraphOptimizerEnabledGuard as_written(false);
  torch::jit::GraphFunction("reference", GraphInMode(script_), nullptr).run(arguments);
  return arguments.size() == 1 ? arguments.front() : c10::ivalue::Tuple::create(std::move(arguments));
}

program::Outline ScriptProgram::Outlined() const {
  return script_.self ? OutlineOf(*script_.self) : program::Outline();
}

std::shared_ptr<const program::Program> ScriptProgram::CutAt(const std::string& module_path) const {
  Script variant = script_;
  variant.graph = script_.graph->copy();
  ReturnResultOf(module_path, *variant.graph);
  return With(std::move(variant));
}

ScriptProgram::Probe ScriptProgram::WithIntermediates() const {
  Script variant = script_;
  variant.graph = script_.graph->copy();
  std::vector<ir::Origin> operators = ReturnIntermediates(*variant.graph);
  return {.program = With(std::move(variant)), .operators = std::move(operators)};
}

std::shared_ptr<const program::Program> ScriptProgram::WithoutDropout() const {
  Script variant = script_;
  variant.without_dropout = true;
  return With(std::move(variant));
}

std::shared_ptr<const program::Program> ScriptProgram::With(Script variant) const {
  return std::make_shared<ScriptProgram>(std::move(variant), interface_.examples, interface_.archive);
}

std::shared_ptr<const program::Program> FromFunction(torch::jit::Function& function, Mode mode) {
  return std::make_shared<ScriptProgram>(ScriptOf(function, mode));
}

std::shared_ptr<const program::Program> FromModule(const torch::jit::Module& module, const std::string& method,
                                                   Mode mode, Hooks hooks) {
  return std::make_shared<ScriptProgram>(ScriptOf(module, method, mode, hooks),
                                         ExamplesFor(method, module.retrieve_traced_inputs()));
}

std::shared_ptr<const program::Program> FromArchive(const std::filesystem::path& path, const std::string& method,
                                                    Mode mode) {
  const auto [module, records] = LoadArchive(path);
  return std::make_shared<ScriptProgram>(ScriptOf(module, method, mode, Hooks::kRun),
                                         ExamplesFor(method, LoadStoredExamples(path)), records);
}

}  // namespace tsonnx::torchscript
