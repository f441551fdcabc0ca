/* This header is for C and C++. See docs/virtual-machines.md. */
#ifndef HOTFORGE_LOOP_H
#define HOTFORGE_LOOP_H

/* It includes nothing of the C library, so it may come before a macro such as _GNU_SOURCE. */
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming): these are names for C. */

#ifdef HOTFORGE_DRIVER
/** \cond */
void hotforge_loop_marker(const volatile void* pc); /* The drivers remove each call. */
/** \endcond */
#define HOTFORGE_LOOP(pc) hotforge_loop_marker(pc)
#else
/** Stands where an interpreter is about to fetch the instruction that `pc` points to. Guest code that runs for long is
    then compiled. Nothing is promised, so it changes no result. Under any compiler but the drivers it does nothing, so
    `pc` must have no side effects. */
#define HOTFORGE_LOOP(pc) ((void)sizeof(pc))
#endif

/** Keeps compiled code in a directory, for later runs. Null means the default one. It returns 0, or -1 if it is too
    late, since code is being compiled already, or if Hotforge was built without stores. It is thread-safe. */
int hotforge_set_store(const char* directory);

/** Limits the memory for compiled code. It returns 0, or -1 if it is too late. It is thread-safe. */
int hotforge_set_max_bytes(size_t bytes);

/** With 0, marked loops neither compile nor enter compiled code from now on, until it is called with 1. It is
    thread-safe. */
void hotforge_enable_loops(int enabled);

/** Prints to a file descriptor what has been compiled and run so far, for people to read. It is thread-safe. */
void hotforge_print_report(int descriptor);

/* NOLINTEND(readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif
