#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lib/serialize/atomic_file.h"
#include "lib/serialize/byte_plan.h"

namespace tsonnx::serialize {

// The place of a model: its graph, and perhaps a data file. At every moment the graph there is whole and names its own
// weights, whoever else saves there and wherever the process is killed. After a failure all is as it was.
//
// No system call replaces two files. So where the old graph reads FILE.data, a bridge stands in while that changes: the
// new graph, on a copy of the new weights under another name. A link would be cheaper, but ONNX's loader rejects data
// behind a symbolic link or with two hard ones.
class Destination {
 public:
  // Gives the graph for a data file of this name.
  using GraphFor = std::function<BytePlan(const std::string& data_file_name)>;

  // Refuses to replace an archive or checkpoint.
  explicit Destination(const std::filesystem::path& path);

  const std::filesystem::path& data_path() const { return data_path_; }

  // The new files, which are as private as the model that they replace.
  AtomicFile& graph() { return *graph_; }
  AtomicFile& AddData(GraphFor graph_for);
  AtomicFile& AddState();

  // Puts them in place, and removes the data that only the old model needed.
  void Commit();

 private:
  std::vector<std::filesystem::path> StaleData() const;
  bool NeedsBridge() const;
  void BuildBridge();
  void ReplacePair(bool over_bridge);
  void ReplaceModel();
  void RemoveLeftovers() const;

  std::filesystem::path graph_path_;  // behind any links
  std::filesystem::path data_path_;
  std::filesystem::path bridge_path_;
  std::filesystem::path state_path_;
  std::optional<FileAccess> graph_access_;
  std::optional<FileAccess> data_access_;
  GraphFor graph_for_;
  std::optional<AtomicFile> graph_;
  std::optional<AtomicFile> data_;
  std::optional<AtomicFile> state_;
  std::optional<AtomicFile> bridge_graph_;
  std::optional<AtomicFile> bridge_data_;
};

}  // namespace tsonnx::serialize
