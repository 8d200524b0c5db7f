#include "lib/torchscript/archive.h"

#include <caffe2/serialize/inline_container.h>
#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/ir/ir.h>
#include <torch/csrc/jit/serialization/import.h>
#include <torch/csrc/jit/serialization/import_read.h>

#include <cerrno>
#include <fstream>
#include <system_error>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "lib/aten/errors.h"
#include "lib/aten/versions.h"
#include "lib/program/failure.h"
#include "lib/torchscript/loader.h"

namespace tsonnx::torchscript {
namespace {

namespace fs = std::filesystem;

constexpr const char* kHowToMakeOne =
    "build the model in Python, then torch.export.save(torch.export.export(model, args), 'model.pt2'); "
    "or call tsonnx.export(model, args, 'model.onnx') there";
constexpr const char* kCheckpoint = "torch.save wrote it, so it holds weights or pickled Python, not TorchScript";

[[noreturn]] void Reject(const fs::path& path, std::string_view cause, std::string hint = "") {
  ir::RefuseWithHint(absl::StrCat("cannot load '", path.string(), "': ", cause), std::move(hint));
}

std::string ReadAt(std::ifstream& file, uintmax_t offset, uintmax_t size) {
  std::string bytes(size, '\0');
  file.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

void RequireZip(const fs::path& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) Reject(path, "it is a folder", "give the archive, a .pt or .pt2 file");
  if (fs::exists(path, error) && !fs::is_regular_file(path, error)) {
    Reject(path, "it is a pipe or a device, and an archive must be a regular file", "save it to a file first");
  }
  const uintmax_t size = fs::file_size(path, error);
  if (error) Reject(path, error.message());
  if (size == 0) Reject(path, "it is empty");
  std::ifstream file(path, std::ios::binary);
  if (!file) Reject(path, std::generic_category().message(errno));

  const std::string head = ReadAt(file, 0, std::min<uintmax_t>(size, 64));
  if (head.starts_with("PK")) {
    const uintmax_t tail = std::min<uintmax_t>(size, 1U << 17U);  // the end record is followed by a comment at most
    if (absl::StrContains(ReadAt(file, size - tail, tail), "PK\x05\x06")) return;
    Reject(path, "it is truncated", "copy or download it again");
  }
  if (head.find("PTMF") == 4) {
    Reject(path, "it is a flatbuffer archive, for PyTorch's mobile interpreter",
           "save the script module with its own save()");
  }
  if (head.starts_with("version https://git-lfs")) Reject(path, "it is a Git LFS pointer", "run `git lfs pull`");
  if (head.find("{\"") == 8) Reject(path, "it is a safetensors file, which holds only weights", kHowToMakeOne);
  if (head.starts_with("\x80")) Reject(path, kCheckpoint, kHowToMakeOne);
  if (head.starts_with("\x08")) Reject(path, "it is an ONNX file, not a TorchScript or .pt2 archive");
  Reject(path, "it is not a TorchScript or .pt2 archive", kHowToMakeOne);
}

void RequireTorchScript(const fs::path& path) {
  try {
    caffe2::serialize::PyTorchStreamReader reader(path.string());
    if (reader.hasRecord("constants.pkl") || reader.hasRecord("model.json")) return;
    if (reader.hasRecord("data.pkl")) Reject(path, kCheckpoint, kHowToMakeOne);
  } catch (const c10::Error& error) {
    if (absl::StrContains(error.msg(), "maximum supported version")) Reject(path, "a newer PyTorch wrote it");
  }
  Reject(path, "it is a zip file, but not a TorchScript or .pt2 archive", kHowToMakeOne);
}

// A comparison keeps its device: it asks where the model runs.
void MoveToCpu(torch::jit::Block& block) {
  for (torch::jit::Node* node : block.nodes()) {
    for (torch::jit::Block* inner : node->blocks()) MoveToCpu(*inner);
    if (node->kind() == c10::aten::eq || node->kind() == c10::aten::ne) continue;
    for (size_t i = 0; i < node->inputs().size(); ++i) {
      if (node->input(i)->type()->kind() != c10::TypeKind::DeviceObjType) continue;
      const std::optional<c10::IValue> device = torch::jit::toIValue(node->input(i));
      if (!device || device->toDevice().is_cpu() || device->toDevice().is_meta()) continue;
      const torch::jit::WithInsertPoint before_it(node);
      node->replaceInput(i, block.owningGraph()->insertConstant(at::Device(at::kCPU)));
    }
  }
}

// libtorch moves only the tensors, but code and attributes name the GPU too, and verifying runs them.
void MoveToCpu(const torch::jit::Module& root) {
  for (torch::jit::Function* function : root._ivalue()->compilation_unit()->get_functions()) {
    if (function->isGraphFunction()) MoveToCpu(*torch::jit::toGraphFunction(*function).graph()->block());
  }
  for (const torch::jit::Module& module : root.modules()) {
    const auto object = module._ivalue();
    for (size_t slot = 0; slot < object->slots().size(); ++slot) {
      if (object->getSlot(slot).isDevice()) object->setSlot(slot, at::Device(at::kCPU));
    }
  }
}

}  // namespace

Loaded LoadArchive(const fs::path& path) {
  RequireZip(path);
  RequireTorchScript(path);
  try {
    const auto records = std::make_shared<archive::Records>(path);
    const torch::jit::Module module = LoadModule(path, *records);
    MoveToCpu(module);
    return {module, records};
  } catch (const ir::Refusal& refusal) {
    Reject(path, refusal.what(), refusal.diagnostic().hint);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& exception) {
    const std::string summary = aten::Summarize(exception);
    if (absl::StrContains(summary, "can't allocate memory")) throw std::bad_alloc();
    if (absl::StrContains(summary, "prepacked::") || absl::StrContains(summary, "xnnpack")) {
      Reject(path, "optimize_for_mobile has packed its weights for XNNPACK, which this libtorch lacks",
             "export the archive from before that step");
    }
    if (std::string_view op = summary; absl::ConsumePrefix(&op, "Unknown builtin op: ")) {
      Reject(path, absl::StrCat("it uses ", absl::StripSuffix(op, "."), ", which libtorch does not define"),
             aten::HintForUndefinedOperator(absl::StripSuffix(op, ".")));
    }
    if (summary.starts_with("Arguments for call are not valid") || absl::StrContains(summary, "for call to aten::")) {
      Reject(path, "it calls an operator with arguments that libtorch does not take", aten::HintForOtherVersion());
    }
    Reject(path, absl::StrCat("it is damaged or unsupported (", summary, ")"));
  }
}

StoredExamples LoadStoredExamples(const fs::path& path) {
  StoredExamples stored;
  caffe2::serialize::PyTorchStreamReader reader(path.string());
  if (!reader.hasRecord("traced_inputs.pkl")) return stored;
  try {
    const c10::IValue methods =
        torch::jit::readArchiveAndTensors("traced_inputs", "", "", std::nullopt, std::nullopt, at::kCPU, reader);
    for (const auto& entry : methods.toGenericDict()) stored.insert(entry.key().toStringRef(), entry.value().toList());
  } catch (const std::exception&) {
    return StoredExamples();  // they hold instances of classes, so the user must declare the inputs
  }
  return stored;
}

}  // namespace tsonnx::torchscript
