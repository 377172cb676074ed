/* Regions and test assertions for programs that mpilens records. C99 and C++.
 *
 * The functions look for libmpilens.so at run time, so a program needs no mpilens library to link
 * or to run. Before glibc 2.34 it needs -ldl.
 */
#ifndef MPILENS_H
#define MPILENS_H

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MPILENS_MAX_RANK 15

/* What all threads of this process did since the last reset. */
typedef struct {
    uint64_t calls;
    uint64_t messages_sent;
    uint64_t messages_received;
    uint64_t bytes_sent;
    uint64_t bytes_received;
    uint64_t strided_buffers; /* Seen only where Fortran passes descriptors. */
} mpilens_counts;

/* The shape of a Fortran array. Each list has `rank` entries; an unknown extent is -1. */
typedef struct {
    int64_t element_bytes;
    int64_t rank;
    int64_t contiguous;
    int64_t lower_bounds[MPILENS_MAX_RANK];
    int64_t extents[MPILENS_MAX_RANK];
    int64_t byte_strides[MPILENS_MAX_RANK];
} mpilens_buffer;

typedef enum { MPILENS_SENT = 0, MPILENS_RECEIVED = 1 } mpilens_direction;

/* Names that end in an underscore are private. */

typedef void (*mpilens_entry_)(void);

static inline mpilens_entry_ mpilens_find_(const char *symbol) {
    /* The null handle is RTLD_DEFAULT, a name that would need _GNU_SOURCE. */
    void *address = dlsym(NULL, symbol);
    mpilens_entry_ entry;
    if (!address) {
        dlerror(); /* The program must not take our error for one of its own. */
    }
    memcpy(&entry, &address, sizeof entry);
    return entry;
}

/* Zeroes in place of real counts would let a test pass that should fail. */
static inline mpilens_entry_ mpilens_require_(const char *symbol) {
    mpilens_entry_ entry = mpilens_find_(symbol);
    if (!entry) {
        fputs("mpilens: this test needs libmpilens.so; link it with `mpilens config --libs`, "
              "or start it with `mpilens run`\n", stderr);
        exit(2);
    }
    return entry;
}

typedef void (*mpilens_marker_)(const char *name, size_t length);

static inline void mpilens_ignore_(const char *name, size_t length) {
    (void)name;
    (void)length;
}

static inline void mpilens_mark_(mpilens_marker_ *cache, const char *symbol, const char *name) {
    mpilens_marker_ marker = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (!marker) {
        mpilens_entry_ entry = mpilens_find_(symbol);
        marker = entry ? (mpilens_marker_)entry : mpilens_ignore_;
        __atomic_store_n(cache, marker, __ATOMIC_RELAXED);
    }
    marker(name ? name : "", name ? strlen(name) : 0);
}

/* Regions. Without the library they do nothing. */

/* Opens a region on this thread, inside those that are open. */
static inline void mpilens_region_begin(const char *name) {
    static mpilens_marker_ cache;
    mpilens_mark_(&cache, "mpilens_region_begin_v1", name);
}

/* Closes the region of that name. */
static inline void mpilens_region_end(const char *name) {
    static mpilens_marker_ cache;
    mpilens_mark_(&cache, "mpilens_region_end_v1", name);
}

/* Tests. Without the library, all but mpilens_is_loaded end the program with status 2. */

static inline int mpilens_is_loaded(void) {
    return mpilens_find_("mpilens_reset_v1") != NULL;
}

/* Starts the counts again from zero. The recorded run keeps everything. */
static inline void mpilens_reset(void) {
    mpilens_require_("mpilens_reset_v1")();
}

/* The counts of one routine by its C name, such as "MPI_Isend", or of all for NULL. */
static inline mpilens_counts mpilens_get_counts(const char *routine) {
    typedef void (*reader)(const char *, size_t, mpilens_counts *);
    mpilens_counts counts = {0, 0, 0, 0, 0, 0};
    const char *name = routine ? routine : "";
    ((reader)mpilens_require_("mpilens_counts_v1"))(name, strlen(name), &counts);
    return counts;
}

/* Describes this thread's latest send or receive buffer. Returns 0 if it had no descriptor. */
static inline int mpilens_last_buffer(mpilens_direction direction, mpilens_buffer *buffer) {
    typedef int (*reader)(int, mpilens_buffer *);
    return ((reader)mpilens_require_("mpilens_last_buffer_v1"))((int)direction, buffer);
}

#endif
