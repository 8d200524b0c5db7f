#include "lib/conditions/values_at.h"

#include <algorithm>
#include <deque>

#include "lib/aten/evaluate.h"
#include "lib/ir/inference.h"

namespace tsonnx::conditions {
namespace {

constexpr const char* kUnknown = "it does not follow from the sizes";
constexpr int64_t kFewNumbers = 64;

int64_t Known(const ir::Dim& dim) {
  const std::optional<int64_t> known = dim.known();
  if (!known) ir::Refuse(kUnknown);
  return *known;
}

// Whether its contents say more than that it is itself.
bool HasExpression(const ir::Value& value) {
  if (!value.contents) return false;
  const ir::Symbol* symbol = value.contents->size() == 1 ? value.contents->front().symbol() : nullptr;
  return symbol == nullptr || symbol->axis || symbol->source != &value;
}

}  // namespace

ir::Dim Substituted(const ir::Dim& dim, const std::function<ir::Dim(const ir::Symbol&)>& replace) {
  const auto substitute = [&](const ir::Atom& atom) {
    using enum ir::Atom::Kind;
    if (atom.kind == kSymbol) return replace(atom.symbol);
    const ir::Dim a = Substituted(atom.lhs, replace);
    const ir::Dim b = Substituted(atom.rhs, replace);
    if (atom.kind == kBroadcast) return ir::Broadcast(a, b);
    if (atom.kind == kFloorDiv) return ir::FloorDiv(a, b);
    return atom.kind == kMin ? ir::Min(a, b) : ir::Max(a, b);
  };
  if (dim.is_unknown()) return dim;
  ir::Dim sum = dim.constant_term();
  for (const ir::Term& term : dim.terms()) {
    ir::Dim product = term.coefficient;
    for (const auto& factor : term.factors) product *= substitute(*factor);
    sum += product;
  }
  return sum;
}

int64_t ValuesAt::Of(const ir::Dim& dim) {
  return Known(Substituted(dim, [&](const ir::Symbol& symbol) { return Of(symbol); }));
}

int64_t ValuesAt::Of(const ir::Symbol& symbol) {
  if (!symbol.name.empty()) return sizes_.at(*axes_read_.insert(symbol.name).first);
  if (const auto found = symbols_.find(symbol.id); found != symbols_.end()) return found->second;
  const int64_t value = symbol.axis ? InferAgain(*symbol.source, *symbol.axis) : Of(*symbol.source).IntAt(0);
  return symbols_[symbol.id] = value;
}

ir::Dims ValuesAt::Of(const ir::Dims& dims) {
  ir::Dims known;
  for (const ir::Dim& dim : dims) known.emplace_back(Of(dim));
  return known;
}

// A size that was too involved to carry as an expression is plain once the inputs' sizes are numbers.
int64_t ValuesAt::InferAgain(const ir::Value& source, int64_t axis) {
  ir::Require(source.producer != nullptr && source.producer->subgraphs.empty(), kUnknown);
  ir::Node node = *source.producer;
  const auto position = std::ranges::find(node.outputs, &source) - node.outputs.begin();
  std::deque<ir::Value> copies;
  for (ir::Value*& input : node.inputs) {
    if (input == nullptr) continue;
    input = &copies.emplace_back(*input);
    if (input->type.shape) input->type.shape = Of(*input->type.shape);
    if (input->contents) input->contents = Of(*input->contents);
  }
  for (ir::Value*& output : node.outputs) output = &copies.emplace_back();
  ir::Infer(node);
  const std::optional<ir::Dims>& shape = node.outputs[position]->type.shape;
  return Known(shape ? shape->at(axis) : ir::Dim::Unknown());
}

ir::TensorData ValuesAt::Of(const ir::Value& value) {
  if (value.constant) return *value.constant;
  if (const auto found = values_.find(&value); found != values_.end()) return found->second;
  if (HasExpression(value)) {
    ir::Ints elements;
    for (const ir::Dim& dim : *value.contents) elements.push_back(Of(dim));
    const ir::Ints shape(value.type.declared_rank(), std::ssize(elements));
    return ir::TensorData::FromInts(value.type.dtype, shape, elements);
  }
  // Only a few numbers at a time, so that no size makes this slow.
  const bool is_small = value.type.shape && ir::Product(*value.type.shape).known().value_or(INT64_MAX) <= kFewNumbers;
  ir::Require(is_small && value.producer != nullptr && value.producer->outputs.size() == 1, kUnknown);
  ir::Node node = *value.producer;
  std::deque<ir::Value> constants;
  for (ir::Value*& input : node.inputs) {
    if (input != nullptr) input = &constants.emplace_back(ir::Value{.type = input->type, .constant = Of(*input)});
  }
  const std::optional<std::vector<ir::TensorData>> results = aten::Evaluate(node);
  if (!results) ir::Refuse(kUnknown);
  return values_.emplace(&value, results->front()).first->second;
}

}  // namespace tsonnx::conditions
