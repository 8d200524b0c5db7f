#include "lib/pt2/archive.h"

#include <ATen/ATen.h>
#include <torch/csrc/jit/serialization/pickle.h>

#include <ranges>

#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "lib/archive/records.h"
#include "lib/archive/zip_directory.h"
#include "lib/aten/errors.h"
#include "lib/ir/bounds.h"
#include "lib/program/arguments.h"
#include "lib/pt2/fields.h"
#include "lib/pt2/program_reader.h"

namespace tsonnx::pt2 {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSaveAgain = "load it with torch.export.load, and save it again";

using archive::Records;

std::string ChooseProgram(const Records& records, const std::string& wanted) {
  std::vector<std::string> names;
  bool is_compiled = false;
  for (std::string_view record : std::views::keys(records.entries())) {
    is_compiled |= record.starts_with("data/aotinductor/");
    if (absl::ConsumePrefix(&record, "models/") && absl::ConsumeSuffix(&record, ".json")) names.emplace_back(record);
  }
  if (records.Has("serialized_exported_program.json"))
    ir::RefuseWithHint("it has the layout of an older PyTorch", kSaveAgain);
  if (names.empty() && is_compiled) {
    ir::RefuseWithHint("it is a package that AOTInductor has compiled, and holds no program",
                       "save the program itself, with torch.export.save");
  }
  ir::Require(!names.empty(), "it holds no program");
  if (std::ranges::count(names, wanted) > 0) return wanted;
  if (names.size() == 1 && wanted == "forward") return names.front();
  ir::RefuseWithHint(
      wanted == "forward" ? "it holds several programs" : absl::StrCat("it holds no program '", wanted, "'"),
      absl::StrCat("choose one as the method: ", absl::StrJoin(names, ", ")));
}

// A record is a whole storage, which tied weights and views share.
at::Tensor ViewOf(const c10::Storage& storage, const Json& meta, const std::string& name) {
  const auto numbers = [&](const char* field) {
    std::vector<int64_t> all;
    for (const Json& number : meta.at(field)) all.push_back(number.at("as_int"));
    return all;
  };
  const std::vector<int64_t> sizes = numbers("sizes");
  const std::vector<int64_t> strides = numbers("strides");
  const int64_t offset = meta.at("storage_offset").at("as_int");
  const at::ScalarType dtype = ToDType(meta.at("dtype"));
  const auto is_negative = [](int64_t number) { return number < 0; };
  ir::Require(sizes.size() == strides.size() && offset >= 0 && std::ranges::none_of(sizes, is_negative) &&
                  std::ranges::none_of(strides, is_negative),
              "it is damaged ('", name, "' has an impossible shape)");
  if (std::ranges::count(sizes, 0) > 0) return at::empty(sizes, dtype);
  int64_t end = ir::SaturatingAdd(offset, 1);
  for (size_t i = 0; i < sizes.size(); ++i) end = ir::SaturatingAdd(end, ir::SaturatingMul(sizes[i] - 1, strides[i]));
  ir::Require(storage.nbytes() > 0, "it holds no elements for '", name, "', which was a meta or a fake tensor");
  ir::Require(std::cmp_less_equal(end, storage.nbytes() / at::elementSize(dtype)), "it is damaged (the record of '",
              name, "' is shorter than that tensor)");
  return at::empty({0}, dtype).set_(storage, offset, sizes, strides);
}

std::map<std::string, at::Tensor> LoadTensors(Records& records, const std::string& program) {
  std::map<std::string, at::Tensor> tensors;
  std::map<std::string, c10::Storage> storages;
  for (const std::string kind : {"weights", "constants"}) {
    const std::string folder = absl::StrCat("data/", kind, "/");
    if (records.Has(folder + program + ".pt")) ir::RefuseWithHint("it has the layout of an older PyTorch", kSaveAgain);
    const Json config = ParseJson(records.Text(absl::StrCat(folder, program, "_", kind, "_config.json")));
    for (const auto& [name, entry] : config.at("config").items()) {
      if (entry.at("use_pickle") == true) continue;
      const auto [storage, is_new] = storages.try_emplace(folder + entry.at("path_name").get<std::string>());
      if (is_new) storage->second = records.Read(storage->first);
      tensors[name] = ViewOf(storage->second, entry.at("tensor_meta"), name);
    }
  }
  records.StartChecking();
  return tensors;
}

void AddLeaves(const c10::IValue& value, std::vector<c10::IValue>& leaves, int depth) {
  if (depth > kMaxNesting || !program::IsContainer(value)) {
    leaves.push_back(value);
    return;
  }
  for (const c10::IValue& item : program::Items(value)) AddLeaves(item, leaves, depth + 1);
}

// libtorch's unpickler knows tensors and containers, and nothing of Python. With anything else there are no examples.
std::vector<c10::IValue> LoadExamples(const std::string& pickle) {
  std::vector<c10::IValue> leaves;
  try {
    AddLeaves(torch::jit::pickle_load(std::vector(pickle.begin(), pickle.end())), leaves, 0);
  } catch (const std::exception&) {
    return {};
  }
  return leaves;
}

tape::TapeProgram::Parts Load(const fs::path& path, const std::string& wanted, Mode mode) try {
  const auto records = std::make_shared<Records>(path);
  const std::string name = ChooseProgram(*records, wanted);
  ir::Require(records->Text("archive_version") == "0", "a newer PyTorch wrote it");
  ir::Require(!records->Has("byteorder") || records->Text("byteorder") == "little",
              "it was written on a big-endian machine");
  const std::string json = records->Text(absl::StrCat("models/", name, ".json"));
  const std::string examples = absl::StrCat("data/sample_inputs/", name, ".pt");
  tape::TapeProgram::Parts parts =
      ReadProgram({.json = json,
                   .tensors = [&] { return LoadTensors(*records, name); },
                   .examples = LoadExamples(records->Has(examples) ? records->Text(examples) : "")},
                  {.mode = mode});
  parts.interface.archive = records;
  return parts;
} catch (const c10::Error& error) {
  ir::RefuseWithHint(absl::StrCat("it is damaged or unsupported (", aten::Summarize(error), ")"),
                     "copy or download it again");
}

}  // namespace

bool IsArchive(const fs::path& path) try {
  return std::ranges::any_of(archive::ReadZipDirectory(path), [](const archive::ZipEntry& entry) {
    const std::string record = entry.name.substr(entry.name.find('/') + 1);
    return record == "archive_format" || record == "serialized_exported_program.json";
  });
} catch (const std::exception&) {
  return false;
}

std::shared_ptr<const program::Program> FromArchive(const fs::path& path, const std::string& name, Mode mode) try {
  return std::make_shared<tape::TapeProgram>(Load(path, name, mode));
} catch (const ir::Refusal& refusal) {
  ir::Diagnostic diagnostic = refusal.diagnostic();
  if (!diagnostic.origin) diagnostic.reason = absl::StrCat("cannot load '", path.string(), "': ", diagnostic.reason);
  throw ir::Refusal(std::move(diagnostic));
}

}  // namespace tsonnx::pt2
