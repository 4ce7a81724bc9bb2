/* What a program needs from an emulated board. Files and the console are the emulator's host's. */
#ifndef BOARD_H
#define BOARD_H

#include <stddef.h>
#include <stdint.h>

/* The next bytes of input.bin. Returns 0 at its end. */
int board_read(void *to, size_t bytes);

/* Prints a line: the name, then the value as 16 hex digits. */
void board_report(const char *name, uint64_t value);

/* In step with the instructions run, when QEMU has -icount. */
uint64_t board_ticks(void);

/* Runs 200,000 instructions. */
void board_calibrate(void);

/* How far the stack has grown below the caller of board_mark_stack since that call, in bytes. */
void board_mark_stack(void);
size_t board_stack_used(void);

/* Between board.c and a processor's own file. */
void board_start(void);
void board_fault(void);
uintptr_t board_semihost(uintptr_t operation, const void *argument);
uint32_t *board_stack_pointer(void);

#endif
