#include <tsonnx/export.h>
#include <tsonnx/verify.h>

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

absl::StatusOr<Report> Verify(const Model& model, const VerifyOptions& options) {
  const auto& impl = api::Access::Impl(model);
  return program::Catching([&] { return verify::VerifyExport(impl.job, impl.exported, options); });
}

}  // namespace tsonnx
