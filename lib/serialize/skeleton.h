#pragma once

#include <onnx/onnx_pb.h>

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lib/ir/graph.h"
#include "lib/serialize/payload.h"
#include "lib/serialize/serialize.h"

namespace tsonnx::serialize {

// An initializer of the main graph that the skeleton leaves out.
struct LargeTensor {
  std::string name;
  Payload payload;
  bool is_input = false;
};

// A model as a ModelProto, but for its large tensors and the nodes of its main graph.
struct Skeleton {
  onnx::ModelProto proto;
  std::vector<LargeTensor> large_tensors;
};

// Consecutive nodes of the main graph, with the types that are declared for them. Merging the pieces and the skeleton's
// graph, as messages or as bytes, gives the whole graph.
struct Piece {
  onnx::GraphProto* graph = nullptr;                                  // on an arena
  std::vector<std::pair<std::string_view, const ir::Node*>> sources;  // by name; of the nodes in subgraphs too

  ir::OriginPtr OriginOf(std::string_view node_name) const;  // null if there is none, or no such node
};

// It may change the piece, which does not outlive the call. The skeleton holds by then all that the piece refers to.
using PieceSink = std::function<void(Piece&, const Skeleton&)>;

// The protos of a large graph never exist all at once: a piece fits in the cache, and the next takes its memory.
Skeleton Translate(const ir::Model& model, const Options& options, const PieceSink& sink);

// What stands for a large tensor where its elements do not matter.
onnx::ValueInfoProto AsInput(const LargeTensor& tensor);
void DeclareLargeTensorsAsInputs(Skeleton& skeleton);

}  // namespace tsonnx::serialize
