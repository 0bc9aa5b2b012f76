# For add_subdirectory and FetchContent. Cargo builds the library; this gives it the targets of the installed package.
cmake_minimum_required(VERSION 3.20)
project(snapwire LANGUAGES NONE)

option(SNAPWIRE_STATIC "Make snapwire::snapwire the static library" OFF)
set(SNAPWIRE_RUST_TARGET "" CACHE STRING "A Rust target such as x86_64-pc-windows-gnu; empty for the compiler's")
set(SNAPWIRE_TARGET_DIR "${CMAKE_CURRENT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")

find_program(SNAPWIRE_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" "$ENV{USERPROFILE}/.cargo/bin"
  NO_CMAKE_FIND_ROOT_PATH)
if(NOT SNAPWIRE_CARGO)
  message(FATAL_ERROR "snapwire is built by cargo, which was not found. Install Rust, or set SNAPWIRE_CARGO.")
endif()

execute_process(COMMAND "${SNAPWIRE_CARGO}" -vV WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  OUTPUT_VARIABLE about COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE ".*host: ([^\r\n]+).*" "\\1" host "${about}")

if(CMAKE_CXX_COMPILER_LOADED AND NOT CMAKE_C_COMPILER_LOADED)
  set(language CXX)
else()
  set(language C)
  enable_language(C)
endif()
include("${CMAKE_CURRENT_SOURCE_DIR}/packaging/toolchain.cmake")

set(target "${SNAPWIRE_RUST_TARGET}")
if(NOT target)
  snapwire_detect_target(target ${language})
  if(CMAKE_CROSSCOMPILING AND NOT target)
    message(FATAL_ERROR "snapwire does not know the Rust target of this toolchain. Set SNAPWIRE_RUST_TARGET.")
  endif()
  # Some distributions' Rust has their own name in its target, such as x86_64-alpine-linux-musl.
  string(REGEX REPLACE "-[^-]+-linux-" "-unknown-linux-" plain_host "${host}")
  if(NOT target OR target STREQUAL plain_host)
    set(target "${host}")
  endif()
endif()
message(STATUS "snapwire's Rust target: ${target}")

set(cargo "${SNAPWIRE_CARGO}" rustc --locked --release --lib --target-dir "${SNAPWIRE_TARGET_DIR}")
set(built "${SNAPWIRE_TARGET_DIR}")
set(link "")
set(native TRUE)
if(SNAPWIRE_RUST_TARGET OR CMAKE_CROSSCOMPILING OR NOT target STREQUAL host)
  set(native FALSE)
  list(APPEND cargo --target "${target}")
  set(built "${SNAPWIRE_TARGET_DIR}/${target}")
  snapwire_linker_flags(link ${language} "${target}")
endif()
if(target MATCHES "-musl")
  # Rust's default there, a static C library, allows no shared one.
  list(APPEND cargo --config "target.${target}.rustflags=['-Ctarget-feature=-crt-static']")
endif()

set(snapwire_include "${CMAKE_CURRENT_SOURCE_DIR}/include")
set(snapwire_static "${built}/release/libsnapwire.a")
set(snapwire_import "")
if(target MATCHES "-msvc$")
  set(snapwire_static "${built}/release/snapwire.lib")
  set(snapwire_shared "${built}/release/snapwire.dll")
  set(snapwire_import "${built}/release/snapwire.dll.lib")
elseif(WIN32)
  set(snapwire_shared "${built}/release/snapwire.dll")
  set(snapwire_import "${built}/release/libsnapwire.dll.a")
elseif(APPLE)
  set(snapwire_shared "${built}/release/libsnapwire.dylib")
  list(APPEND link -C link-arg=-Wl,-install_name,@rpath/libsnapwire.dylib)
elseif(ANDROID)
  # An app can hold no library with a version in its name.
  set(snapwire_shared "${built}/release/libsnapwire.so")
  list(APPEND link -C link-arg=-Wl,-soname,libsnapwire.so)
else()
  set(snapwire_shared "${built}/release/libsnapwire.so.1")
  list(APPEND link -C link-arg=-Wl,-soname,libsnapwire.so.1
      COMMAND "${CMAKE_COMMAND}" -E create_symlink libsnapwire.so "${snapwire_shared}")
endif()

# Cargo knows what is out of date, so these run in every build that needs them.
set(flags -- --cfg snapwire_allocator)
set(in_source WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" USES_TERMINAL VERBATIM)
if(NOT native)
  # Apart, since only the shared library needs a linker for the target.
  add_custom_target(snapwire_build_static COMMAND ${cargo} --crate-type staticlib ${flags}
    BYPRODUCTS "${snapwire_static}" ${in_source})
  add_custom_target(snapwire_build_shared COMMAND ${cargo} --crate-type cdylib ${flags} ${link}
    BYPRODUCTS "${snapwire_shared}" ${snapwire_import} ${in_source})
else()
  # One compilation gives both.
  add_custom_target(snapwire_build_shared COMMAND ${cargo} --crate-type staticlib,cdylib ${flags} ${link}
    BYPRODUCTS "${snapwire_static}" "${snapwire_shared}" ${snapwire_import} ${in_source})
  add_custom_target(snapwire_build_static)
  add_dependencies(snapwire_build_static snapwire_build_shared)
endif()

include("${CMAKE_CURRENT_SOURCE_DIR}/packaging/snapwireTargets.cmake")
add_dependencies(snapwire::static snapwire_build_static)
add_dependencies(snapwire::shared snapwire_build_shared)
