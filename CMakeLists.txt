cmake_minimum_required(VERSION 3.22)
# std::to_chars for doubles needs this version of macOS.
set(CMAKE_OSX_DEPLOYMENT_TARGET 13.3 CACHE STRING "The lowest version of macOS")
project(modsel VERSION 0.2.0 DESCRIPTION "A model-selection engine" LANGUAGES C CXX)

option(MODSEL_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(MODSEL_WERROR "Treat warnings as errors" OFF)
option(MODSEL_SANITIZE "Build with ASan and UBSan" OFF)
option(MODSEL_FUZZ "Build the libFuzzer targets (Clang only)" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/Flags.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Library.cmake)
include(cmake/Kernels.cmake)
include(cli/CMakeLists.txt)
include(mpi/CMakeLists.txt)
include(cmake/Install.cmake OPTIONAL)

if(MODSEL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

add_executable(machine EXCLUDE_FROM_ALL bench/machine.c)
target_include_directories(machine PRIVATE src)
target_link_libraries(machine PRIVATE modsel_static ${MODSEL_LIBRARIES})
