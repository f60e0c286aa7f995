add_executable(options_table options_table.c)
target_link_libraries(options_table PRIVATE h5reader::h5reader)

set(page_script "${CMAKE_CURRENT_SOURCE_DIR}/options-page")
set(page_arguments "${PROJECT_SOURCE_DIR}/docs/options.md" $<TARGET_FILE:options_table>)
h5reader_add_test(docs.options_page COMMAND "${page_script}" check ${page_arguments})
add_custom_target(update-options-page COMMAND "${page_script}" update ${page_arguments} VERBATIM)

if(H5READER_HAVE_MPI)
  list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE flags)
  list(APPEND flags ${MPI_C_LIBRARIES})
else()
  set(flags -DH5READER_USE_MPI=0)
endif()
h5reader_add_test(docs.code_blocks LABELS no-sanitizer
  COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/compile-blocks" "${PROJECT_SOURCE_DIR}"
          $<TARGET_FILE:h5reader> "${CMAKE_C_COMPILER}" ${flags})

find_package(Python3 3.9 COMPONENTS Interpreter)
if(Python3_FOUND)
  h5reader_add_test(docs.pages COMMAND "${Python3_EXECUTABLE}"
                    "${CMAKE_CURRENT_SOURCE_DIR}/check_pages.py" "${PROJECT_SOURCE_DIR}")
endif()
