# The pure parts of the library, through their internal headers.
foreach(part costs cpu_quota stream options file_system selection blocks domains decoding journal page_cache)
  h5reader_add_test(unit_${part} SOURCES ${part}.c LIBRARIES h5reader_internal)
endforeach()
