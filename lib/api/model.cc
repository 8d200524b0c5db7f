#include <tsonnx/model.h>

#include <ostream>
#include <system_error>

#include "lib/api/convert.h"
#include "lib/program/failure.h"
#include "lib/serialize/save.h"

namespace tsonnx {
namespace {

serialize::Options ContentOf(const api::Access::ModelImpl& model) { return {.source_lines = model.source_lines}; }

}  // namespace

absl::Status Model::Save(const std::filesystem::path& path, const SaveOptions& options) const {
  return program::Catching([&] {
    for (const std::filesystem::path& written : {path, serialize::ExternalDataPath(path)}) {
      std::error_code absent;
      ir::Require(!std::filesystem::equivalent(written, impl_->archive, absent), "cannot write '", written.string(),
                  "': it is the archive being exported");
    }
    const auto progress = [&](uint64_t written, uint64_t total) {
      ir::Require(!options.progress || options.progress(written, total), "writing '", path.string(),
                  "' was interrupted");
    };
    serialize::Save(*impl_->exported.graph, path,
                    {.content = ContentOf(*impl_), .external_data = options.external_data, .progress = progress});
  });
}

absl::Status Model::Write(std::ostream& stream) const {
  return program::Catching([&] {
    serialize::Write(*impl_->exported.graph, stream, ContentOf(*impl_));
    ir::Require(stream.flush().good(), "the stream did not take the whole model");
  });
}

const std::vector<Diagnostic>& Model::warnings() const { return impl_->exported.warnings; }

const std::vector<Diagnostic>& Model::assumptions() const { return impl_->exported.assumptions; }

}  // namespace tsonnx
