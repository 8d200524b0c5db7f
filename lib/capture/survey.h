#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/capture/subject.h"
#include "lib/conditions/condition.h"

namespace tsonnx::capture {

using conditions::Condition;

// A read whose answer the declared shapes do not decide.
struct OpenRead {
  size_t position;
  Condition same_answer;
  std::optional<ir::Dim> value;  // of an int
};

// What lowering one path tells about its reads. The conditions refer to the graph that this holds.
class Survey {
 public:
  Survey(const Subject& subject, const Path& path) : Survey(subject, path, subject.inputs(), path.sizes) {}
  Survey(const Subject& subject, const Path& path, const program::Inputs& inputs, const Sizes& sizes);

  // For a path with the same steps, where only guards have other answers. Nothing if that takes another lowering.
  std::optional<Survey> ReusedFor(const Path& surveyed, const Path& other) const;

  const std::vector<OpenRead>& open_reads() const { return open_reads_; }
  bool has_errors() const { return has_errors_; }
  bool operator_raises() const { return operator_raises_; }  // for all declared inputs, before the tape's end

  Condition AxisIs(const std::string& axis, int64_t size) const;

 private:
  std::shared_ptr<ir::Model> model_ = std::make_shared<ir::Model>();
  Sizes sizes_;
  std::map<std::string, ir::Dim> axes_;
  std::vector<OpenRead> open_reads_;
  bool has_errors_ = false;
  bool operator_raises_ = false;
};

}  // namespace tsonnx::capture
