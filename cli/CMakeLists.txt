# All but main() is a library, which the MPI program shares.
file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
list(FILTER cli_sources EXCLUDE REGEX "/(main|start)\\.c$")
add_library(modsel_cli STATIC ${cli_sources})
target_include_directories(modsel_cli PUBLIC cli)
target_link_libraries(modsel_cli PUBLIC modsel_static)
# Nothing calls into this one, so the linker would not take it from a library.
target_sources(modsel_cli INTERFACE ${PROJECT_SOURCE_DIR}/cli/start.c)

add_executable(modsel cli/main.c)
target_link_libraries(modsel PRIVATE modsel_cli)
