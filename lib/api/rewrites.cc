#include "lib/api/rewrites.h"

#include "lib/api/graph_editor.h"
#include "lib/api/pattern.h"
#include "lib/api/scope.h"
#include "lib/aten/aten_bridge.h"
#include "lib/aten/evaluate.h"
#include "lib/ir/deferred.h"
#include "passes/common/rewrite.h"

namespace tsonnx {

struct custom::Graph::Editor : api::GraphEditor {
  using GraphEditor::GraphEditor;
};

namespace {

api::Scope& ScopeOf(const custom::Builder& graph) { return api::Access::Impl(graph); }

bool MayBeAlike(const ir::Type& a, const ir::Type& b) {
  const auto may_equal = [](const ir::Dim& x, const ir::Dim& y) { return Possibly(Equal(x, y)); };
  return a.dtype == b.dtype && a.sequence == b.sequence && a.optional == b.optional &&
         (!a.shape || !b.shape || std::ranges::equal(*a.shape, *b.shape, may_equal));
}

// What takes the place of `old`. A type that is only a guess becomes that of `old`.
ir::Value* Substitute(const api::Scope& scope, const ir::Value& old, const custom::Value& with) {
  ir::Value* value = scope.Unwrap(with);
  if (std::exchange(api::Access::Impl(with).type_is_a_guess, false)) value->type = old.type;
  return value;
}

void RequireAlike(const ir::Value& old, const ir::Value& with) {
  if (MayBeAlike(old.type, with.type)) return;
  const ir::Node* node = old.producer;
  throw ir::Refusal(
      {.reason = absl::StrCat(node != nullptr ? "the result of a " + node->op + " node" : "a value", " is ",
                              old.type.ToString(), ", but its replacement is ", with.type.ToString()),
       .origin = node != nullptr ? node->origin : nullptr});
}

ir::Dim NamedAxis(ir::Model& model, const std::string& name, ir::Value* input, int64_t axis) {
  for (const ir::Value* other : model.main.inputs) {
    for (const ir::Dim& size : other->type.shape.value_or(ir::Dims())) {
      if (size.symbol() != nullptr && size.symbol()->name == name) return size;
    }
  }
  return ir::Dim(
      ir::Symbol{.id = model.NewSerial(), .name = name, .bounds = ir::kSizeBounds, .source = input, .axis = axis});
}

template <typename Work>
void Blaming(std::string_view culprit, const Work& work) {
  try {
    work();
  } catch (const ir::Refusal& refusal) {
    ir::Diagnostic diagnostic = refusal.diagnostic();
    diagnostic.reason = absl::StrCat("in ", culprit, ": ", diagnostic.reason);
    throw ir::Refusal(std::move(diagnostic));
  }
}

}  // namespace

namespace custom {

Graph::Editor& Graph::editor() const {
  ScopeOf(*this).builder();  // which throws once the call has ended
  return *editor_;
}

Graph::Ports Graph::inputs() const {
  Ports ports;
  for (ir::Value* input : editor().model().main.inputs) ports.emplace_back(input->name, ScopeOf(*this).Wrap(input));
  return ports;
}

Graph::Ports Graph::outputs() const {
  const ir::Model& model = editor().model();
  Ports ports;
  for (ir::Value* output : model.main.outputs) {
    ports.emplace_back(model.outputs[ports.size()].name, ScopeOf(*this).Wrap(output));
  }
  return ports;
}

std::vector<Node> Graph::nodes() const {
  std::vector<Node> all;
  for (const ir::Node* node : editor().model().main.nodes) {
    if (!ir::IsDeferredWeight(*node)) all.push_back(ScopeOf(*this).Wrap(*node));
  }
  return all;
}

std::optional<Node> Graph::Producer(const Value& value) const {
  const ir::Node* node = ScopeOf(*this).Unwrap(value)->producer;
  return node == nullptr || ir::IsDeferredWeight(*node) ? std::nullopt : std::optional(ScopeOf(*this).Wrap(*node));
}

std::vector<Node> Graph::Uses(const Value& value) const {
  std::vector<Node> all;
  for (const ir::Node* node : editor().Uses(ScopeOf(*this).Unwrap(value))) all.push_back(ScopeOf(*this).Wrap(*node));
  return all;
}

std::vector<Match> Graph::Find(std::string_view pattern) const {
  const api::Pattern parsed = api::Pattern::Parse(pattern);
  api::Scope& scope = ScopeOf(*this);
  std::vector<Match> all;
  for (const ir::Node* node : editor().model().main.nodes) {
    const std::vector<api::Pattern::Bindings> ways = parsed.Matches(node->output(), {});
    if (ways.empty() || scope.replaced.contains(node->output())) continue;
    Match& match = all.emplace_back(Match{scope.Wrap(node->output())});
    for (const auto& [name, value] : ways.front()) match.values.emplace(name, scope.Wrap(value));
  }
  return all;
}

void Graph::Replace(const Value& old, const Value& with) {
  api::Scope& scope = ScopeOf(*this);
  ir::Value* from = scope.Unwrap(old);
  ir::Value* to = Substitute(scope, *from, with);
  if (from == to) return;
  RequireAlike(*from, *to);
  editor().Replace(from, to);
  scope.replaced[from] = to;
}

Value Graph::AddInput(std::string name, at::ScalarType dtype, const std::vector<Axis>& shape) {
  ir::Model& model = editor().model();
  ir::Value* input =
      ScopeOf(*this).builder().Input(model.main, ir::Type::Tensor(aten::FromAten(dtype), ir::Dims()), std::move(name));
  for (const Axis& axis : shape) {
    const auto* size = std::get_if<int64_t>(&axis);
    ir::Require(size != nullptr ? *size >= 0 : !std::get<std::string>(axis).empty(), "an axis of the input '",
                input->name, "' has a negative size or an empty name");
    const ir::Dim dim =
        size != nullptr ? *size : NamedAxis(model, std::get<std::string>(axis), input, &axis - shape.data());
    input->type.shape->push_back(dim);
  }
  return ScopeOf(*this).Wrap(input);
}

void Graph::SetOutputs(const Ports& outputs) {
  ir::Model& model = editor().model();
  ir::Require(!outputs.empty(), "a model needs an output");
  ir::ValueList values;
  std::vector<ir::OutputDeclaration> declarations;
  for (const auto& [name, output] : outputs) {
    values.push_back(ScopeOf(*this).Unwrap(output));
    const size_t before = std::ranges::find(model.main.outputs, values.back()) - model.main.outputs.begin();
    declarations.push_back(before < model.outputs.size() ? model.outputs[before]
                                                         : ir::OutputDeclaration{.type = values.back()->type});
    declarations.back().name = name;
  }
  model.main.outputs = std::move(values);
  model.outputs = std::move(declarations);
}

}  // namespace custom

namespace api {

void RunCustomPass(ir::Model& model, const custom::Pass& pass, size_t position) {
  const auto replace = [&](const ir::Node& node, Scope& scope) -> passes::Replacement {
    custom::Builder builder = scope.AsPublic();
    const std::vector<custom::Value> results = AsRefusal([&] { return pass(builder, scope.Wrap(node)); });
    if (results.empty()) return std::nullopt;
    ir::Require(results.size() == node.outputs.size(), "it gave ", results.size(), " values for the ",
                node.outputs.size(), " outputs of ", node.op);
    ir::ValueList replacement;
    for (size_t i = 0; i < results.size(); ++i) replacement.push_back(Substitute(scope, *node.outputs[i], results[i]));
    return replacement;
  };
  const std::string culprit = absl::StrCat("passes[", position, "]");
  const auto rule = [&](ir::Node& node, ir::Builder& builder) {
    ir::Origin origin = node.origin != nullptr ? *node.origin : ir::Origin();
    origin.op = absl::StrCat("a node of ", culprit);
    builder.set_origin(std::make_shared<const ir::Origin>(std::move(origin)));
    return WithScope(builder, [&](Scope& scope) { return replace(node, scope); });
  };
  Blaming(culprit, [&] { passes::Rewrite(model, rule, aten::Evaluate); });
}

void RunRewrite(ir::Model& model, const custom::Rewrite& rewrite) {
  const std::string culprit = absl::StrCat("the rewrite '", rewrite.name, "'");
  Blaming(culprit, [&] {
    ir::Require(rewrite.run != nullptr, "it has no function");
    ir::Builder builder(model, aten::Evaluate);
    builder.set_origin(std::make_shared<const ir::Origin>(absl::StrCat("a node of ", culprit)));
    Access::GraphEditor editor(model);
    WithScope(builder, [&](Scope& scope) {
      auto graph = Access::Wrap<custom::Graph>(scope.AsPublic(), &editor);
      AsRefusal([&] { rewrite.run(graph); });
    });
    editor.Finish();
  });
}

}  // namespace api
}  // namespace tsonnx
