#include "lib/pt2/archive.h"

#include <ATen/ATen.h>
#include <caffe2/serialize/inline_container.h>
#include <torch/csrc/jit/serialization/pickle.h>

#include <future>
#include <mutex>
#include <ranges>

#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "lib/archive/checksum.h"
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

using Crcs = std::map<std::string, uint32_t>;  // by record, without the folder that holds them all

Crcs RecordsIn(const fs::path& path) {
  Crcs records;
  for (const archive::ZipEntry& entry : archive::ReadZipDirectory(path))
    records[entry.name.substr(entry.name.find('/') + 1)] = entry.crc;
  return records;
}

// Reads records for one thread, and holds each to its CRC.
class Records {
 public:
  Records(const fs::path& path, const Crcs& crcs) : reader_(path.string()), crcs_(crcs) {}

  c10::Storage Read(const std::string& name) {
    ir::Require(crcs_.contains(name), "it is damaged (the record ", name, " is missing)");
    auto [bytes, size] = reader_.getRecord(name);
    const uint32_t crc = crcs_.at(name);
    ir::Require(crc == 0 || archive::Crc32(bytes.get(), size) == crc, "it is damaged (the record ", name,
                " fails its CRC)");
    return {c10::Storage::use_byte_size_t(), size, std::move(bytes)};
  }

  std::string Text(const std::string& name) {
    const c10::Storage bytes = Read(name);
    return {static_cast<const char*>(bytes.data()), bytes.nbytes()};
  }

 private:
  caffe2::serialize::PyTorchStreamReader reader_;
  const Crcs& crcs_;
};

std::string ChooseProgram(const Crcs& records, const std::string& wanted) {
  std::vector<std::string> names;
  bool is_compiled = false;
  for (std::string_view record : std::views::keys(records)) {
    is_compiled |= record.starts_with("data/aotinductor/");
    if (absl::ConsumePrefix(&record, "models/") && absl::ConsumeSuffix(&record, ".json")) names.emplace_back(record);
  }
  if (records.contains("serialized_exported_program.json"))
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

// Two threads read and check the records, since that is most of the time of an export.
std::map<std::string, at::Tensor> LoadTensors(const fs::path& path, const Crcs& crcs, const std::string& program) {
  Records records(path, crcs);
  std::map<std::string, std::pair<std::string, Json>> tensors;  // the record of each, and how it lies there
  std::map<std::string, c10::Storage> storages;
  for (const std::string kind : {"weights", "constants"}) {
    const std::string folder = absl::StrCat("data/", kind, "/");
    if (crcs.contains(folder + program + ".pt"))
      ir::RefuseWithHint("it has the layout of an older PyTorch", kSaveAgain);
    const Json config = ParseJson(records.Text(absl::StrCat(folder, program, "_", kind, "_config.json")));
    for (const auto& [name, entry] : config.at("config").items()) {
      if (entry.at("use_pickle") == true) continue;
      tensors[name] = {folder + entry.at("path_name").get<std::string>(), entry.at("tensor_meta")};
      storages[tensors[name].first] = {};
    }
  }
  std::mutex mutex;
  auto next = storages.begin();
  const auto work = [&](Records& own) {
    while (true) {
      std::unique_lock lock(mutex);
      if (next == storages.end()) return;
      auto& [record, storage] = *next++;
      lock.unlock();
      storage = own.Read(record);
    }
  };
  Records others(path, crcs);
  std::future<void> helper = std::async(std::launch::async, work, std::ref(others));
  work(records);
  helper.get();
  std::map<std::string, at::Tensor> loaded;
  for (const auto& [name, place] : tensors) loaded[name] = ViewOf(storages.at(place.first), place.second, name);
  return loaded;
}

void AddLeaves(const c10::IValue& value, std::vector<c10::IValue>& leaves, int depth) {
  if (depth > kMaxNesting || !(value.isTuple() || value.isList() || value.isGenericDict())) {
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
  const Crcs crcs = RecordsIn(path);
  const std::string name = ChooseProgram(crcs, wanted);
  Records records(path, crcs);
  ir::Require(records.Text("archive_version") == "0", "a newer PyTorch wrote it");
  ir::Require(!crcs.contains("byteorder") || records.Text("byteorder") == "little",
              "it was written on a big-endian machine");
  auto tensors = std::async(std::launch::async, LoadTensors, std::cref(path), std::cref(crcs), std::cref(name));
  const std::string json = records.Text(absl::StrCat("models/", name, ".json"));
  const std::string examples = absl::StrCat("data/sample_inputs/", name, ".pt");
  return ReadProgram({.json = json,
                      .tensors = [&] { return tensors.get(); },
                      .examples = LoadExamples(crcs.contains(examples) ? records.Text(examples) : "")},
                     {.mode = mode});
} catch (const c10::Error& error) {
  ir::RefuseWithHint(absl::StrCat("it is damaged or unsupported (", aten::Summarize(error), ")"),
                     "copy or download it again");
}

}  // namespace

bool IsArchive(const fs::path& path) try {
  const Crcs records = RecordsIn(path);
  return records.contains("archive_format") || records.contains("serialized_exported_program.json");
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
