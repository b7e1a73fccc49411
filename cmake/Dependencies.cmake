find_package(PkgConfig REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Iconv REQUIRED)
pkg_check_modules(MODSEL_PACKAGES REQUIRED IMPORTED_TARGET sleef jansson libutf8proc libcerf)

# Fedora has no openblas.pc, keeps the headers in openblas/, and names the threaded build openblasp.
pkg_check_modules(OPENBLAS_HINT QUIET openblas)
find_library(OPENBLAS_LIBRARY NAMES openblasp openblas NAMES_PER_DIR
  HINTS ${OPENBLAS_HINT_LIBRARY_DIRS} REQUIRED)
find_path(OPENBLAS_INCLUDE openblas_config.h HINTS ${OPENBLAS_HINT_INCLUDE_DIRS}
  PATH_SUFFIXES openblas REQUIRED)

# Debian ships LAPACKE apart from OpenBLAS; Fedora, Homebrew and conda-forge put it inside.
find_library(LAPACKE_LIBRARY NAMES lapacke openblasp openblas HINTS ${OPENBLAS_HINT_LIBRARY_DIRS}
  REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
find_path(CSV_INCLUDE csv.h REQUIRED)
find_path(FAST_FLOAT_INCLUDE fast_float/fast_float.h REQUIRED)
find_path(BOOST_MATH_INCLUDE boost/math/special_functions/gamma.hpp REQUIRED)
find_path(RANDOM123_INCLUDE Random123/philox.h REQUIRED)

set(MODSEL_LIBRARIES PkgConfig::MODSEL_PACKAGES ${OPENBLAS_LIBRARY} ${LAPACKE_LIBRARY}
  ${CSV_LIBRARY} ZLIB::ZLIB Iconv::Iconv OpenMP::OpenMP_C Threads::Threads m)
set(MODSEL_SYSTEM_INCLUDES ${OPENBLAS_INCLUDE} ${CSV_INCLUDE} ${FAST_FLOAT_INCLUDE}
  ${BOOST_MATH_INCLUDE} ${RANDOM123_INCLUDE})
