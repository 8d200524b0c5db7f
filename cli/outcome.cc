// What several commands have to say.

#include "absl/strings/str_cat.h"
#include "cli/commands.h"
#include "lib/program/failure.h"
#include "lib/program/program.h"

namespace tsonnx::cli {
namespace {

Json AmountToJson(const serialize::Summary::Amount& amount) {
  return {{"tensors", amount.tensors}, {"elements", amount.elements}, {"bytes", amount.bytes}};
}

}  // namespace

void Outcome::Line(std::string_view line) { absl::StrAppend(&text, program::Printable(line), "\n"); }

Json ToJson(const std::vector<Diagnostic>& diagnostics) {
  Json list = Json::array();
  for (const Diagnostic& d : diagnostics) {
    list.push_back({{"reason", d.reason},
                    {"hint", d.hint},
                    {"op", d.op},
                    {"module_path", d.module_path},
                    {"file", d.file},
                    {"line", d.line},
                    {"source", d.source}});
  }
  return list;
}

void Tell(const serialize::Summary& summary, Outcome& outcome) {
  for (const std::string& line : Lines(summary)) outcome.Line(line);
  Json& facts = outcome.facts;
  facts.update({{"nodes", summary.nodes},
                {"opset", summary.opset},
                {"inputs", Json::array()},
                {"outputs", Json::array()},
                {"operators", summary.operators},
                {"metadata", summary.metadata},
                {"weights", AmountToJson(summary.weights)}});
  for (const auto& [name, type] : summary.inputs) facts["inputs"].push_back({{"name", name}, {"type", type}});
  for (const auto& [name, type] : summary.outputs) facts["outputs"].push_back({{"name", name}, {"type", type}});
  facts["weights"].update({{"by_dtype", Json::object()}, {"by_module", Json::object()}});
  for (const auto& [dtype, amount] : summary.weights_by_dtype)
    facts["weights"]["by_dtype"][dtype] = AmountToJson(amount);
  for (const auto& [path, amount] : summary.weights_by_module)
    facts["weights"]["by_module"][path] = AmountToJson(amount);
}

void TellIfTraced(const program::Program& program, Outcome& outcome) {
  const bool traced = program.IsTrace();
  outcome.facts["traced"] = traced;
  if (!traced) return;
  outcome.Line("note: a traced archive is exported as it is, and verified only against what it holds");
  outcome.Line("  a size or a branch that tracing baked in may differ from the original model");
}

}  // namespace tsonnx::cli
