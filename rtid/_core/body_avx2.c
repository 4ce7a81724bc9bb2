/* The kernels for x86-64 with AVX2. Only they are compiled for it, so one wheel runs everywhere. */
#if defined(__x86_64__) || (defined(_M_X64) && !defined(_M_ARM64EC))

#include <immintrin.h>

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2"))), apply_to = function)
#elif defined(__GNUC__)
#pragma GCC push_options
#pragma GCC target("avx2")
#endif

#define RTID_AVX2
#define RTID_BODY_NAME "avx2"
#include "kernel_body.h"

#if defined(__clang__)
#pragma clang attribute pop
#elif defined(__GNUC__)
#pragma GCC pop_options
#endif

#if defined(_MSC_VER)
#include <intrin.h>

static int body_has_avx2(void) {
    const int avx_and_xsave = 3 << 27, wide_registers_saved = 6, avx2 = 1 << 5;
    int registers[4];
    __cpuid(registers, 0);
    if (registers[0] < 7) return 0;
    __cpuid(registers, 1);
    if ((registers[2] & avx_and_xsave) != avx_and_xsave) return 0;
    if ((_xgetbv(0) & wide_registers_saved) != wide_registers_saved) return 0;
    __cpuidex(registers, 7, 0);
    return registers[1] & avx2;
}
#else
static int body_has_avx2(void) { return __builtin_cpu_supports("avx2"); }
#endif

const rtid_kernels *rtid_avx2_kernels(void) { return body_has_avx2() ? &body_kernels : NULL; }

#else

#include "kernel_list.h"

const rtid_kernels *rtid_avx2_kernels(void) { return NULL; }

#endif
