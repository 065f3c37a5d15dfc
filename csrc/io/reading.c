/* Each thread fetches a chunk and parses it into arrays of its own, which stay in its cache. It
 * then waits for its turn, only to learn where its records go, and copies them there. */
#define _GNU_SOURCE
#include "io/reading.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "io/files.h"

enum { TURNS = 64 };

typedef struct {
    spb_reading *reading;
    _Atomic int64_t turn; /* the chunk that may take its place, or INT64_MAX after a stop */
    spb_read_status status;
    pthread_mutex_t lock;
    pthread_cond_t turns[TURNS]; /* Chunk k waits on k % TURNS, so that a turn wakes one thread. */
} job;

/* One thread's arrays. */
typedef struct {
    char *text, *picked;
    spb_records records;
    spb_table table;
    int32_t *numbers[2];
} workspace;

static char *carve(char *scratch, int64_t *used, int64_t bytes) {
    char *start = scratch ? scratch + *used : NULL;
    *used += (bytes + SPB_TEXT_PADDING + SPB_LONGEST_LINE) & -SPB_LONGEST_LINE;
    return start;
}

/* An item takes at least a digit and a separator. A chunk's last line adds only one record, unless
 * records share lines. Returns the bytes that the arrays take. */
static int64_t lay_out(const spb_reading *r, char *scratch, workspace *own) {
    const spb_grammar *g = r->grammar;
    const int64_t text = SPB_MIN(r->chunk_bytes + r->longest_line, r->limit - r->begin) + 4;
    const int64_t starts = g->flowing ? text : SPB_MIN(r->chunk_bytes + 4, text);
    const int64_t records = starts / (2 * SPB_MAX(g->indices + g->numbers, 1)) + 2;
    int64_t used = 0;
    *own = (workspace){.text = carve(scratch, &used, text)};
    for (int axis = 0; axis < g->indices; axis++)
        own->records.indices[axis] = carve(scratch, &used, records * g->index_bytes);
    own->records.values = carve(scratch, &used, records * g->numbers * g->number_bytes);
    own->records.skips = (uint32_t *)carve(scratch, &used, starts * sizeof(uint32_t));
    if (r->table) {
        own->table = *r->table;
        own->picked = carve(scratch, &used, text);
    }
    if (r->numberings[0]) {
        const int64_t edges = starts / 4 + 2;
        own->table.keys = (uint64_t *)carve(scratch, &used, 2 * edges * sizeof(uint64_t));
        own->table.names = (spb_name *)carve(scratch, &used, 2 * edges * sizeof(spb_name));
        for (int side = 0; side < 2; side++)
            own->numbers[side] = (int32_t *)carve(scratch, &used, edges * sizeof(int32_t));
    }
    return used;
}

int64_t spb_scratch_bytes(const spb_reading *reading) {
    return lay_out(reading, NULL, &(workspace){0});
}

/* The part of the text from `origin` on that a thread has fetched. */
typedef struct {
    const spb_reading *reading;
    char *text;
    int64_t origin, end;
    int error;
} window;

static bool fetch_up_to(window *w, int64_t end) {
    const spb_reading *r = w->reading;
    const int64_t bytes = SPB_MIN(end, r->limit) - w->end;
    char *out = w->text + (w->end - w->origin);
    if (bytes <= 0)
        return true;
    if (r->memory)
        memcpy(out, r->memory + w->end, bytes);
    else if ((w->error = read_fully(r->file, out, bytes, w->end)))
        return false;
    w->end += bytes;
    return true;
}

/* Where the first line begins at or after `place`. Neighbouring chunks both ask for the place
 * between them. If records share lines, a line that is too long is cut at a blank. Returns -1 for
 * any other such line, and after an error. */
static int64_t boundary(window *w, int64_t place) {
    enum { STEP = 1024 };
    const spb_reading *r = w->reading;
    const int64_t last = SPB_MIN(place + r->longest_line, r->limit);
    if (place == r->begin || place >= r->limit)
        return SPB_MIN(place, r->limit);
    for (int64_t at = place - 1; at < last; at++) {
        if (at + 1 >= w->end && !fetch_up_to(w, SPB_MIN(at + STEP + 2 * (at - place), last + 1)))
            return -1;
        const char *p = w->text + (at - w->origin);
        if (*p == '\n' || *p == '\r')
            return at + 1 + (*p == '\r' && at + 1 < r->limit && p[1] == '\n');
    }
    if (last == r->limit)
        return last;
    for (int64_t at = place - 1; at < last && r->grammar->flowing; at++)
        if (w->text[at - w->origin] == ' ' || w->text[at - w->origin] == '\t')
            return at + 1;
    return -1;
}

