#include "python/src/reports.h"

#include "lib/verify/report_text.h"

namespace tsonnx {
namespace {

std::string FormatDiagnostic(const py::object& diagnostic) {
  const auto text = [&](const char* field) {
    return diagnostic.attr(field).attr("encode")("utf-8", "backslashreplace").cast<std::string>();
  };
  return Format({text("reason"), text("hint"), text("op"), text("module_path"), text("file"),
                 diagnostic.attr("line").cast<int>(), text("source")},
                text("severity"));
}

void TranslateErrors(std::exception_ptr thrown) {
  const auto raise = [](const char* name) {
    const py::object type = py::module_::import("tsonnx._diagnostics").attr(name);
    py::set_error(type, type(ToPython(Diagnostics(program::CurrentExceptionAsStatus()), "error")));
  };
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const capture::Unrepeatable&) {
    raise("NotAFunction");
  } catch (const program::Failure&) {
    raise("ExportError");
  } catch (const ir::Refusal&) {
    raise("ExportError");
  }
}

}  // namespace

py::object Text(const std::string& text) { return py::bytes(text).attr("decode")("utf-8", "backslashreplace"); }

py::tuple Texts(const std::vector<std::string>& lines) {
  py::list texts;
  for (const std::string& line : lines) texts.append(program::Printable(line));
  return {texts};
}

py::list ToPython(const std::vector<Diagnostic>& diagnostics, std::string_view severity) {
  const py::object type = py::module_::import("tsonnx._diagnostics").attr("Diagnostic");
  py::list result;
  for (const Diagnostic& d : diagnostics) {
    result.append(type(Text(d.reason), Text(d.hint), Text(d.op), Text(d.module_path), Text(d.file), d.line,
                       Text(d.source), severity));
  }
  return result;
}

py::dict ToPython(const Report& report) {
  py::dict errors, cosines, top1;
  for (const Report::Output& output : report.outputs) {
    if (output.compared > 0) errors[Text(output.name)] = output.max_error;
    if (output.cosine) cosines[Text(output.name)] = *output.cosine;
    if (output.top1) top1[Text(output.name)] = *output.top1;
  }
  return py::dict(py::arg("verdict") = verify::Name(report.verdict), py::arg("max_errors") = errors,
                  py::arg("cosines") = cosines, py::arg("top1") = top1, py::arg("trials") = Texts(report.trials),
                  py::arg("skipped") = Texts(report.skipped), py::arg("notes") = Texts(report.notes),
                  py::arg("mismatches") = ToPython(report.mismatches, "error"),
                  py::arg("lines") = Texts(verify::Lines(report)));
}

void BindReports(py::module_& module) {
  py::register_local_exception_translator(TranslateErrors);
  module.def("format", FormatDiagnostic);
}

}  // namespace tsonnx
