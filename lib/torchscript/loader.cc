#include "lib/torchscript/loader.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <torch/csrc/jit/operator_upgraders/upgraders_entry.h>
#include <torch/csrc/jit/serialization/import.h>
#include <torch/csrc/jit/serialization/import_read.h>
#include <torch/csrc/jit/serialization/import_source.h>
#include <torch/csrc/jit/serialization/storage_context.h>

#include "lib/ir/refusal.h"
#include "lib/program/arguments.h"
#include "lib/torchscript/pickled_storages.h"
#include "lib/torchscript/source_map.h"

namespace tsonnx::torchscript {
namespace {

using Storages = std::shared_ptr<torch::jit::DeserializationStorageContext>;

// libtorch would read a tensor past the end of a record that is too short.
Storages StoragesOf(archive::Records& records, const std::string& folder) {
  const auto storages = std::make_shared<torch::jit::DeserializationStorageContext>();
  if (!records.Has(folder + ".pkl")) return storages;
  for (const PickledStorage& pickled : StoragesIn(records.Text(folder + ".pkl"))) {
    if (storages->hasStorage(pickled.key)) continue;
    const std::string name = absl::StrCat(folder, "/", pickled.key);
    const c10::Storage storage = records.Read(name);
    ir::Require(storage.nbytes() / pickled.element_size == pickled.elements, "it is damaged (the record ", name,
                " has a size of ", storage.nbytes(), " bytes, not ", pickled.elements * pickled.element_size, ")");
    storages->addStorage(pickled.key, storage);
  }
  return storages;
}

std::map<std::string, std::string> CodeOf(const archive::Records& records) {
  std::map<std::string, std::string> code;
  for (const auto& [name, entry] : records.entries()) {
    if (name.starts_with("code/")) code[name] = records.Text(name);
  }
  return code;
}

bool Mentions(const std::map<std::string, std::string>& code, std::string_view text) {
  return std::ranges::any_of(
      code, [&](const auto& file) { return file.first.ends_with(".py") && absl::StrContains(file.second, text); });
}

// Code that runs as the archive loads may write to its tensors, and libtorch's own loader converts old archives.
bool CanBeMapped(const archive::Records& records, const std::map<std::string, std::string>& code) {
  return records.Has("constants.pkl") && (!records.Has("byteorder") || records.Text("byteorder") == "little") &&
         !Mentions(code, "def __setstate__");
}

std::shared_ptr<torch::jit::Source> SourceOf(const std::map<std::string, std::string>& code,
                                             const std::string& qualifier) {
  const std::string name = absl::StrCat("code/", absl::StrReplaceAll(qualifier, {{".", "/"}}), ".py");
  if (!code.contains(name)) return nullptr;
  const auto debug = code.find(name + ".debug_pkl");
  return std::make_shared<torch::jit::Source>(std::string_view(code.at(name)), name, 1,
                                              debug != code.end() ? SourceMapFrom(debug->second) : nullptr);
}

}  // namespace

torch::jit::Module LoadModule(const std::filesystem::path& path, archive::Records& records) {
  const std::map<std::string, std::string> code = CodeOf(records);
  if (Mentions(code, "ops.prim.ConstantMKLDNNTensor(")) {
    ir::RefuseWithHint("it was saved after optimize_for_inference, which leaves out the weights of its convolutions",
                       "export the archive from before that step, or the optimised module without saving it");
  }
  Storages of_constants = StoragesOf(records, "constants");
  Storages of_data = StoragesOf(records, "data");
  records.StartChecking();
  if (!CanBeMapped(records, code)) {
    of_constants = of_data = nullptr;
    records.Confirm();
    return torch::jit::load(path.string(), at::Device(at::kCPU));
  }

  torch::jit::populate_upgraders_graph_map();
  const auto unit = std::make_shared<torch::jit::CompilationUnit>();
  std::vector<c10::IValue> constants;
  const torch::jit::SourceImporter importer(
      unit, &constants, [&](const std::string& name) { return SourceOf(code, name); }, records.reader().version());
  const auto read = [&](const std::string& folder, Storages storages) {
    const auto resolve = [&](const c10::QualifiedName& name) {
      return c10::StrongTypePtr(unit, importer.loadType(name));
    };
    return torch::jit::readArchiveAndTensors(folder, "", "", resolve, torch::jit::ObjLoaderFunc, at::Device(at::kCPU),
                                             records.reader(), torch::jit::Unpickler::defaultTypeParser,
                                             std::move(storages));
  };
  constants = program::Items(read("constants", of_constants));
  return {read("data", of_data).toObject()};
}

}  // namespace tsonnx::torchscript
