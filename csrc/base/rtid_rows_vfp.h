/* The loops over rows of rtid_vector.h, for a Cortex-M with an FPU. Compilers load one float at a time
 * there, and these load four or eight. VMLA rounds the product and then the sum, so the bits are the same. */
#ifndef RTID_ROWS_VFP_H
#define RTID_ROWS_VFP_H

#include "rtid_base.h"

#define VFP_S1_TO_S14 "s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "s12", "s13", "s14"

/* clang-format off */
RTID_PRIVATE RTID_APART float rtid_dot(const float *a, const float *b, int padded) {
    register float sum __asm__("s0");
    __asm__("vldmia %[a]!, {s0-s7}\n  vldmia %[b]!, {s8-s15}\n"
            "vmul.f32 s0, s0, s8\n    vmul.f32 s1, s1, s9\n   vmul.f32 s2, s2, s10\n  vmul.f32 s3, s3, s11\n"
            "vmul.f32 s4, s4, s12\n   vmul.f32 s5, s5, s13\n  vmul.f32 s6, s6, s14\n  vmul.f32 s7, s7, s15\n"
            "subs %[n], #8\n          ble 2f\n"
            "1: vldmia %[a]!, {s8-s11}\n vldmia %[b]!, {s12-s15}\n"
            "vmla.f32 s0, s8, s12\n   vmla.f32 s1, s9, s13\n  vmla.f32 s2, s10, s14\n vmla.f32 s3, s11, s15\n"
            "vldmia %[a]!, {s8-s11}\n vldmia %[b]!, {s12-s15}\n"
            "vmla.f32 s4, s8, s12\n   vmla.f32 s5, s9, s13\n  vmla.f32 s6, s10, s14\n vmla.f32 s7, s11, s15\n"
            "subs %[n], #8\n          bgt 1b\n"
            "2: vadd.f32 s0, s0, s4\n vadd.f32 s2, s2, s6\n   vadd.f32 s1, s1, s5\n   vadd.f32 s3, s3, s7\n"
            "vadd.f32 s0, s0, s2\n    vadd.f32 s1, s1, s3\n   vadd.f32 s0, s0, s1"
            : "=t"(sum), [a] "+r"(a), [b] "+r"(b), [n] "+r"(padded) : : VFP_S1_TO_S14, "s15", "cc", "memory");
    return sum;
}

RTID_PRIVATE RTID_APART void rtid_add_scaled(float *to, float scale, const float *from, int padded) {
    register float factor __asm__("s0") = scale;
    if (padded <= 0) return;
    __asm__ volatile("1: vldmia %[to], {s4-s11}\n vldmia %[from]!, {s12-s15}\n"
            "vmla.f32 s4, s0, s12\n   vmla.f32 s5, s0, s13\n  vmla.f32 s6, s0, s14\n  vmla.f32 s7, s0, s15\n"
            "vldmia %[from]!, {s12-s15}\n"
            "vmla.f32 s8, s0, s12\n   vmla.f32 s9, s0, s13\n  vmla.f32 s10, s0, s14\n vmla.f32 s11, s0, s15\n"
            "vstmia %[to]!, {s4-s11}\n subs %[n], #8\n        bgt 1b"
            : [to] "+r"(to), [from] "+r"(from), [n] "+r"(padded) : "t"(factor)
            : VFP_S1_TO_S14, "s15", "cc", "memory");
}

RTID_INLINE void rtid_move_eight(float *to, const float *from) {
    __asm__ volatile("vldmia %1, {s8-s15}\n vstmia %0, {s8-s15}" : : "r"(to), "r"(from)
                     : "s8", "s9", "s10", "s11", "s12", "s13", "s14", "s15", "memory");
}
/* clang-format on */

#endif
