// ReduceMean(x, axes), at opset 17  =>  ReduceMean<axes>(x)
//
// Nodes that mean the same at the target opset, but are written differently.

#include <string>

#include "passes/legalize/rules.h"

namespace tsonnx::passes {
namespace {

void MoveInputToAttribute(const Site& site, const std::string& name, int since) {
  if (site.opset >= since || !site.has(1)) return;
  Ints values = site.ConstantInts(1, since);
  site.node.inputs.resize(1);
  if (!values.empty()) site.node.Set({name, std::move(values)});
}

void RespellReduction(const Site& site) {
  const int since = site.node.op == "ReduceSum" ? 13 : 18;
  if (site.opset >= since) return;
  MoveInputToAttribute(site, "axes", since);
  if (site.node.Int("noop_with_empty_axes", 0) != 0 && site.node.Find<Ints>("axes") == nullptr) {
    RefuseOpset(site.opset, since, absl::StrCat(site.node.op, " along no axis"));
  }
  site.node.Erase("noop_with_empty_axes");
}

// At first no axes meant every axis of size 1 to Squeeze, and nothing to Unsqueeze.
void RespellSqueezing(const Site& site) {
  constexpr int kSince = 13;
  if (site.opset >= kSince || !site.has(1)) return;
  MoveInputToAttribute(site, "axes", kSince);
  if (site.node.attributes.empty()) site.node.op = "Identity";
}

void RespellSplit(const Site& site) { MoveInputToAttribute(site, "split", 13); }

void RespellSoftmax(const Site& site) {
  if (site.opset < 13) site.node.Set({"axis", -1});
}

// At first an unused input had to be there, and empty.
void RespellResize(const Site& site) {
  if (site.opset >= 13) return;
  for (const size_t index : {1, 2}) {
    if (!site.has(index))
      site.node.inputs[index] = site.builder.Constant(ir::TensorData::FromInts(DType::kFloat32, {0}, {}));
  }
}

void RespellGridSample(const Site& site) {
  const auto mode = site.node.Get<std::string>("mode", "linear");
  if (site.opset < 20 && mode != "nearest") site.node.Set({"mode", "bi" + mode});
}

void RespellDFT(const Site& site) {
  constexpr int kSince = 20;
  if (site.opset >= kSince) return;
  const int64_t axis = site.has(2) ? site.ConstantInts(2, kSince).front() : -2;
  site.node.Set({"axis", ir::NormalizeAxis(axis, std::ssize(site.RankedShape(0, kSince)))});
  site.node.inputs.resize(site.has(1) ? 2 : 1);
}

// The attribute only restates the dtype of another input.
void RespellQuantization(const Site& site) {
  const size_t twin = site.node.op == "QuantizeLinear" ? 2 : 1;
  if (site.has(twin) && site.input(twin).dtype() == site.node.output()->type.dtype) site.node.Erase("output_dtype");
  if (site.opset < 13) site.node.Erase("axis");
}

}  // namespace

void Respell(const Site& site) {
  static const absl::flat_hash_map<std::string_view, void (*)(const Site&)> kSpellings = {
      {"Squeeze", RespellSqueezing},
      {"Unsqueeze", RespellSqueezing},
      {"Split", RespellSplit},
      {"Softmax", RespellSoftmax},
      {"LogSoftmax", RespellSoftmax},
      {"Hardmax", RespellSoftmax},
      {"Resize", RespellResize},
      {"GridSample", RespellGridSample},
      {"DFT", RespellDFT},
      {"QuantizeLinear", RespellQuantization},
      {"DequantizeLinear", RespellQuantization},
  };
  if (site.node.op.starts_with("Reduce")) RespellReduction(site);
  if (const auto found = kSpellings.find(site.node.op); found != kSpellings.end()) found->second(site);
}

}  // namespace tsonnx::passes
