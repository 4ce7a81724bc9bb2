/* The two functions that a compiler may call by itself, for programs without a C library. */
#include <stddef.h>

/* Volatile, or the compiler would turn each loop into a call of the very function. */
void *memcpy(void *to, const void *from, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) ((volatile char *)to)[i] = ((const char *)from)[i];
    return to;
}

void *memset(void *to, int value, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) ((volatile char *)to)[i] = (char)value;
    return to;
}
