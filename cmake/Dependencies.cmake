find_package(PkgConfig REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Iconv REQUIRED)
pkg_check_modules(MODSEL_PACKAGES REQUIRED IMPORTED_TARGET openblas sleef jansson libutf8proc
  libcerf)

# Debian ships LAPACKE apart from OpenBLAS; Homebrew and conda-forge put it inside.
find_library(LAPACKE_LIBRARY NAMES lapacke openblas HINTS ${MODSEL_PACKAGES_LIBRARY_DIRS} REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
find_path(CSV_INCLUDE csv.h REQUIRED)
find_path(FAST_FLOAT_INCLUDE fast_float/fast_float.h REQUIRED)
find_path(BOOST_MATH_INCLUDE boost/math/special_functions/gamma.hpp REQUIRED)
find_path(RANDOM123_INCLUDE Random123/philox.h REQUIRED)

set(MODSEL_LIBRARIES PkgConfig::MODSEL_PACKAGES ${LAPACKE_LIBRARY} ${CSV_LIBRARY} ZLIB::ZLIB
  Iconv::Iconv OpenMP::OpenMP_C Threads::Threads m)
set(MODSEL_SYSTEM_INCLUDES ${CSV_INCLUDE} ${FAST_FLOAT_INCLUDE} ${BOOST_MATH_INCLUDE}
  ${RANDOM123_INCLUDE})
