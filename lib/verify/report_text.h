#pragma once

#include <tsonnx/verify.h>

#include <string>
#include <string_view>
#include <vector>

namespace tsonnx::verify {

std::string_view Name(Report::Verdict verdict);        // "fails_to_run"
std::vector<std::string> Lines(const Report& report);  // for people, without the mismatches

}  // namespace tsonnx::verify
