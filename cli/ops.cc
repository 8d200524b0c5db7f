#include <torch/csrc/jit/runtime/operator.h>

#include <map>
#include <set>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "cli/commands.h"
#include "passes/legalize/legalize.h"
#include "symbolics/builtin/families.h"

namespace tsonnx::cli {
namespace {

std::string Cell(std::string_view text) { return absl::StrReplaceAll(text, {{"|", "\\|"}}); }

void TellSupported(const lowering::Registry& registry, Outcome& outcome) {
  std::map<std::string, std::set<std::string>> overloads;
  for (const lowering::Registration& registration : registry.registrations()) {
    for (const std::string& key : registration.keys) {
      const size_t dot = key.find('.');
      const bool for_non_tensors = key.ends_with(lowering::Registry::kAnyOverload);
      overloads[key.substr(0, dot)].insert(for_non_tensors            ? "(non-tensor)"
                                           : dot == std::string::npos ? "default"
                                                                      : key.substr(dot + 1));
    }
  }
  outcome.Line(absl::StrCat("## Supported (", overloads.size(), ")"));
  outcome.Line("");
  outcome.Line("| Operator | Overloads |");
  outcome.Line("| --- | --- |");
  for (const auto& [name, forms] : overloads)
    outcome.Line(absl::StrCat("| `", name, "` | ", absl::StrJoin(forms, ", "), " |"));
  outcome.facts["supported"] = overloads;
}

void TellRefused(const lowering::Registry& registry, Outcome& outcome) {
  std::map<std::string, const ir::Diagnostic*> declined;
  for (const auto& op : torch::jit::getAllOperators()) {
    const std::string& name = op->schema().name();
    if (const ir::Diagnostic* why = registry.FindDeclined(name)) declined[name] = why;
  }
  outcome.Line(absl::StrCat("## Refused, with a reason (", declined.size(), ")"));
  outcome.Line("");
  outcome.Line("| Operator | Why | What to do |");
  outcome.Line("| --- | --- | --- |");
  for (const auto& [name, why] : declined) {
    outcome.Line(absl::StrCat("| `", name, "` | ", Cell(why->reason), " | ", Cell(why->hint), " |"));
    outcome.facts["refused"][name] = {{"reason", why->reason}, {"hint", why->hint}};
  }
}

void TellLacking(const target::Target& target, Outcome& outcome) {
  outcome.Line("");
  outcome.Line(absl::StrCat("## ONNX operators that ", target.name(), " lacks"));
  outcome.Line("");
  outcome.Line("| Operator | An export that needs it |");
  outcome.Line("| --- | --- |");
  outcome.facts["lacking"] = Json::object();
  for (const std::string& op : target.lacking()) {
    const char* fate = passes::CanDoWithout(op) ? "is written with others" : "is refused";
    outcome.Line(absl::StrCat("| `", op, "` | ", fate, " |"));
    outcome.facts["lacking"][op] = fate;
  }
}

}  // namespace

// The text is docs/operators.md.
void RunOps(const Flags& flags, Outcome& outcome) {
  const lowering::Registry& registry = *symbolics::BuiltinRegistry();
  outcome.text =
      "# Operators\n\n"
      "This page is the output of `tsonnx ops`. In-place and `out=` forms follow from the functional ones.\n"
      "\"(non-tensor)\" is the operator on Python's numbers, lists, dicts and strings.\n\n";
  TellSupported(registry, outcome);
  outcome.Line("");
  TellRefused(registry, outcome);
  if (flags.names_a_target) TellLacking(target::Target::Named(flags.target, flags.without), outcome);
}

}  // namespace tsonnx::cli
