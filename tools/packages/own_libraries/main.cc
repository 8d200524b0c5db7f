#include <absl/strings/str_cat.h>
#include <onnx/checker.h>
#include <onnx/onnx_pb.h>

#include <iostream>
#include <string>

std::string ExportDoubler();

int main() {
  onnx::ModelProto model;
  if (!model.ParseFromString(ExportDoubler())) return 1;
  onnx::checker::check_model(model, /*full_check=*/true);
  std::cout << absl::StrCat(model.graph().node_size(), " ", model.graph().node(0).op_type()) << '\n';
}
