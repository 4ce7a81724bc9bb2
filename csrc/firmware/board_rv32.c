/* Start-up and time for a 32-bit RISC-V in machine mode. */
#include "board.h"

__asm__(".pushsection .start, \"ax\"\n"
        ".global board_reset\n"
        "board_reset: la sp, board_stack_top\n"
        "    la t0, 1f\n"
        "    csrw mtvec, t0\n"
        "    li t0, 1 << 13\n" /* turns the FPU on */
        "    csrs mstatus, t0\n"
        "    j board_start\n"
        ".balign 4\n"
        "1:  j board_fault\n"
        ".popsection");

uint64_t board_ticks(void) {
    uint32_t high, low, again;
    do
        __asm__ volatile("csrr %0, minstreth\n csrr %1, minstret\n csrr %2, minstreth"
                         : "=r"(high), "=r"(low), "=r"(again));
    while (high != again);
    return (uint64_t)high << 32 | low;
}

void board_calibrate(void) {
    uint32_t turns = 100000 - 2;
    __asm__ volatile("1: addi %0, %0, -1\n bnez %0, 1b" : "+r"(turns));
}

uintptr_t board_semihost(uintptr_t operation, const void *argument) {
    register uintptr_t a0 __asm__("a0") = operation;
    register const void *a1 __asm__("a1") = argument;
    /* The three instructions must be uncompressed, and within one page. */
    __asm__ volatile(".balign 16\n.option push\n.option norvc\n"
                     "slli zero, zero, 31\n ebreak\n srai zero, zero, 7\n.option pop"
                     : "+r"(a0)
                     : "r"(a1)
                     : "memory");
    return a0;
}

uint32_t *board_stack_pointer(void) {
    uint32_t *pointer;
    __asm__ volatile("mv %0, sp" : "=r"(pointer));
    return pointer;
}
