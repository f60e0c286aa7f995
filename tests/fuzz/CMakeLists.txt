# libFuzzer targets. CTest runs each briefly from a fixed seed; run fuzz_NAME yourself for longer.
set(options_flags "-dict=${CMAKE_CURRENT_SOURCE_DIR}/options.dict")
foreach(name options selection chunk framing)
  add_library(fuzz_${name}_target OBJECT ${name}.c)
  target_link_libraries(fuzz_${name}_target PUBLIC test_support h5reader_internal)
  if(H5READER_FUZZ)
    add_executable(fuzz_${name})
    target_link_libraries(fuzz_${name} PRIVATE fuzz_${name}_target)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    # libFuzzer's own status for a crash is 77, which CTest would take for a skip.
    h5reader_add_test(fuzz_${name} COMMAND fuzz_${name}
                      ARGS -seed=1 -runs=20000 -error_exitcode=1 ${${name}_flags})
  endif()
endforeach()
