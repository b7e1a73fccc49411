pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC . ../src)
target_compile_definitions(test_support PUBLIC TEST_SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC modsel_static PkgConfig::CMOCKA ${MODSEL_LIBRARIES})

# Each file in unit/ is one program.
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.c)
foreach(source ${unit_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# This one fails each allocation in turn, which takes the GNU linker's wrapping.
if(APPLE)
  set_tests_properties(test_out_of_memory PROPERTIES DISABLED ON)
  set_target_properties(test_out_of_memory PROPERTIES EXCLUDE_FROM_ALL ON)
else()
  target_sources(test_out_of_memory PRIVATE unit/out_of_memory/faults.c)
  target_link_options(test_out_of_memory PRIVATE
    "LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=ms_arena_alloc"
    "LINKER:--wrap=ms_arena_copy,--wrap=ms_arena_string,--wrap=ms_arena_grow"
    "LINKER:--wrap=ms_arena_printf,--wrap=ms_arena_vprintf"
    "LINKER:--wrap=ms_text_append,--wrap=ms_text_add,--wrap=ms_text_printf"
    "LINKER:--wrap=csv_init,--wrap=inflateInit2_,--wrap=utf8proc_map")
endif()

# A locale with a decimal comma, kept in the build folder.
find_program(LOCALEDEF localedef)
set(locales ${CMAKE_CURRENT_BINARY_DIR}/locales)
if(LOCALEDEF AND NOT EXISTS ${locales}/de_DE.UTF-8/LC_NUMERIC)
  file(MAKE_DIRECTORY ${locales})
  execute_process(COMMAND ${LOCALEDEF} -i de_DE -f UTF-8 ${locales}/de_DE.UTF-8 ERROR_QUIET)
endif()
set_tests_properties(test_independence PROPERTIES ENVIRONMENT LOCPATH=${locales})

# Each file in fuzz/ is a libFuzzer target. In other builds it replays the inputs kept for it.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.c)
list(FILTER fuzz_sources EXCLUDE REGEX "/replay\\.c$")
foreach(source ${fuzz_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE test_support)
  if(MODSEL_FUZZ)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz_${name} PRIVATE fuzz/replay.c)
    file(GLOB inputs CONFIGURE_DEPENDS fuzz/corpus/${name}/*)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${inputs})
  endif()
endforeach()
