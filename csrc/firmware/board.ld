/* For any of the boards. Give the four symbols with --defsym, before this script. */
MEMORY {
    FLASH (rx) : ORIGIN = FLASH_START, LENGTH = FLASH_BYTES
    RAM (rw) : ORIGIN = RAM_START, LENGTH = RAM_BYTES
}

ENTRY(board_reset)

SECTIONS {
    .text : { KEEP(*(.start)) *(.text*) *(.rodata* .srodata*) . = ALIGN(8); } > FLASH
    .data : { board_data = .; *(.data* .sdata*) . = ALIGN(8); } > RAM AT > FLASH
    .bss (NOLOAD) : { board_zeroed = .; *(SORT_BY_ALIGNMENT(.bss*) .sbss* COMMON) . = ALIGN(4); board_free = .; } > RAM
    /DISCARD/ : { *(.ARM.exidx* .eh_frame) }
    board_data_image = LOADADDR(.data);
    board_stack_top = ORIGIN(RAM) + LENGTH(RAM);
}
