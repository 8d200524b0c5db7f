#include "lib/capture/tracer.h"

#include <ATen/ScalarOps.h>
#include <ATen/TracerMode.h>
#include <torch/csrc/jit/frontend/tracer.h>
#include <torch/csrc/jit/ir/ir.h>
#include <torch/csrc/jit/passes/dead_code_elimination.h>
#include <torch/csrc/jit/passes/normalize_ops.h>
#include <torch/library.h>

#include "absl/container/flat_hash_set.h"
#include "lib/capture/baked.h"

namespace tsonnx::capture {
namespace {

namespace jit = torch::jit;
using ValueSet = absl::flat_hash_set<const jit::Value*>;

// A node's schema must be known to libtorch. It is conservative, so that no pass takes the node for dead.
c10::Symbol BakedSymbol() {
  static const torch::Library kLibrary = [] {
    torch::Library library(torch::Library::FRAGMENT, "tsonnx", std::nullopt, __FILE__, __LINE__);
    library.def(torch::schema(kBakedSchema, c10::AliasAnalysisKind::CONSERVATIVE),
                [](const at::Tensor& /*value*/, std::string_view /*how*/, bool /*in_library*/) {});
    return library;
  }();
  return c10::Symbol::fromQualString(kBakedOp);
}

bool ReadsOnlySizes(const jit::Node& node) {
  return node.kind() == c10::aten::size || node.kind() == c10::aten::numel || node.kind() == c10::aten::stride;
}

// The values whose elements flow into these.
ValueSet Sources(std::vector<const jit::Value*> pending) {
  ValueSet found;
  while (!pending.empty()) {
    const jit::Value* value = pending.back();
    pending.pop_back();
    if (!found.insert(value).second || ReadsOnlySizes(*value->node())) continue;
    pending.insert(pending.end(), value->node()->inputs().begin(), value->node()->inputs().end());
  }
  return found;
}

bool StaysAmongNumbers(const jit::Value* value) {
  if (value->type()->kind() != c10::TypeKind::TensorType) return true;
  switch (value->node()->kind()) {
    case c10::prim::Constant:
      return value->node()->t(c10::attr::value).unsafeGetTensorImpl()->is_wrapped_number();
    case c10::prim::NumToTensor:
    case c10::aten::add:
    case c10::aten::sub:
    case c10::aten::rsub:
    case c10::aten::neg:
    case c10::aten::abs:
    case c10::aten::mul:
    case c10::aten::div:
    case c10::aten::reciprocal:
    case c10::aten::floor_divide:
    case c10::aten::remainder:
    case c10::aten::pow:
    case c10::aten::eq:
    case c10::aten::ne:
    case c10::aten::lt:
    case c10::aten::le:
    case c10::aten::gt:
    case c10::aten::ge:
      return true;
    default:
      return false;
  }
}

// The tracer puts the nodes of each module's call in a block, though they use and give values as if it were not there.
void Unnest(jit::Block& block) {
  for (jit::Node* node : std::vector(block.nodes().begin(), block.nodes().end())) {
    if (node->hasAttribute(c10::attr::Subgraph)) Unnest(*node->g(c10::attr::Subgraph)->block());
    if (node->kind() != c10::prim::TracedModuleForward) continue;
    jit::Block& call = *node->blocks().front();
    Unnest(call);
    for (jit::Node* inner : std::vector(call.nodes().begin(), call.nodes().end())) inner->moveBefore(node);
    node->destroy();
  }
}

jit::Value* AsTensor(jit::Graph& graph, jit::Value* number) {
  return graph.insertNode(graph.createNumToTensor(number))->output();
}

}  // namespace

Tracer::Tracer() : state_(std::make_shared<jit::tracer::TracingState>()), self_("__torch__.Traced") {
  ir::Require(!jit::tracer::isTracing(), "an export cannot start while another trace is running");
  state_->strict = false;
  state_->warn = true;
  state_->graph->addInput("self")->setType(self_.type());
  undo_.emplace([this](std::string_view op, const at::Tensor& operand) {
    if (!jit::tracer::isTracing()) return;
    Observe(operand);
    if (op == "aten::item" && state_->hasValue(operand)) on_item_(operand);
    if (on_number_alias_ && op == "aten::alias" && operand.dim() == 0 && IsNumber(operand)) on_number_alias_(operand);
  });
}

Tracer::~Tracer() { Stop(); }

at::Tensor Tracer::AddInput(const c10::IValue& example) {
  jit::Value* value = state_->graph->addInput();
  at::Tensor tensor;
  if (example.isTensor()) {
    tensor = example.toTensor().detach().clone();
  } else {
    tensor = at::native::wrapped_scalar_tensor(example.toScalar());
    value = AsTensor(*state_->graph, value->setType(example.type()));
  }
  state_->setValue(tensor, value);
  return inputs_.emplace_back(std::move(tensor));
}

void Tracer::AddAttribute(const std::string& name, const c10::IValue& value, Role role) {
  if (self_.hasattr(name) || state_->hasValue(value)) return;
  const c10::TypePtr type = value.isTensor() ? c10::TypePtr(c10::TensorType::get()) : value.type();
  self_.register_attribute(name, type, value, role == Role::kParameter, role == Role::kBuffer);
  jit::Graph& graph = *state_->graph;
  state_->setValue(value, graph.insertNode(graph.createGetAttr(graph.inputs()[0], name))->output());
  if (value.isTensor()) undo_->Protect(value.toTensor());
}

void Tracer::Start(Listener on_item, Listener on_number_alias) {
  on_item_ = std::move(on_item);
  on_number_alias_ = std::move(on_number_alias);
  jit::tracer::setTracingState(state_);
}

// A tensor from outside is a constant of the trace, unless it requires grad, which libtorch's tracer would reject.
void Tracer::Observe(const at::Tensor& operand) {
  if (state_->hasValue(operand)) return;
  undo_->Protect(operand);
  if (operand.requires_grad()) {
    AddAttribute(absl::StrCat("parameter_", self_.type()->numAttributes()), operand, Role::kParameter);
  }
}

at::Tensor Tracer::Query(const std::string& op, const at::Tensor& tensor, std::optional<int64_t> axis,
                         const at::Scalar& answer) {
  Observe(tensor);
  jit::Graph& graph = *state_->graph;
  jit::Node* node = graph.create(c10::Symbol::fromQualString(op), {state_->getValue(tensor)});
  if (axis) node->addInput(graph.insertConstant(*axis));
  jit::tracer::recordSourceLocation(node);
  graph.insertNode(node)->output()->setType(c10::IValue(answer).type());

  const at::tracer::impl::NoTracerDispatchMode untraced;
  at::Tensor result = c10::scalar_to_tensor(answer);
  state_->setValue(result, AsTensor(graph, node->output()));
  return result;
}

void Tracer::ReplaceAssigned(const at::Tensor& source) {
  jit::Node& last = *state_->graph->insertPoint()->prev();
  if (last.kind() == c10::aten::copy_) last.replaceInput(1, state_->getValue(source));
  if (last.kind() == c10::aten::index_put_) last.replaceInput(2, state_->getValue(source));
}

void Tracer::MarkBaked(const at::Tensor& tensor, const std::string& how, bool in_library) {
  // libtorch turns `warn` off while it merely probes an argument.
  if (!jit::tracer::isTracing() || !state_->warn || !state_->hasValue(tensor)) return;
  jit::Graph& graph = *state_->graph;
  jit::Node* node = graph.create(
      BakedSymbol(), {state_->getValue(tensor), graph.insertConstant(how), graph.insertConstant(in_library)}, 0);
  jit::tracer::recordSourceLocation(graph.insertNode(node));
}

size_t Tracer::CountReaders(const at::Tensor& tensor) const {
  // PyTorch converts an argument to a number before it knows whether the operator's node will take that.
  return std::ranges::count_if(state_->getValue(tensor)->uses(), [](const jit::Use& use) {
    const jit::NodeKind kind = use.user->kind();
    const bool converts = kind == c10::aten::Int || kind == c10::aten::ScalarImplicit;
    return converts ? use.user->hasUses() : kind != BakedSymbol();
  });
}

bool Tracer::DependsOnInputData(const at::Tensor& tensor) const {
  if (!state_->hasValue(tensor)) return false;
  const ValueSet sources = Sources({state_->getValue(tensor)});
  return std::ranges::any_of(state_->graph->inputs().slice(1), [&](auto* input) { return sources.contains(input); });
}

bool Tracer::IsNumber(const at::Tensor& tensor) const {
  if (!state_->hasValue(tensor)) return false;
  const jit::Value* root = state_->getValue(tensor);
  std::vector pending = {root};
  ValueSet seen;
  Makeup makeup = Makeup::kLiterals;
  while (!pending.empty() && makeup != Makeup::kTensors) {
    const jit::Value* value = pending.back();
    pending.pop_back();
    if (!seen.insert(value).second) continue;
    if (const auto known = makeups_.find(value->unique()); known != makeups_.end()) {
      makeup = std::max(makeup, known->second);
    } else if (!StaysAmongNumbers(value)) {
      makeup = Makeup::kTensors;
    } else if (!ReadsOnlySizes(*value->node())) {
      if (value->node()->kind() == c10::prim::NumToTensor) makeup = Makeup::kNumbers;
      pending.insert(pending.end(), value->node()->inputs().begin(), value->node()->inputs().end());
    }
  }
  makeups_[root->unique()] = makeup;
  return makeup == Makeup::kNumbers;
}

void Tracer::Finish(const std::vector<at::Tensor>& outputs) {
  jit::Graph& graph = *state_->graph;
  std::vector<jit::Value*> values;
  for (const at::Tensor& output : outputs) {
    Observe(output);
    values.push_back(state_->getValue(output));
  }
  graph.registerOutput(values.size() == 1 ? values.front() : graph.insertNode(graph.createTuple(values))->output());
  Stop();
  Unnest(*graph.block());
  jit::NormalizeOps(state_->graph);
  jit::EliminateDeadCode(graph.block());  // this form has no alias analysis, and keeps every write
}

void Tracer::Stop() {
  if (!undo_) return;
  jit::tracer::abandon();
  undo_.reset();
  on_item_ = on_number_alias_ = nullptr;
}

torchscript::Script Tracer::script() const { return {.graph = state_->graph, .self = self_, .python_trace = true}; }

std::vector<std::string> Tracer::AttributesRead() const {
  std::vector<std::string> names;
  for (const jit::Use& attribute : state_->graph->inputs()[0]->uses()) {
    const auto reads_data = [](const jit::Use& use) { return !ReadsOnlySizes(*use.user); };
    if (std::ranges::any_of(attribute.user->output()->uses(), reads_data)) {
      names.push_back(attribute.user->s(c10::attr::name));
    }
  }
  return names;
}

std::vector<size_t> Tracer::NumbersUsedByPython() const {
  const c10::Symbol baked = BakedSymbol();
  std::vector<const jit::Value*> marked;
  for (const jit::Node* node : state_->graph->nodes()) {
    if (node->kind() == baked) marked.push_back(node->input(0));
  }
  const ValueSet sources = Sources(std::move(marked));
  std::vector<size_t> positions;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const jit::Value* input = state_->graph->inputs()[i + 1];
    const bool is_number = input->type()->kind() != c10::TypeKind::TensorType;
    if (is_number && (!input->hasUses() || sources.contains(input))) positions.push_back(i);
  }
  return positions;
}

}  // namespace tsonnx::capture
