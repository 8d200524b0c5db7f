#include <onnx/onnx_pb.h>
#include <tsonnx/model.h>

#include <sstream>
#include <system_error>

#include "lib/api/failure.h"
#include "lib/api/job.h"
#include "lib/serialize/save.h"

namespace tsonnx {
namespace {

serialize::Options ContentOf(const api::Access::ModelImpl& model) {
  return {.source_lines = model.job.options.source_lines};
}

}  // namespace

absl::Status Model::Save(const std::filesystem::path& path, const SaveOptions& options) const {
  return api::Catching([&] {
    for (const std::filesystem::path& written : {path, serialize::ExternalDataPath(path)}) {
      std::error_code absent;
      ir::Require(!std::filesystem::equivalent(written, impl_->job.archive, absent), "cannot write '", written.string(),
                  "': it is the archive being exported");
    }
    const auto progress = [&](uint64_t written, uint64_t total) {
      ir::Require(!options.progress || options.progress(written, total), "writing '", path.string(),
                  "' was interrupted");
    };
    serialize::Save(*impl_->graph, path,
                    {.content = ContentOf(*impl_), .external_data = options.external_data, .progress = progress});
  });
}

absl::Status Model::Write(std::ostream& stream) const {
  return api::Catching([&] {
    serialize::Write(*impl_->graph, stream, ContentOf(*impl_));
    ir::Require(stream.flush().good(), "the stream did not take the whole model");
  });
}

absl::StatusOr<onnx::ModelProto> Model::ToProto() const {
  return api::Catching([&] {
    std::ostringstream stream;
    serialize::Write(*impl_->graph, stream, ContentOf(*impl_));
    onnx::ModelProto proto;
    ir::Require(proto.ParseFromString(stream.view()), "protobuf cannot parse the model");
    return proto;
  });
}

const std::vector<Diagnostic>& Model::warnings() const { return impl_->warnings; }

const std::vector<Diagnostic>& Model::assumptions() const { return impl_->assumptions; }

}  // namespace tsonnx
