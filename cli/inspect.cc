#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "cli/commands.h"
#include "lib/api/convert.h"
#include "lib/archive/records.h"
#include "lib/program/arguments.h"
#include "lib/program/compare.h"
#include "symbolics/builtin/families.h"

namespace tsonnx::cli {
namespace {

constexpr size_t kWeightsShown = 20;

// `example` is None if the archive has none, and then the shape is left for the user to fill in.
std::string Spec(const c10::TypePtr& type, const c10::IValue& example) {
  if (example.isTensor()) return program::TypeOf(example.toTensor());
  std::vector<std::string> items;
  if (example.isGenericDict()) {
    for (const auto& entry : example.toGenericDict()) {
      const std::string key = entry.key().isString() ? entry.key().toStringRef() : "KEY";
      items.push_back(absl::StrCat(key, ":", Spec(program::ItemType(type, 0), entry.value())));
    }
    return absl::StrCat("dict(", absl::StrJoin(items, ","), ")");
  }
  if (const c10::ClassTypePtr script_class = program::AsScriptClass(type)) {
    for (const c10::ClassAttribute& field : script_class->getAttributes()) {
      items.push_back(absl::StrCat(field.getName(), ":", Spec(field.getType(), {})));
    }
    return absl::StrCat("dict(", absl::StrJoin(items, ","), ")");
  }
  if (example.isList() || type->kind() == c10::TypeKind::TupleType) {
    for (const c10::IValue& item :
         example.isNone() ? std::vector<c10::IValue>(type->containedTypeSize()) : program::Items(example)) {
      items.push_back(Spec(program::ItemType(type, items.size()), item));
    }
    return absl::StrCat("tuple(", absl::StrJoin(items, ","), ")");
  }
  switch (type->kind()) {
    case c10::TypeKind::TensorType:
      return "float32[SIZES]";
    case c10::TypeKind::OptionalType:
      return Spec(program::WithoutOptional(type), {});
    case c10::TypeKind::ListType:
      return absl::StrCat("tuple(", Spec(program::ItemType(type, 0), {}), ")");
    case c10::TypeKind::DictType:
      return absl::StrCat("dict(KEY:", Spec(program::ItemType(type, 0), {}), ")");
    case c10::TypeKind::StringType:
      return "\"TEXT\"";
    default:
      return type->str();
  }
}

// As the program declares it.
std::string Spec(const lowering::Argument& input, const c10::TypePtr& type, const program::Ranges& ranges) {
  if (input.kind != lowering::Argument::Kind::kTensor) return type->str();
  const auto append = [&](std::string* text, const lowering::Argument::Axis& axis) {
    absl::StrAppend(text, axis.name.empty() ? absl::StrCat(*axis.size) : axis.name);
    if (axis.name.empty() || axis.formula || ranges.at(axis.name) == ir::kSizeBounds) return;
    const auto [lower, upper] = ranges.at(axis.name);
    absl::StrAppend(text, "=", lower, "..", upper < ir::kSizeBounds.upper ? absl::StrCat(upper) : "");
  };
  return absl::StrCat(input.dtype, "[", absl::StrJoin(input.axes, ",", append), "]");
}

void TellSignature(const std::string& method, const program::Interface& interface, Outcome& outcome) {
  const std::string signature = absl::StrCat(
      method, ToString(interface.parameters), " -> ",
      interface.program_inputs ? absl::StrJoin(interface.output_names, ", ") : interface.result->annotation_str());
  std::vector<std::string> specs;
  std::string line = " ";
  const program::Inputs own = interface.program_inputs ? DeclareInputs(interface, {}) : program::Inputs();
  for (const program::Parameter& parameter : interface.parameters) {
    const bool has_example = specs.size() < interface.examples.size();
    if (!has_example && parameter.default_value) break;
    const c10::IValue example = has_example ? interface.examples[specs.size()] : c10::IValue();
    specs.push_back(absl::StrCat(parameter.name, ":",
                                 interface.program_inputs
                                     ? Spec(own.arguments[specs.size()], parameter.type, own.ranges)
                                     : Spec(parameter.type, example)));
    absl::StrAppend(&line, " --input '", absl::StrReplaceAll(specs.back(), {{"'", "'\\''"}}), "'");
  }
  outcome.Line(signature);
  outcome.Line(line);
  outcome.facts.update({{"signature", signature}, {"inputs", specs}});
}

void TellWeights(const program::Program& program, Outcome& outcome) {
  Json& listed = outcome.facts["parameters"] = Json::array();
  absl::flat_hash_set<const void*> seen;
  int64_t elements = 0;
  for (const auto& [name, tensor, is_parameter] : program.Weights()) {
    if (!is_parameter || !seen.insert(tensor.unsafeGetTensorImpl()).second) continue;
    elements += tensor.numel();
    listed.push_back({{"name", name}, {"type", program::TypeOf(tensor)}});
  }
  outcome.Line("");
  outcome.Line(absl::StrCat("parameters: ", elements, " in ", listed.size(), " tensors"));
  for (size_t i = 0; i < std::min(listed.size(), kWeightsShown); ++i) {
    outcome.Line(absl::StrCat("  ", listed[i]["name"].get<std::string>(), ": ", listed[i]["type"].get<std::string>()));
  }
  if (listed.size() > kWeightsShown) outcome.Line("  ... (--json lists them all)");
}

void TellOperators(const program::Program& program, Outcome& outcome) {
  Json counts = Json::object();
  std::vector<std::string> unsupported;
  outcome.Line("");
  outcome.Line("operators:");
  for (const auto& [name, count, supported] : program.Operators(*symbolics::BuiltinRegistry())) {
    outcome.Line(absl::StrFormat("%7d  %s", count, name));
    counts[name] = count;
    if (!supported) unsupported.push_back(name);
  }
  outcome.Line("");
  outcome.Line(unsupported.empty() ? "unsupported: none"
                                   : absl::StrCat("unsupported, unless in a branch that is never taken: ",
                                                  absl::StrJoin(unsupported, ", ")));
  outcome.facts.update({{"operators", counts}, {"unsupported", unsupported}});
}

void TellList(std::string_view title, const std::vector<std::string>& items, Outcome& outcome) {
  if (items.empty()) return;
  outcome.Line("");
  outcome.Line(title);
  for (const std::string& item : items) outcome.Line(absl::StrCat("  ", item));
}

void TellContents(const program::Program& program, Outcome& outcome) {
  const auto [methods, written] = program.Outlined();
  if (methods.size() > 1) TellList("methods, for --method:", methods, outcome);
  TellList("attributes that it writes; --state keeps those that a later call reads:", {written.begin(), written.end()},
           outcome);
  outcome.facts.update({{"methods", methods}, {"state", written}, {"extra_files", Json::object()}});
  std::vector<std::string> files;
  for (const auto& [name, contents] : program.interface().archive->ExtraFiles()) {
    files.push_back(absl::StrCat(name, ": ", contents.size(), " bytes"));
    outcome.facts["extra_files"][name] = contents.size();
  }
  TellList("extra files, for --extra-files:", files, outcome);
}

// Which ONNX operators an archive needs shows only in an export.
void TellTarget(const Flags& flags, const std::shared_ptr<const program::Program>& program, Outcome& outcome) {
  const program::Interface& interface = program->interface();
  const std::string heading = absl::StrCat("for ", target::Target::Named(flags.target, flags.without).name(), ": ");
  outcome.Line("");
  if (flags.inputs.empty() && interface.examples.empty() && !interface.program_inputs &&
      !interface.parameters.empty()) {
    outcome.Line(heading + "give --input to see whether it exports");
    return;
  }
  ExportOptions options = OptionsFrom(flags);
  const auto refusals = [&] {
    return Diagnostics(program::Catching([&] { return api::ExportProgram(program, options); }).status());
  };
  std::vector<Diagnostic> errors = refusals();
  options.state = !errors.empty();
  if (options.state) errors = refusals();
  outcome.Line(heading + (!errors.empty() ? "it is refused"
                          : options.state ? "it exports with --state"
                                          : "it exports"));
  for (const Diagnostic& error : errors) absl::StrAppend(&outcome.text, Format(error, "error"), "\n");
  outcome.facts["refusals"] = ToJson(errors);
}

void TellLacking(const Flags& flags, const serialize::Summary& summary, Outcome& outcome) {
  const target::Target target = target::Target::Named(flags.target, flags.without);
  std::vector<std::string> lacking;
  for (const auto& [op, count] : summary.operators) {
    if (target.Lacks(op)) lacking.push_back(op);
  }
  outcome.Line(absl::StrCat("operators that ", target.name(),
                            " lacks: ", lacking.empty() ? "none" : absl::StrJoin(lacking, ", ")));
  outcome.facts["lacking"] = lacking;
}

void TellFile(const std::string& path, const serialize::Summary& summary, Outcome& outcome) {
  outcome.Line(absl::StrCat(path, ": ", summary.nodes, " nodes, opset ", summary.opset,
                            summary.producer.empty() ? "" : ", from ", summary.producer));
  Tell(summary, outcome);
  const auto noted = summary.metadata.find(serialize::kAssumptionsKey);
  const std::vector<std::string> places =
      absl::StrSplit(noted != summary.metadata.end() ? noted->second : "", '\n', absl::SkipEmpty());
  for (const std::string& place : places) outcome.Line(absl::StrCat("assumption: ", place));
  outcome.facts.update({{"producer", summary.producer}, {"assumptions", places}});
}

}  // namespace

void RunInspect(const Flags& flags, Outcome& outcome) {
  if (const std::optional<serialize::Summary> summary = serialize::SummarizeFile(flags.archive)) {
    TellFile(flags.archive, *summary, outcome);
    if (flags.names_a_target) TellLacking(flags, *summary, outcome);
    return;
  }
  ir::Require(!flags.archive.ends_with(".onnx") || !std::filesystem::is_regular_file(flags.archive), "'", flags.archive,
              "' is no ONNX file, or is damaged");
  const auto program = api::OpenArchive(flags.archive, {.method = flags.method, .mode = flags.mode});
  TellSignature(flags.method, program->interface(), outcome);
  TellWeights(*program, outcome);
  TellContents(*program, outcome);
  TellOperators(*program, outcome);
  if (flags.names_a_target || !flags.inputs.empty()) TellTarget(flags, program, outcome);
}

}  // namespace tsonnx::cli
