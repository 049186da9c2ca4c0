# Compiles the kernel sources once for each instruction set and lane type, into lumet_core.
function(lumet_add_kernels isa lane)
  set(target lumet_kernels_${isa}_${lane})
  add_library(${target} OBJECT kernels/map.c kernels/reduce.c kernels/census.c kernels/count.c
                                kernels/search.c kernels/within.c)
  if(lane MATCHES "^f")
    target_sources(${target} PRIVATE kernels/linear.c kernels/moments.c kernels/logsumexp.c
                                     kernels/chain.c)
  endif()
  if(lane STREQUAL "f32") # conversions cover every type, so any one lane's build will do
    target_sources(${target} PRIVATE kernels/convert.c)
  elseif(lane STREQUAL "i64")
    target_sources(${target} PRIVATE kernels/tally.c kernels/integers.c)
  endif()
  target_include_directories(${target} PRIVATE . include)
  target_link_libraries(${target} PRIVATE PkgConfig::SLEEF)
  target_compile_definitions(${target} PRIVATE LM_ISA=${isa} LM_LANE_${lane})
  target_compile_options(${target} PRIVATE -fno-trapping-math ${ARGN})
  set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF)
  target_sources(lumet_core PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

# On x86, GCC leaves unrolled steps one after another. AMD's cores then cannot overlap long ones.
set(interleaved "$<$<AND:$<C_COMPILER_ID:GNU>,$<CONFIG:Release>>:-fschedule-insns;-fsched-pressure>")

foreach(lane f32 f64 i64 u64)
  lumet_add_kernels(baseline ${lane})
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    lumet_add_kernels(avx2 ${lane} -mavx2 -mfma -mf16c "${interleaved}")
    lumet_add_kernels(avx512 ${lane} -mavx512dq -mavx512bw -mavx512vl -mfma -mf16c)
  endif()
endforeach()
