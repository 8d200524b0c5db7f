#include "lib/torchscript/training.h"

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/passes/inliner.h>

#include <utility>

#include "absl/strings/match.h"
#include "lib/torchscript/origins.h"

namespace tsonnx::torchscript {
namespace {

namespace jit = torch::jit;

constexpr const char* kHowToChoose =
    "call model.eval() before tracing, or choose: --mode eval or --mode training; in Python, "
    "training=TrainingMode.EVAL or TRAINING; in C++, options.mode";

// The argument by which an operator is told to train.
struct Switch {
  size_t position;
  bool is_dropout;
  c10::IValue off;
};

// Nothing if the operator does the same in both modes, as a norm without running statistics does, or a dropout of 0.
std::optional<Switch> SwitchOf(const jit::Node& node) {
  const c10::FunctionSchema* schema = node.kind().is_aten() ? node.maybeSchema() : nullptr;
  if (schema == nullptr) return std::nullopt;
  const auto is = [&](std::string_view name, const c10::IValue& value) {
    const std::optional<int> position = schema->argumentIndexWithName(name);
    return position && jit::toIValue(node.input(*position)) == std::optional(value);
  };
  for (size_t i = 0; i < schema->arguments().size(); ++i) {
    const std::string& name = schema->arguments()[i].name();
    if (name == "dropout_p") return Switch{i, true, 0.0};
    if (name == "train" && !is("p", 0.0) && !is("dropout", 0.0) && !is("num_layers", 1)) return Switch{i, true, false};
    if (name != "training" && name != "use_input_stats") continue;
    const std::optional<int> statistics = schema->argumentIndexWithName("running_mean");
    if (statistics ? !node.input(*statistics)->mustBeNone() : absl::StrContains(schema->name(), "rrelu")) {
      return Switch{i, false, false};
    }
  }
  return std::nullopt;
}

// Whether a trace has fixed the switch, and at which position.
std::optional<bool> BakedPosition(const jit::Node& node, const Switch& found) {
  const std::optional<c10::IValue> value = jit::toIValue(node.input(found.position));
  if (!value || !MayBeTraced(node)) return std::nullopt;
  return *value != found.off;
}

// Calls are inlined on the way, since the graphs of their functions are the user's own.
void SwitchOff(jit::Block& block, const Script& script) {
  for (jit::Node* node = block.param_node()->next(); node != block.return_node(); node = node->next()) {
    if (jit::GraphFunction* callee = jit::tryToGraphFunction(node)) {
      if (node->kind() == c10::prim::CallFunction) node->removeInput(0);
      jit::inlineCallTo(std::exchange(node, node->prev()), callee, callee->graph().get());
      continue;
    }
    for (jit::Block* inner : node->blocks()) SwitchOff(*inner, script);
    if (node->kind() == c10::prim::fork) SwitchOff(*node->g(c10::attr::Subgraph)->block(), script);
    const std::optional<Switch> found = SwitchOf(*node);
    if (!found) continue;
    const bool is_baked_on = script.mode == Mode::kEval && BakedPosition(*node, *found) == true;
    if (!is_baked_on && !(found->is_dropout && script.without_dropout)) continue;
    const jit::WithInsertPoint before_it(node);
    node->replaceInput(found->position, block.owningGraph()->insertConstant(found->off));
  }
}

void KeepFirst(ir::OriginPtr& first, const ir::OriginPtr& origin) {
  if (!first) first = origin;
}

}  // namespace

bool TrainingFlag(Mode mode, bool saved) { return mode == Mode::kTraining || (mode == Mode::kPreserve && saved); }

void ModeKeeper::Adjust(const jit::Node& node, lowering::Values& arguments, bool saved_flag,
                        const ir::OriginPtr& origin) {
  const std::optional<Switch> found = SwitchOf(node);
  if (!found) {
    // Recurrent layers count as random, for the sake of their dropout.
    const bool matters = saved_flag || script_.mode == Mode::kEval;
    if (matters && node.isNondeterministic() && !node.hasNamedInput("train") && WasTraced(node)) {
      KeepFirst(random_, origin);
      if (saved_flag) KeepFirst(random_in_training_, origin);
    }
    return;
  }
  lowering::Value& argument = arguments.at(found->position);
  const auto* number = argument.get_if<lowering::Scalar>();
  if (number != nullptr && number->Is(0)) {
    if (script_.mode == Mode::kTraining && BakedPosition(node, *found).has_value()) KeepFirst(switched_off_, origin);
    return;
  }
  const bool is_baked_on = BakedPosition(node, *found).has_value();
  if (is_baked_on) KeepFirst(switched_on_, origin);
  if ((is_baked_on && script_.mode == Mode::kEval) || (found->is_dropout && script_.without_dropout)) {
    argument = found->off.isBool() ? lowering::Value(false) : lowering::Value(0.0);
  } else if (found->is_dropout) {
    has_dropout_ = true;
  }
}

std::optional<ir::Diagnostic> ModeKeeper::Objection() const {
  const ir::OriginPtr& in_training = switched_on_ ? switched_on_ : random_in_training_;
  if (script_.mode == Mode::kUnspecified && in_training) {
    return {{"it was traced in training mode, which a later eval() does not undo", kHowToChoose, in_training}};
  }
  if (script_.mode == Mode::kEval && in_training && random_) {
    return {{"it was traced in training mode, and the trace does not tell whether it draws random numbers in eval mode",
             "call model.eval() before tracing", random_}};
  }
  if (script_.mode == Mode::kTraining && switched_off_ && !switched_on_) {
    return {{"training mode is asked for, but it was traced in eval mode", "call model.train() before tracing",
             switched_off_}};
  }
  if (script_.mode == Mode::kTraining && script_.self && !script_.self->hasattr("training")) {
    return {
        {"training mode is asked for, but the module is frozen in eval mode", "export it as it was before freezing"}};
  }
  return std::nullopt;
}

std::optional<ir::Diagnostic> ModeKeeper::Assumption() const {
  if (script_.mode != Mode::kEval) return std::nullopt;
  const bool says_so = script_.self && script_.self->attr("training", false) == true;
  if (!switched_on_ && !(says_so && HoldsTrace(*script_.graph))) return std::nullopt;
  return {{.reason = "the code that was traced in training mode asks `self.training` only for dropout and norms"}};
}

std::shared_ptr<jit::Graph> GraphInMode(const Script& script) {
  std::shared_ptr<jit::Graph> graph = script.graph->copy();
  if (script.mode == Mode::kEval || script.without_dropout) SwitchOff(*graph->block(), script);
  return graph;
}

}  // namespace tsonnx::torchscript
