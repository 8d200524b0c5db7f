#include "lib/serialize/save.h"

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "lib/serialize/destination.h"
#include "lib/serialize/layout.h"
#include "lib/serialize/mapped_writer.h"
#include "lib/serialize/state_file.h"

namespace tsonnx::serialize {
namespace {

// The data is empty if the model is one file.
FilePair Plan(const ir::Model& model, const std::string& data_file_name, const SaveOptions& options) {
  if (!options.external_data) {
    BytePlan whole = PlanOneFile(model, options.content);
    if (whole.size() <= kMaxModelFileSize) return {.model = std::move(whole)};
  }
  return PlanTwoFiles(model, data_file_name, options.content);
}

}  // namespace

// ONNX's loader takes two dots anywhere in the name for a way out of the folder.
std::filesystem::path ExternalDataPath(const std::filesystem::path& path) {
  std::string name = path.filename().string() + ".data";
  for (size_t at = name.find(".."); at != std::string::npos; at = name.find("..", at)) name.insert(at + 1, "_");
  return path.parent_path() / name;
}

Saved Save(const ir::Model& model, const std::filesystem::path& path, const SaveOptions& options) {
  Destination destination(path);
  const FilePair planned = Plan(model, destination.data_path().filename(), options);
  const bool has_data = planned.data.size() > 0;
  std::vector<std::pair<AtomicFile*, const BytePlan*>> files;
  if (has_data) {
    const auto graph_for = [&](const std::string& name) { return PlanTwoFiles(model, name, options.content).model; };
    files.emplace_back(&destination.AddData(graph_for), &planned.data);
  }
  const BytePlan state = model.first_state.empty() ? BytePlan() : PlanStateFile(model.first_state);
  if (state.size() > 0) files.emplace_back(&destination.AddState(), &state);
  files.emplace_back(&destination.graph(), &planned.model);
  for (const auto& [file, contents] : files) file->Reserve(contents->size());

  const uint64_t total = planned.model.size() + planned.data.size() + state.size();
  uint64_t written = 0;
  for (const auto& [file, contents] : files) {
    const auto write = std::bind_front(&AtomicFile::Write, file);
    const auto report = [&](uint64_t done) {
      if (options.progress) options.progress(written + done, total);
    };
    if (file->is_seekable()) {
      MappedWriter beside(*file);
      contents->Scatter(write, std::bind_front(&MappedWriter::Write, &beside), report);
    } else {
      contents->Stream(write, report);
    }
    written += contents->size();
  }
  destination.Commit();
  return {.bytes = total, .data_path = has_data ? destination.data_path() : ""};
}

}  // namespace tsonnx::serialize
