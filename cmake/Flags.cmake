set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Never -ffast-math: it reorders sums, and flushes denormals in whatever process loads the library.
# Without contraction, a product and a sum round alike on every instruction set.
add_compile_options(-ffp-contract=off -fno-math-errno -Wall -Wextra -Wpedantic -Wshadow -Wvla
  -Wformat=2 "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
add_compile_definitions(_XOPEN_SOURCE=700 _DARWIN_C_SOURCE)

if(MODSEL_WERROR)
  add_compile_options(-Werror)
endif()

if(MODSEL_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
    -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

if(MODSEL_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64" AND CMAKE_C_COMPILER_ID STREQUAL GNU)
  add_compile_options(-Wno-psabi) # notes on Boost's own pairs, which no other object passes
  # GCC 12 crashes while it vectorises some loops that take a maximum or a minimum.
  if(CMAKE_C_COMPILER_VERSION VERSION_LESS 13)
    add_compile_options(-fno-builtin-fmax -fno-builtin-fmin)
  endif()
endif()
