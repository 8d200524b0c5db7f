// A library of custom operators for ONNX Runtime, with my::Double.

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>
#include <onnxruntime_lite_custom_op.h>

namespace {

void Double(const Ort::Custom::Tensor<float>& x, Ort::Custom::Tensor<float>& y) {
  float* doubled = y.Allocate(x.Shape());
  for (int64_t i = 0; i < x.NumberOfElement(); ++i) doubled[i] = 2 * x.Data()[i];
}

}  // namespace

extern "C" OrtStatus* RegisterCustomOps(OrtSessionOptions* options, const OrtApiBase* base) {
  Ort::InitApi(base->GetApi(ORT_API_VERSION));
  static Ort::CustomOpDomain domain("my");
  domain.Add(Ort::Custom::CreateLiteCustomOp("Double", "CPUExecutionProvider", Double));
  Ort::UnownedSessionOptions(options).Add(domain);
  return nullptr;
}
