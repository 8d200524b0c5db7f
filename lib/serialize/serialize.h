#pragma once

#include <iosfwd>
#include <string>
#include <string_view>

#include "lib/ir/graph.h"
#include "lib/serialize/summary.h"

namespace tsonnx::serialize {

struct Options {
  bool declare_all_types = false;  // write the type of every intermediate value too
  bool source_lines = false;       // write each node's source path and line into its doc string
};

// ONNX's checker, then its shape and type inference in strict mode, on a skeleton without the large tensors.
// Refuses, with the origin of the node at fault where it can be told. Sums the model up on the way.
Summary CheckStrictly(const ir::Model& model, const Options& options = {});

// Streams the model as one ModelProto, weights straight from their storage. Refuses a model of over 2 GB, which no
// reader could parse, and a stream that fails.
void Write(const ir::Model& model, std::ostream& stream, const Options& options = {});

// The model in ONNX's text form, at any stage, with its large tensors shown as inputs.
std::string ToText(const ir::Model& model, const Options& options = {});

bool IsUtf8(std::string_view text);  // as all text in a file must be

// What the nodes of the main graph compute, by its name in the file.
std::map<std::string, ir::Value*> ValuesByName(const ir::Model& model);

// Of the node that has this name in the file, or null.
ir::OriginPtr OriginOfNode(const ir::Model& model, std::string_view name);

}  // namespace tsonnx::serialize
