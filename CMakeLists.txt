# For add_subdirectory and FetchContent. Cargo builds the library; this gives it the targets of the installed package.
cmake_minimum_required(VERSION 3.20)
project(snapwire LANGUAGES NONE)

option(SNAPWIRE_STATIC "Make snapwire::snapwire the static library" OFF)
set(SNAPWIRE_RUST_TARGET "" CACHE STRING "A Rust target such as x86_64-pc-windows-gnu; empty for Rust's default")
set(SNAPWIRE_TARGET_DIR "${CMAKE_CURRENT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")

find_program(SNAPWIRE_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" "$ENV{USERPROFILE}/.cargo/bin")
if(NOT SNAPWIRE_CARGO)
  message(FATAL_ERROR "snapwire is built by cargo, which was not found. Install Rust, or set SNAPWIRE_CARGO.")
endif()

set(cargo "${SNAPWIRE_CARGO}" rustc --locked --release --lib --target-dir "${SNAPWIRE_TARGET_DIR}")
set(built "${SNAPWIRE_TARGET_DIR}")
if(SNAPWIRE_RUST_TARGET)
  list(APPEND cargo --target "${SNAPWIRE_RUST_TARGET}")
  set(built "${SNAPWIRE_TARGET_DIR}/${SNAPWIRE_RUST_TARGET}")
endif()

set(snapwire_include "${CMAKE_CURRENT_SOURCE_DIR}/include")
set(snapwire_static "${built}/release/libsnapwire.a")
set(snapwire_import "")
set(link "")
if(MSVC)
  set(snapwire_static "${built}/release/snapwire.lib")
  set(snapwire_shared "${built}/release/snapwire.dll")
  set(snapwire_import "${built}/release/snapwire.dll.lib")
elseif(WIN32)
  set(snapwire_shared "${built}/release/snapwire.dll")
  set(snapwire_import "${built}/release/libsnapwire.dll.a")
elseif(APPLE)
  set(snapwire_shared "${built}/release/libsnapwire.dylib")
  set(link -C link-arg=-Wl,-install_name,@rpath/libsnapwire.dylib)
else()
  set(snapwire_shared "${built}/release/libsnapwire.so.1")
  set(link -C link-arg=-Wl,-soname,libsnapwire.so.1
      COMMAND "${CMAKE_COMMAND}" -E create_symlink libsnapwire.so "${snapwire_shared}")
endif()

# Cargo knows what is out of date, so these run in every build that needs them.
set(flags -- --cfg snapwire_allocator)
set(in_source WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" USES_TERMINAL VERBATIM)
if(SNAPWIRE_RUST_TARGET)
  # Apart, since only the shared library needs cargo to know a linker for the target.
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
