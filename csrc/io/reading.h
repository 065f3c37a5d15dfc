/* Reads a stretch of text in chunks, on the pool. csrc/runtime/bindings.h declares the same. */
#pragma once

#include "io/text.h"

/* What a chunk held. Its text is from `begin` to `end`. */
typedef struct {
    int64_t begin, end, count, lines;
    bool unusual;    /* as in spb_records */
    bool needs_look; /* it has a line without a record, a comment, or a number out of range */
} spb_chunk;

/* Why reading stopped, at the chunk after those that are done. */
typedef enum {
    SPB_READ_ALL,
    SPB_READ_FAULT,
    SPB_READ_LONG_LINE,
    SPB_READ_NO_ROOM,
    SPB_READ_NO_ROOM_FOR_IDS,
    SPB_READ_FAILED, /* `error` is an errno, or -1 if the file has become shorter */
} spb_read_status;

typedef struct {
    /* The text is in memory, or if that is null in the file. It ends at `limit`, perhaps within a
     * line. The lines that begin from `begin` on, and before `stop`, are read. */
    const char *memory;
    int file;
    int64_t begin, stop, limit, chunk_bytes, longest_line;

    const spb_grammar *grammar;
    const spb_table *table; /* or null. It picks the cells that the grammar sees. */
    /* For the rows and the columns, if the table's nodes may be anything. They may be the same.
     * The numbers go to `indices` as int32. */
    spb_numbering *numberings[2];

    /* Records are appended to the `count` that these hold. With null arrays they are only counted.
     */
    void *indices[2], *values;
    int64_t count, capacity;
    const void *implied_value; /* or null. It is stored for records that have no number. */
    int value_bytes;
    bool maps_ahead; /* whether the arrays' pages are fresh, and all of them will be filled */

    char *scratch;     /* spb_scratch_bytes for each thread of the handle */
    spb_chunk *chunks; /* room for each, and for one more */
    int64_t done;
    int64_t largest[2]; /* index so far, if `tracks_largest` */
    bool tracks_largest, found_weight;
    int64_t needed_ids, needed_name_bytes; /* for SPB_READ_NO_ROOM_FOR_IDS */
    int error;
} spb_reading;

SPBENCH_API int64_t spb_scratch_bytes(const spb_reading *reading);
SPBENCH_API spb_read_status spb_read_chunks(const spb_handle *handle, spb_reading *reading);