static bool has_comment(const char *text, int64_t length) {
    return memchr(text, '%', length) || memchr(text, '#', length);
}

static spb_read_status parse(const spb_reading *r, workspace *own, const char *text, int64_t length,
                             spb_chunk *chunk) {
    spb_records *records = &own->records;
    if (r->table) {
        const int64_t picked = spb_pick_cells(&own->table, text, length, own->picked);
        if (own->table.fault >= 0)
            return SPB_READ_FAULT;
        memset(own->picked + picked, 0, SPB_TEXT_PADDING);
        text = own->picked, length = picked;
    }
    /* Edges without weights leave only a 1 and a line end each, which need no parsing. */
    if (r->numberings[0] && r->table->picks == 2 && length == own->table.nodes) {
        chunk->count = chunk->lines = length / 2;
        return SPB_READ_ALL;
    }
    spb_parse(r->grammar, text, length, records);
    chunk->count = records->count, chunk->lines = records->lines, chunk->unusual = records->unusual;
    chunk->needs_look = records->skipped || records->out_of_range >= 0 ||
                        (records->unusual && has_comment(text, length));
    return records->fault >= 0 ? SPB_READ_FAULT : SPB_READ_ALL;
}

/* Sets `text` to that of the chunk. */
static spb_read_status fetch_and_parse(const spb_reading *r, int64_t number, workspace *own,
                                       spb_chunk *chunk, char **text, int *error) {
    const int64_t place = r->begin + number * r->chunk_bytes, origin = place - (number > 0);
    const int64_t next = SPB_MIN(place + r->chunk_bytes, r->stop);
    window w = {r, own->text, origin, origin, 0};
    *chunk = (spb_chunk){.begin = -1, .end = -1};
    if (fetch_up_to(&w, next + SPB_MIN(256, r->longest_line)) &&
        (chunk->begin = boundary(&w, place)) >= 0)
        chunk->end = boundary(&w, next);
    if (chunk->end < 0)
        return (*error = w.error) ? SPB_READ_FAILED : SPB_READ_LONG_LINE;

    char *first = *text = own->text + (chunk->begin - origin);
    const int64_t length = chunk->end - chunk->begin;
    const char last = length ? first[length - 1] : '\n';
    const bool is_cut = last != '\n' && last != '\r';
    memset(first + length, 0, 1 + SPB_TEXT_PADDING);
    first[length] = is_cut ? '\n' : 0;
    const spb_read_status status = parse(r, own, first, length + is_cut, chunk);
    chunk->lines -= is_cut;
    chunk->unusual |= is_cut && (last < '0' || last > '9');
    return status;
}

/* Returns false if an earlier chunk has stopped the reading. */
static bool await_turn(job *work, int64_t number) {
    enum { SPINS = 2000 };
    for (int spins = 0; spins < SPINS && work->turn < number; spins++)
        spb_pause();
    if (work->turn < number) {
        pthread_mutex_lock(&work->lock);
        while (work->turn < number)
            pthread_cond_wait(&work->turns[number % TURNS], &work->lock);
        pthread_mutex_unlock(&work->lock);
    }
    return work->turn == number;
}

static void pass_turn(job *work, int64_t next) {
    pthread_mutex_lock(&work->lock);
    work->turn = next;
    pthread_mutex_unlock(&work->lock);
    for (int k = 0; k < (next == INT64_MAX ? TURNS : 1); k++)
        pthread_cond_broadcast(&work->turns[(next % TURNS + k) % TURNS]);
}

/* Threads that first touch one huge page together each clear a page, and all but one in vain. So
 * each chunk maps the pages that begin a fixed distance after it. An old kernel just refuses. */
static void map_ahead(char *array, int64_t begin, int64_t end, int64_t size) {
#ifdef __linux__
    enum { HUGE_PAGE = 1 << 21, LEAD = 4 * HUGE_PAGE, POPULATE_WRITE = 23 };
    const uintptr_t start = (uintptr_t)array;
    const int64_t last = SPB_MIN(end + LEAD, size - HUGE_PAGE);
    for (int64_t at = begin + LEAD + (-(start + begin) % HUGE_PAGE); at < last; at += HUGE_PAGE)
        madvise(array + at, HUGE_PAGE, POPULATE_WRITE);
#else
    (void)array, (void)begin, (void)end, (void)size;
#endif
}

