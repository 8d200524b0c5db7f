find_package(benchmark CONFIG REQUIRED)

add_executable(stage_benchmarks stages.cc)
target_link_libraries(stage_benchmarks PRIVATE tsonnx_internals benchmark::benchmark_main)
