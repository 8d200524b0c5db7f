#include "lib/serialize/layout.h"

#include <ostream>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/serialize/protos.h"
#include "lib/serialize/skeleton.h"

namespace tsonnx::serialize {
namespace {

constexpr std::string_view kGraphTooLarge = "the graph alone, without its weights, is larger than 2 GB";

// A runtime can map a tensor that starts on a page. Windows maps in units of 64 KB, which only large ones are worth.
uint64_t AlignmentFor(uint64_t size) { return size >= (1 << 20) ? 65536 : 4096; }

void AppendVarint(uint64_t number, std::string& bytes) {
  for (; number >= 0x80; number >>= 7) bytes.push_back(static_cast<char>(number | 0x80));
  bytes.push_back(static_cast<char>(number));
}

// Adds a length-delimited field to a serialized message: protobuf takes fields in any order.
void AppendField(int number, BytePlan contents, BytePlan& message) {
  constexpr uint64_t kLengthDelimited = 2;
  std::string prefix;
  AppendVarint(static_cast<uint64_t>(number) << 3 | kLengthDelimited, prefix);
  AppendVarint(contents.size(), prefix);
  message.Append(std::move(prefix));
  message.Append(std::move(contents));
}

BytePlan Serialized(const google::protobuf::MessageLite& message) {
  std::string bytes;
  ir::Require(message.SerializeToString(&bytes), kGraphTooLarge);
  BytePlan plan;
  plan.Append(std::move(bytes));
  return plan;
}

// A model on its way to a file.
class Draft {
 public:
  Draft(const ir::Model& model, const Options& options)
      : skeleton_(Translate(model, options,
                            [&](Piece& piece, const Skeleton&) { graph_.Append(Serialized(*piece.graph)); })) {}

  const std::vector<LargeTensor>& large_tensors() const { return skeleton_.large_tensors; }

  BytePlan Finish(BytePlan large_initializers) && {
    graph_.Append(Serialized(skeleton_.proto.graph()));
    graph_.Append(std::move(large_initializers));
    skeleton_.proto.clear_graph();
    BytePlan file = Serialized(skeleton_.proto);
    AppendField(onnx::ModelProto::kGraphFieldNumber, std::move(graph_), file);
    return file;
  }

 private:
  BytePlan graph_;
  Skeleton skeleton_;
};

onnx::TensorProto HeaderOf(const LargeTensor& tensor) {
  onnx::TensorProto header;
  header.set_name(tensor.name);
  DescribeHeader(tensor.payload.dtype(), tensor.payload.shape(), header);
  return header;
}

void AddExternalEntry(const std::string& key, const std::string& value, onnx::TensorProto& tensor) {
  onnx::StringStringEntryProto& entry = *tensor.add_external_data();
  entry.set_key(key);
  entry.set_value(value);
}

}  // namespace

BytePlan PlanOneFile(const ir::Model& model, const Options& options) {
  Draft draft(model, options);
  BytePlan initializers;
  for (const LargeTensor& tensor : draft.large_tensors()) {
    BytePlan elements;
    elements.Append(tensor.payload);
    BytePlan initializer = Serialized(HeaderOf(tensor));
    AppendField(onnx::TensorProto::kRawDataFieldNumber, std::move(elements), initializer);
    AppendField(onnx::GraphProto::kInitializerFieldNumber, std::move(initializer), initializers);
  }
  return std::move(draft).Finish(std::move(initializers));
}

FilePair PlanTwoFiles(const ir::Model& model, const std::string& data_file_name, const Options& options) {
  Draft draft(model, options);
  onnx::GraphProto initializers;
  BytePlan data;
  for (const LargeTensor& tensor : draft.large_tensors()) {
    const uint64_t alignment = AlignmentFor(tensor.payload.byte_size());
    data.Append(std::string((alignment - data.size() % alignment) % alignment, '\0'));
    onnx::TensorProto& initializer = *initializers.add_initializer();
    initializer = HeaderOf(tensor);
    initializer.set_data_location(onnx::TensorProto::EXTERNAL);
    AddExternalEntry("location", data_file_name, initializer);
    AddExternalEntry("offset", absl::StrCat(data.size()), initializer);
    AddExternalEntry("length", absl::StrCat(tensor.payload.byte_size()), initializer);
    data.Append(tensor.payload);
  }
  BytePlan file = std::move(draft).Finish(Serialized(initializers));
  ir::Require(file.size() <= kMaxModelFileSize, kGraphTooLarge);
  return {.model = std::move(file), .data = std::move(data)};
}

void Write(const ir::Model& model, std::ostream& stream, const Options& options) {
  const BytePlan plan = PlanOneFile(model, options);
  if (plan.size() > kMaxModelFileSize) {
    ir::RefuseWithHint(absl::StrCat("the model takes ", plan.size(), " bytes, and one ONNX file holds 2 GB at most"),
                       "save it to a path, so that the weights can go to a second file");
  }
  plan.Stream([&](uint64_t /*offset*/, std::span<const BytePlan::Run> runs) {
    for (const BytePlan::Run run : runs) stream.write(reinterpret_cast<const char*>(run.data()), std::ssize(run));
    ir::Require(stream.good(), "cannot write the model: the stream failed");
  });
}

}  // namespace tsonnx::serialize
