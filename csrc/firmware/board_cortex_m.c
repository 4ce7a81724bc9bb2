/* Start-up and time for any Cortex-M. */
#include "board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define SYSTICK_CONTROL REGISTER(0xE000E010u)
#define SYSTICK_RELOAD REGISTER(0xE000E014u)
#define SYSTICK_VALUE REGISTER(0xE000E018u)
#define COPROCESSOR_ACCESS REGISTER(0xE000ED88u)

extern uint32_t board_stack_top[];
static volatile uint32_t wraps;

void board_reset(void);
void board_reset(void) {
#ifdef __ARM_FP
    COPROCESSOR_ACCESS |= 0xFu << 20;
    __asm__ volatile("dsb\n isb");
#endif
    SYSTICK_RELOAD = 0xFFFFFFu;
    SYSTICK_VALUE = 0;
    SYSTICK_CONTROL = 7; /* on, with its interrupt, at the processor's clock */
    board_start();
}

static void count_wrap(void) { wraps++; }

static const struct {
    uint32_t *stack;
    void (*handlers[15])(void);
} vectors __attribute__((section(".start"), used)) = {
    board_stack_top, {board_reset, board_fault, board_fault, [14] = count_wrap}};

uint64_t board_ticks(void) {
    uint32_t before, left;
    do before = wraps, left = SYSTICK_VALUE;
    while (before != wraps || !left); /* at zero, the wrap may or may not have been counted */
    return ((uint64_t)before << 24) + (0xFFFFFFu - left);
}

void board_calibrate(void) {
    uint32_t turns = 100000 - 2;
    __asm__ volatile(".syntax unified\n1: subs %0, #1\n bne 1b" : "+l"(turns) : : "cc");
}

uintptr_t board_semihost(uintptr_t operation, const void *argument) {
    register uintptr_t r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

uint32_t *board_stack_pointer(void) {
    uint32_t *pointer;
    __asm__ volatile("mov %0, sp" : "=r"(pointer));
    return pointer;
}
