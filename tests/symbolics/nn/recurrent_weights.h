#pragma once

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace tsonnx::testing {

// The weights p0, p1, ... of recurrent layers with 2 input features and 3 hidden ones, projected to 2 on request.
class RecurrentWeights {
 public:
  struct Layers {
    int gates = 1;
    int layers = 1;
    int directions = 1;
    bool biased = true;
    bool projected = false;
    std::string dtype = "float32";
  };

  explicit RecurrentWeights(const Layers& layers) {
    const auto add = [&](const auto&... sizes) {
      names_.push_back(absl::StrCat("p", names_.size()));
      inputs_.push_back(absl::StrCat(names_.back(), ":const ", layers.dtype, "[", sizes..., "] in -0.6..0.6"));
    };
    const int rows = layers.gates * 3;
    const int output = layers.projected ? 2 : 3;
    for (int cell = 0; cell < layers.layers * layers.directions; ++cell) {
      add(rows, ",", cell < layers.directions ? 2 : output * layers.directions);
      add(rows, ",", output);
      if (layers.biased) add(rows);
      if (layers.biased) add(rows);
      if (layers.projected) add("2,3");
    }
  }

  std::string list() const { return absl::StrCat("[", absl::StrJoin(names_, ", "), "]"); }

  std::vector<std::string> After(std::vector<std::string> inputs) const {
    inputs.insert(inputs.end(), inputs_.begin(), inputs_.end());
    return inputs;
  }

 private:
  std::vector<std::string> names_;
  std::vector<std::string> inputs_;
};

}  // namespace tsonnx::testing
