/* Lines of numbers, to and from arrays. These functions take one chunk, and io/reading.h
 * gives each thread chunks of its own. csrc/runtime/bindings.h declares the same. */
#pragma once

#include "cpu/kernel.h"
#include "io/ids.h"

/* A record is `indices` indices and then `numbers` numbers, two of which make a complex value. */
typedef struct {
    int indices, index_bytes, numbers, number_bytes;
    char kind;      /* of the numbers: 'f'loat, 'i'nteger or 'u'nsigned */
    char separator; /* between items; blanks always separate them too */
    bool flowing;   /* records share lines */
    uint64_t base;
    /* Only for parsing. */
    bool digits_only; /* a whole number in another spelling, such as 3.0, is a fault */
    int isa;          /* the widest spb_isa that the parser may use */
    uint64_t sizes[2], most_negative, most_positive;
} spb_grammar;

/* The commonest grammars get a loop each, compiled with their shape as constants. */
SPB_INLINE spb_grammar shaped(spb_grammar g, int numbers, char kind) {
    g.indices = 2, g.index_bytes = 4, g.numbers = numbers, g.kind = kind;
    return g;
}

typedef struct {
    void *indices[2], *values;
    uint32_t *skips; /* for each line without a record, how many records came before it */
    int64_t count, lines, skipped;
    int64_t fault;        /* the offset of the record that could not be read, or -1 */
    int64_t out_of_range; /* likewise of the first whose float became infinite or zero */
    bool unusual;         /* some line was not in the form that all programs read alike */
} spb_records;

/* A line has `cells` cells, of which those numbered `picked`, from 0, make a record. */
typedef struct {
    int cells, picks, picked[3];
    char separator;    /* a blank stands for any run of blanks and tabs */
    bool dictionary;   /* a cell that begins with { is NetworkX's, and ends the line */
    bool hashtags;     /* a node's name may begin with # or %, if no blank follows that */
    bool found_weight; /* set once a third picked cell is anything but an empty dictionary */
    int64_t fault;     /* the offset of the line whose cells could not be picked, or -1 */
    /* If `keys` is not null, the first two picked cells are nodes of any spelling. They go here,
     * and the record is only the weight, or 1. Both arrays have room for `length` / 2 nodes. */
    uint64_t *keys;
    spb_name *names; /* set only where the key is that of a name */
    int64_t nodes;
    uint64_t seed; /* of the names' hashes */
} spb_table;

/* A parser may look this far past the end of its text, and a writer scribble this far. */
enum { SPB_TEXT_PADDING = 64 };

/* Parses text that ends with a line end, up to the first fault. The arrays must have room for
 * length / 2 records, and `skips` for `length` lines. */
SPBENCH_API void spb_parse(const spb_grammar *grammar, const char *text, int64_t length,
                           spb_records *out);

/* Copies each line's picked cells, with blanks between them, up to the first fault. Comments and
 * empty lines stay. The text ends with a line end. Returns the length, which is no greater. A table
 * with keys needs the parser's padding after the text. */
SPBENCH_API int64_t spb_pick_cells(spb_table *table, const char *text, int64_t length, char *out);

/* Counts the items on each line of a text that spb_parse has accepted, with -1 for a line that is
 * only a comment. Returns the number of lines. */
SPBENCH_API int64_t spb_count_items(const char *text, int64_t length, int32_t *counts);

/* Writes a line for each row: its columns from 1, each followed by its positive weight unless
 * `weights` is null. Returns the length. An item takes at most 25 bytes, and an empty row one. */
SPBENCH_API int64_t spb_format_adjacency(const int64_t *row_ptr, int64_t rows, const void *cols,
                                         int index_bytes, const int64_t *weights, char *text);

/* Writes records [begin, end) on the pool. Each piece of `piece_records` of them gets a slot of
 * `slot_bytes` in `text`, and its length in `lengths`. An item takes at most 25 bytes. */
SPBENCH_API void spb_format(const spb_handle *handle, const spb_grammar *grammar,
                            const spb_records *in, int64_t begin, int64_t end,
                            int64_t piece_records, char *text, int64_t slot_bytes,
                            int64_t *lengths);
