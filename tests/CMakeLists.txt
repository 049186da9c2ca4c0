file(GLOB bench_sources CONFIGURE_DEPENDS bench/*.c)
add_executable(lumet_bench ${bench_sources})
target_link_libraries(lumet_bench PRIVATE lumet_host)
target_compile_definitions(lumet_bench PRIVATE LUMET_EXAMPLES="${PROJECT_SOURCE_DIR}/scripts/examples")
