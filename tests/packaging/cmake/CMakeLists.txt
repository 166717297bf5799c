# A project that uses the installed tickbox in each way. installed.sh gives it its sources.
cmake_minimum_required(VERSION 3.19)
project(outsider C CXX)

find_package(tickbox 2.0 REQUIRED)
add_executable(named_jobs named_jobs.c)
target_link_libraries(named_jobs PRIVATE tickbox::tickbox)

add_executable(lambdas lambdas.cc)
target_compile_features(lambdas PRIVATE cxx_std_17)
target_link_libraries(lambdas PRIVATE tickbox::static)

add_library(import_lines MODULE import_lines.c)
set_target_properties(import_lines PROPERTIES PREFIX "")
target_link_libraries(import_lines PRIVATE tickbox::plugin)
install(TARGETS import_lines DESTINATION ${TICKBOX_PLUGIN_DIR})
