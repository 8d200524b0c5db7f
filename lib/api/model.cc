#include <tsonnx/model.h>

#include <ostream>
#include <system_error>

#include "lib/api/convert.h"
#include "lib/aten/aten_bridge.h"
#include "lib/program/failure.h"
#include "lib/serialize/save.h"

namespace tsonnx {
namespace {

serialize::Options ContentOf(const api::Access::ModelImpl& model) { return {.source_lines = model.source_lines}; }

// An archive that has shrunk would explain a failure.
void Writing(const api::Access::ModelImpl& model, const std::function<void()>& write) {
  try {
    write();
  } catch (const ir::Refusal& refusal) {
    api::RequireIntactWeights(*model.job.program);
    throw program::Failure({program::Publish(refusal.diagnostic())}, absl::StatusCode::kFailedPrecondition);
  }
}

Port ToPort(const std::string& name, const ir::Type& type, const std::map<int64_t, std::string>& labels) {
  Port port{
      .name = name, .dtype = aten::ToAten(type.dtype), .is_sequence = type.sequence, .is_optional = type.optional};
  if (!type.shape) return port;
  std::vector<Port::Axis>& axes = port.shape.emplace();
  for (const ir::Dim& size : *type.shape) {
    const auto label = labels.find(std::ssize(axes));
    axes.push_back({size.known(), label != labels.end()      ? label->second
                                  : size.symbol() != nullptr ? size.symbol()->name
                                                             : ""});
  }
  return port;
}

}  // namespace

std::vector<Port> Model::inputs() const {
  const ir::Model& model = *impl_->exported.graph;
  std::vector<Port> ports;
  for (const ir::Value* input : model.main.inputs) {
    const auto labels = model.input_axis_labels.find(input->name);
    ports.push_back(
        ToPort(input->name, input->type,
               labels != model.input_axis_labels.end() ? labels->second : std::map<int64_t, std::string>()));
  }
  return ports;
}

std::vector<Port> Model::outputs() const {
  std::vector<Port> ports;
  for (const auto& [name, type, labels] : impl_->exported.graph->outputs) ports.push_back(ToPort(name, type, labels));
  return ports;
}

std::map<std::string, at::Tensor> Model::initial_state() const {
  std::map<std::string, at::Tensor> tensors;
  for (const auto& [name, data] : impl_->exported.graph->first_state) tensors[name] = aten::ToAten(data).clone();
  return tensors;
}

absl::Status Model::Save(const std::filesystem::path& path, const SaveOptions& options) const {
  return program::Catching([&] {
    for (const std::filesystem::path& written : {path, serialize::ExternalDataPath(path)}) {
      std::error_code absent;
      ir::Require(!std::filesystem::equivalent(written, impl_->archive, absent), "cannot write '", written.string(),
                  "': it is the archive being exported");
    }
    const auto progress = [&](uint64_t written, uint64_t total) {
      if (written == total) {
        impl_->exported.summary.get();
        api::RequireIntactWeights(*impl_->job.program);
      }
      if (!options.progress || options.progress(written, total)) return;
      throw program::Failure({{.reason = absl::StrCat("writing '", path.string(), "' was interrupted")}},
                             absl::StatusCode::kCancelled);
    };
    Writing(*impl_, [&] {
      serialize::Save(*impl_->exported.graph, path,
                      {.content = ContentOf(*impl_), .external_data = options.external_data, .progress = progress});
    });
  });
}

absl::Status Model::Write(std::ostream& stream) const {
  return program::Catching([&] {
    Writing(*impl_, [&] {
      api::RequireIntactWeights(*impl_->job.program);
      serialize::Write(*impl_->exported.graph, stream, ContentOf(*impl_));
      api::RequireIntactWeights(*impl_->job.program);
      ir::Require(stream.flush().good(), "the stream did not take the whole model");
    });
  });
}

const std::vector<Diagnostic>& Model::warnings() const { return impl_->exported.warnings; }

const std::vector<Diagnostic>& Model::assumptions() const { return impl_->exported.assumptions; }

}  // namespace tsonnx