/* With a null `items`, each gets the implied value. */
static void store(const spb_reading *r, char *array, const void *items, int64_t bytes,
                  int64_t first, int64_t count) {
    char *out = array + first * bytes;
    if (items) {
        memcpy(out, items, count * bytes);
    } else {
        memcpy(out, r->implied_value, bytes);
        for (int64_t filled = 1; filled < count; filled *= 2)
            memcpy(out + filled * bytes, out, SPB_MIN(filled, count - filled) * bytes);
    }
    if (r->maps_ahead)
        map_ahead(array, first * bytes, (first + count) * bytes, r->capacity * bytes);
}

static int64_t largest_of(const void *indices, int bytes, int64_t count) {
    int32_t narrow = -1;
    int64_t wide = -1;
    for (int64_t k = 0; bytes == 4 && k < count; k++)
        narrow = SPB_MAX(narrow, ((const int32_t *)indices)[k]);
    for (int64_t k = 0; bytes == 8 && k < count; k++)
        wide = SPB_MAX(wide, ((const int64_t *)indices)[k]);
    return SPB_MAX(wide, narrow);
}

/* What must happen in the order of the chunks. */
static spb_read_status take_place(spb_reading *r, workspace *own, const spb_chunk *chunk,
                                  const spb_nodes *nodes, int64_t unknown) {
    if (r->count + chunk->count > r->capacity)
        return SPB_READ_NO_ROOM;
    if (unknown) {
        r->needed_ids = unknown, r->needed_name_bytes = chunk->end - chunk->begin + 1;
        for (int side = 0; side < 2; side++)
            if (!spb_has_room(r->numberings[side], unknown, r->needed_name_bytes))
                return SPB_READ_NO_ROOM_FOR_IDS;
        spb_number_nodes(r->numberings, nodes);
    }
    r->count += chunk->count;
    r->found_weight |= own->table.found_weight;
    return SPB_READ_ALL;
}

static void read_chunk(void *context, int64_t number, int worker) {
    job *work = context;
    spb_reading *r = work->reading;
    const spb_grammar *g = r->grammar;
    if (work->turn == INT64_MAX)
        return;
    workspace own;
    lay_out(r, r->scratch + worker * spb_scratch_bytes(r), &own);
    spb_chunk chunk;
    char *text = NULL;
    int error = 0;
    spb_read_status status = fetch_and_parse(r, number, &own, &chunk, &text, &error);

    const spb_nodes nodes = {
        own.table.keys, own.table.names, text, chunk.count, {own.numbers[0], own.numbers[1]}};
    const int64_t unknown = !status && r->numberings[0] ? spb_find_nodes(r->numberings, &nodes) : 0;
    int64_t largest[2] = {-1, -1};
    for (int axis = 0; !status && r->tracks_largest && axis < g->indices; axis++)
        largest[axis] = largest_of(own.records.indices[axis], g->index_bytes, chunk.count);

    if (!await_turn(work, number))
        return;
    const int64_t first = r->count;
    r->chunks[number] = chunk, r->error = error;
    if ((work->status = status ? status : take_place(r, &own, &chunk, &nodes, unknown)))
        return pass_turn(work, INT64_MAX);
    for (int axis = 0; axis < 2; axis++)
        r->largest[axis] = SPB_MAX(r->largest[axis], largest[axis]);
    r->done++;
    pass_turn(work, number + 1);

    for (int axis = 0; chunk.count && axis < 2 && r->indices[axis]; axis++) {
        if (r->numberings[0])
            store(r, r->indices[axis], own.numbers[axis], sizeof(int32_t), first, chunk.count);
        else
            store(r, r->indices[axis], own.records.indices[axis], g->index_bytes, first,
                  chunk.count);
    }
    if (chunk.count && r->values)
        store(r, r->values, r->implied_value ? NULL : own.records.values, r->value_bytes, first,
              chunk.count);
}

spb_read_status spb_read_chunks(const spb_handle *handle, spb_reading *reading) {
    job work = {.reading = reading, .lock = PTHREAD_MUTEX_INITIALIZER};
    for (int k = 0; k < TURNS; k++)
        work.turns[k] = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    const int64_t bytes = reading->stop - reading->begin;
    reading->done = 0;
    handle->run_in_order(handle->threads, (bytes + reading->chunk_bytes - 1) / reading->chunk_bytes,
                         read_chunk, &work);
    return work.status;
}
