/* Compiled, never run. Leaves in its object the name of the Rust target that suits this compiler and its flags. */
#ifdef __linux__
#include <features.h> /* Names the C library. */
#endif

#if defined(_M_ARM64EC) /* It also claims to be x86-64. */
#define CPU "arm64ec"
#elif (defined(__x86_64__) && !defined(__ILP32__)) || defined(_M_X64)
#define CPU "x86_64"
#elif defined(__i386__) || defined(_M_IX86)
#define CPU "i686"
#elif (defined(__AARCH64EL__) && !defined(__ILP32__)) || defined(_M_ARM64)
#define CPU "aarch64"
#elif defined(__ARMEL__) && __ARM_ARCH >= 7
#define CPU "armv7"
#elif defined(__ARMEL__) && __ARM_ARCH == 6
#define CPU "arm"
#elif defined(__riscv) && __riscv_xlen == 64 && !defined(__ANDROID__)
#define CPU "riscv64gc"
#elif defined(__powerpc64__) && defined(__LITTLE_ENDIAN__)
#define CPU "powerpc64le"
#elif defined(__powerpc64__)
#define CPU "powerpc64"
#elif defined(__s390x__)
#define CPU "s390x"
#elif defined(__loongarch64)
#define CPU "loongarch64"
#endif

#if defined(__ARM_PCS_VFP) && defined(__arm__)
#define ABI "eabihf"
#elif defined(__arm__)
#define ABI "eabi"
#else
#define ABI ""
#endif

#if defined(__MINGW32__)
#define SYSTEM "pc-windows-gnu"
#elif defined(_MSC_VER) /* clang too, with either command line. */
#define SYSTEM "pc-windows-msvc"
#elif defined(__ENVIRONMENT_MAC_OS_X_VERSION_MIN_REQUIRED__)
#define SYSTEM "apple-darwin"
#elif defined(__ENVIRONMENT_IPHONE_OS_VERSION_MIN_REQUIRED__)
#if defined(__APPLE_EMBEDDED_SIMULATOR__) && defined(__aarch64__)
#define SYSTEM "apple-ios-sim"
#else
#define SYSTEM "apple-ios"
#endif
#elif defined(__ANDROID__)
#define SYSTEM "linux-android" ABI
#elif defined(__linux__) && defined(__UCLIBC__)
#define SYSTEM "unknown-linux-uclibc" ABI
#elif defined(__linux__) && defined(__GLIBC__)
#define SYSTEM "unknown-linux-gnu" ABI
#elif defined(__linux__) /* musl has no macro. */
#define SYSTEM "unknown-linux-musl" ABI
#elif defined(__FreeBSD__)
#define SYSTEM "unknown-freebsd"
#endif

extern const char snapwire_target[];
#if defined(CPU) && defined(SYSTEM)
const char snapwire_target[] = "RUST_TARGET<" CPU "-" SYSTEM ">";
#else
const char snapwire_target[] = "unknown";
#endif
