/* What Python calls, in the C that cffi reads. The build parses it once, to spare every command
 * that. */
typedef int (*spb_kernel)(void *handle, const char *params);
int spbench_create_handle(void **handle);
int spbench_set_threads(void *handle, int threads);
const char *spbench_status_name(int status);
int spb_best_isa(void);
int spb_usable_cores(void);
void spb_pretend_cores(int cores);
void spb_set_up_for_python(void *handle, int isa);
bool spb_obeys(void *handle, int rule, int ptr_bytes, int index_bytes, const void *array,
               int64_t count, int64_t limit, int base, const void *major, int64_t rows);
bool spb_equal(void *handle, const void *one, const void *other, size_t bytes);
spb_kernel spb_prebuilt(uint64_t hash, int isa);
typedef spb_kernel (*spb_compile)(const char *name, int isa);
void spb_compile_with(spb_compile function);
int spb_call_2(spb_kernel kernel, void *handle, const char *packed, void *, void *);
int spb_call_4(spb_kernel kernel, void *handle, const char *packed, void *, void *, void *, void *);
int spb_call_8(spb_kernel kernel, void *handle, const char *packed, void *, void *, void *, void *,
               void *, void *, void *, void *);
uintptr_t spb_plain(const char *name);
void spb_uniform(void *handle, uint64_t key, uint64_t limit, int64_t count, void *out);
void spb_rmat(void *handle, uint64_t key, int scale, int64_t count, void *rows, void *cols);
void spb_map_each(uintptr_t map, const void *x, size_t x_bytes, const void *i, const void *j,
                  int64_t count, void *z, size_t z_bytes);
void spb_running_totals(uintptr_t op, const void *identity, const void *values, size_t bytes,
                        int64_t count, const void *starts, int64_t segments, void *totals);

typedef struct {
    int indices, index_bytes, numbers, number_bytes;
    char kind, separator;
    bool flowing;
    uint64_t base;
    bool digits_only;
    int isa;
    uint64_t sizes[2], most_negative, most_positive;
} spb_grammar;
typedef struct {
    void *indices[2], *values;
    uint32_t *skips;
    int64_t count, lines, skipped, fault, out_of_range;
    bool unusual;
} spb_records;
typedef struct {
    void *slots;
    int slot_bits;
    uint64_t seed;
    void *ids, *names;
    int64_t count, name_bytes, most_ids, most_name_bytes;
} spb_numbering;
void spb_number_ids(spb_numbering *numbering, const void *keys, int64_t count, void *numbers);
void spb_rehash_ids(spb_numbering *numbering, const void *old, int64_t count);
typedef struct {
    int cells, picks, picked[3];
    char separator;
    bool dictionary, hashtags, found_weight;
    int64_t fault;
    void *keys, *names;
    int64_t nodes;
    uint64_t seed;
} spb_table;
int64_t spb_pick_cells(spb_table *table, const char *text, int64_t length, char *out);
void spb_parse(const spb_grammar *grammar, const char *text, int64_t length, spb_records *out);
typedef struct {
    int64_t begin, end, count, lines;
    bool unusual, needs_look;
} spb_chunk;
typedef struct {
    const void *memory;
    int file;
    int64_t begin, stop, limit, chunk_bytes, longest_line;
    const spb_grammar *grammar;
    const spb_table *table;
    spb_numbering *numberings[2];
    void *indices[2], *values;
    int64_t count, capacity;
    const void *implied_value;
    int value_bytes;
    bool maps_ahead;
    void *scratch, *chunks;
    int64_t done, largest[2];
    bool tracks_largest, found_weight;
    int64_t needed_ids, needed_name_bytes;
    int error;
} spb_reading;
int64_t spb_scratch_bytes(const spb_reading *reading);
int spb_read_chunks(void *handle, spb_reading *reading);
void spb_format(void *handle, const spb_grammar *grammar, const spb_records *in, int64_t begin,
                int64_t end, int64_t piece_records, char *text, int64_t slot_bytes, void *lengths);
int64_t spb_count_items(const char *text, int64_t length, void *counts);
int64_t spb_format_adjacency(const void *row_ptr, int64_t rows, const void *cols, int index_bytes,
                             const void *weights, char *text);
void spb_count_sides(void *handle, void *rows, void *cols, int64_t count, int index_bytes,
                     int64_t *sides);
int64_t spb_mirror(void *handle, void *rows, void *cols, void *values, int64_t count,
                   int index_bytes, size_t value_bytes);
int spb_disorder(const void *rows, const void *cols, int64_t count, int index_bytes);
void spb_deal(void **in, void **out, int64_t count, int64_t low, int shift, void *ends,
              int64_t buckets, int index_bytes, size_t value_bytes);
int spb_gather(int file, const void *pieces, int64_t count, int item_bytes, bool is_float,
               void *out);
void spb_mark_row_ends(const void *rows, int64_t count, int index_bytes, int64_t before,
                       void *pointers);
void spb_count_blocks(const void *rows, const void *cols, int64_t count, void **last_rows,
                      int64_t *blocks);

/* In libraries that are compiled at run time. */
int spb_entry(void *handle, const char *params);
void spb_defined_op(void *z, const void *x, const void *y);
void spb_defined_map(void *z, const void *x, int64_t i, int64_t j);
void spb_defined_identity(void *z);
void spb_defined_terminal(void *z);
