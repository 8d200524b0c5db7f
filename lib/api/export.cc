#include <sys/mman.h>
#include <tsonnx/export.h>
#include <tsonnx/verify.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_replace.h"
#include "lib/api/convert.h"
#include "lib/program/failure.h"
#include "lib/torchscript/script_program.h"
#include "lib/verify/verify.h"

namespace tsonnx {

absl::StatusOr<Model> Export(const torch::jit::Module& module, const ExportOptions& options) {
  return program::Catching(
      [&] { return api::ExportProgram(torchscript::FromModule(module, options.method, options.mode), options); });
}

absl::StatusOr<Model> Export(const std::shared_ptr<torch::jit::Graph>& graph, const ExportOptions& options) {
  return program::Catching([&] {
    ir::Require(graph != nullptr, "the graph is null");
    const torchscript::Script script{.graph = graph, .mode = options.mode};
    return api::ExportProgram(std::make_shared<torchscript::ScriptProgram>(script), options);
  });
}

absl::StatusOr<Model> Export(const std::filesystem::path& archive, const ExportOptions& options) {
  return program::Catching([&] {
    const auto program = api::OpenArchive(archive, options);
    return api::ExportProgram(program, options, std::filesystem::absolute(archive));
  });
}

// The loaders read an archive by its path, so the bytes get one that no disk holds.
absl::StatusOr<Model> ExportFromMemory(std::string_view archive, const ExportOptions& options) {
  const int descriptor = memfd_create("archive", MFD_CLOEXEC);
  if (descriptor < 0) return absl::ErrnoToStatus(errno, "cannot hold the archive in memory");
  const absl::Cleanup release = [descriptor] { close(descriptor); };
  const std::string path = absl::StrCat("/proc/self/fd/", descriptor);
  if (!(std::ofstream(path, std::ios::binary) << archive).flush()) {
    return absl::ErrnoToStatus(errno, "cannot hold the archive in memory");
  }
  const auto program = program::Catching([&] { return api::OpenArchive(path, options); });
  if (program.ok()) return program::Catching([&] { return api::ExportProgram(*program, options); });
  std::vector<Diagnostic> errors = Diagnostics(program.status());
  for (Diagnostic& error : errors) absl::StrReplaceAll({{absl::StrCat("'", path, "'"), "the archive"}}, &error.reason);
  return program::ToStatus(errors, program.status().code());
}

absl::StatusOr<Report> Verify(const Model& model, const VerifyOptions& options) {
  const auto& impl = api::Access::Impl(model);
  return program::Catching([&] {
    api::RequireIntactWeights(*impl.job.program);
    return verify::VerifyExport(impl.job, impl.exported, options);
  });
}

}  // namespace tsonnx
