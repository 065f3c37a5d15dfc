/* Picks an edge's cells out of a table's lines, so that the parser sees only those. Like the
 * parser, it does not say what is wrong with a line: spbench/files/formats/text/numbers.py does. */
#include "io/digits.h"
#include "io/text.h"

typedef struct {
    const char *begin, *end;
} span;

SPB_INLINE bool is_line_end(char c) {
    return c == '\n' || c == '\r';
}

SPB_INLINE bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

SPB_INLINE bool starts_comment(char c) {
    return c == '%' || c == '#';
}

/* A tab that separates cells is no padding, since it may close an empty one. */
SPB_INLINE const char *skip_padding(const char *p, char separator) {
    while (*p == ' ' || (*p == '\t' && separator != '\t'))
        p++;
    return p;
}

SPB_INLINE bool starts_name(const spb_table *table, const char *p) {
    return table->hashtags && skip_padding(p + 1, table->separator) == p + 1 && !is_line_end(p[1]);
}

static const char *line_end(const char *p) {
    while (!is_line_end(*p))
        p++;
    return p;
}

/* Returns the end of the cell that begins at `p`, or null if its quote is not closed. */
SPB_INLINE const char *cell_end(const spb_table *table, const char *p) {
    const char separator = table->separator;
    if (*p == '{' && table->dictionary)
        return line_end(p);
    while (*p == '"') { /* a doubled quote opens the cell again */
        for (p++; *p != '"'; p++)
            if (is_line_end(*p))
                return NULL;
        p++;
    }
    while (*p != separator && !is_line_end(*p) && !(separator == ' ' && *p == '\t'))
        p++;
    return p;
}

/* Finds the picked cells of a line. Returns the line's end, or null if it has too many cells or
 * too few. Empty cells at the end are not too many. */
SPB_INLINE const char *find_cells(const spb_table *table, const char *p, span *picked) {
    const bool by_blanks = table->separator == ' ';
    for (int cell = 0;; cell++) {
        const char *begin = skip_padding(p, table->separator);
        const bool is_comment =
            starts_comment(*begin) && (cell >= table->cells || !starts_name(table, begin));
        if (by_blanks && (is_line_end(*begin) || is_comment))
            return cell == table->cells ? line_end(begin) : NULL;
        if (!(p = cell_end(table, begin)) || (cell >= table->cells && p > begin))
            return NULL;
        for (int k = 0; k < table->picks; k++)
            if (table->picked[k] == cell)
                picked[k] = (span){begin, p};
        if (is_line_end(*p))
            return cell + 1 >= table->cells ? p : NULL;
        p++;
    }
}

SPB_INLINE span trimmed(span s) {
    while (s.begin < s.end && (is_blank(*s.begin) || *s.begin == '"'))
        s.begin++;
    while (s.begin < s.end && (is_blank(s.end[-1]) || s.end[-1] == '"'))
        s.end--;
    return s;
}

/* The weight in one of NetworkX's dictionaries, which may be written as np.float64(2.5). It is 1
 * in an empty dictionary, and an empty span in any other that has none. */
static span weight_in(span dictionary, spb_table *table) {
    static const char key[] = "'weight': ", one[] = "1";
    const int64_t key_length = sizeof key - 1, length = dictionary.end - dictionary.begin;
    const span none = {dictionary.end, dictionary.end};
    if (dictionary.end[-1] != '}' || memchr(dictionary.begin + 1, '{', length - 1))
        return none;
    if (length == 2)
        return (span){one, one + 1};
    const char *p = dictionary.begin;
    for (; dictionary.end - p > key_length; p++)
        if (*p == '\'' && !memcmp(p, key, key_length))
            break;
    if (dictionary.end - p <= key_length)
        return none;
    span weight = {p + key_length, p + key_length};
    const bool from_numpy = dictionary.end - weight.begin > 3 && !memcmp(weight.begin, "np.", 3);
    for (; *weight.end != ',' && *weight.end != '}'; weight.end++)
        if (from_numpy && *weight.end == '(')
            weight.begin = weight.end + 1;
    weight.end -= from_numpy && weight.end[-1] == ')';
    table->found_weight = true;
    return weight;
}

/* Returns the end of what it wrote, or null if the parser would not see the cell as one item. */
SPB_INLINE char *copy_item(span cell, char *out) {
    for (const char *p = cell.begin; p < cell.end; p++) {
        if (is_blank(*p) || *p == '"' || starts_comment(*p))
            return NULL;
        *out++ = *p;
    }
    return cell.begin < cell.end ? out : NULL;
}

/* Reads `count` digits, if they spell a number below 2^63 with no leading zero, so that its text
 * can be restored. */
SPB_INLINE bool plain_number(const char *p, size_t count, uint64_t *number) {
    if (count - 1 >= 19 || (*p == '0' && count > 1))
        return false;
    if (count > 8 && count <= 16)
        *number = read_short(p, count - 8) * TENS[8] + read_short(p + count - 8, 8);
    else
        *number = append_digits(0, p, count);
    return !(*number & SPB_NAME_BIT);
}

SPB_INLINE uint64_t key_of_name(span name, uint64_t seed) {
    uint64_t hash = seed, word;
    for (const char *p = name.begin; p < name.end; p += 8) {
        memcpy(&word, p, 8);
        if (name.end - p < 8)
            word &= (1ull << 8 * (name.end - p)) - 1;
        hash = spb_mixed(hash ^ word);
    }
    return hash | SPB_NAME_BIT;
}

/* Returns false for an empty cell, or for binary data. */
SPB_INLINE bool add_node(spb_table *table, span cell, const char *text) {
    while (cell.begin < cell.end && is_blank(cell.end[-1]))
        cell.end--;
    if (cell.end - cell.begin >= 2 && *cell.begin == '"' && cell.end[-1] == '"')
        cell.begin++, cell.end--;
    const int64_t length = cell.end - cell.begin;
    uint64_t *key = &table->keys[table->nodes];
    if (__builtin_ctzll(non_digits(cell.begin)) != length ||
        !plain_number(cell.begin, length, key)) {
        if (!length || memchr(cell.begin, 0, length))
            return false;
        *key = key_of_name(cell, table->seed);
        table->names[table->nodes] = (spb_name){cell.begin - text, length};
    }
    table->nodes++;
    return true;
}

/* Takes the lines that are just two plain numbers, and returns the start of the first other one. */
static const char *plain_pairs(spb_table *table, const char *p, const char *end, char **written) {
    const char separator = table->separator, other = separator == ' ' ? '\t' : separator;
    uint64_t *keys = table->keys + table->nodes;
    char *out = *written;
    for (const char *q; p < end; p = q + 1, keys += 2) {
        const uint64_t mask = non_digits(p);
        const size_t first = __builtin_ctzll(mask);
        if (!plain_number(p, first, &keys[0]) || (p[first] != separator && p[first] != other))
            break;
        q = p + first + 1;
        /* One mask serves both numbers of a short line, so that the next line can begin sooner. */
        size_t second = __builtin_ctzll(mask >> (first + 1));
        if (!LIKELY(first + 1 + second < 32))
            second = __builtin_ctzll(non_digits(q));
        if (!plain_number(q, second, &keys[1]))
            break;
        q += second;
        if (!LIKELY(*q == '\n') && (*q++ != '\r' || *q != '\n'))
            break;
        *out++ = '1', *out++ = '\n';
    }
    table->nodes = keys - table->keys, *written = out;
    return p;
}

SPB_INLINE char *copy_record(spb_table *table, const span *picked, const char *text, char *out) {
    const int first = table->keys ? 2 : 0;
    for (int k = 0; k < first; k++)
        if (!add_node(table, picked[k], text))
            return NULL;
    if (first == table->picks)
        *out++ = '1';
    for (int k = first; k < table->picks; k++) {
        span cell = trimmed(picked[k]);
        if (k == 2 && table->dictionary && cell.begin < cell.end && *cell.begin == '{')
            cell = weight_in(cell, table);
        else if (k == 2)
            table->found_weight = true;
        if (k > first)
            *out++ = ' ';
        if (!(out = copy_item(cell, out)))
            return NULL;
    }
    return out;
}

/* Whether a line that begins like a comment has all the cells of an edge. */
static bool is_edge(const spb_table *table, const char *line) {
    span picked[3] = {0};
    if (!find_cells(table, line, picked))
        return false;
    const span weight = trimmed(picked[2]);
    return table->picks < 3 ||
           (weight.begin < weight.end && strchr("0123456789+-.{", *weight.begin));
}

int64_t spb_pick_cells(spb_table *table, const char *text, int64_t length, char *out) {
    char *written = out;
    table->fault = -1, table->nodes = 0;
    const bool has_only_nodes = table->keys && table->cells == 2 && table->picked[0] == 0;
    for (const char *p = text, *end; p < text + length; p = end + 1) {
        if (has_only_nodes && (p = plain_pairs(table, p, text + length, &written)) == text + length)
            break;
        const char *first = p;
        while (is_blank(*first) || *first == '"' || *first == table->separator)
            first++;
        /* A # after an empty cell is a cell's text. */
        const bool is_comment =
            starts_comment(*first) &&
            (table->separator == ' ' || !memchr(p, table->separator, first - p)) &&
            !(starts_name(table, first) && is_edge(table, p));
        if (is_comment || is_line_end(*first)) {
            end = line_end(first);
            memcpy(written, first, end - first);
            written += end - first;
        } else {
            span picked[3] = {0};
            char *record_end = NULL;
            if ((end = find_cells(table, p, picked)))
                record_end = copy_record(table, picked, text, written);
            if (!record_end) {
                table->fault = p - text;
                break;
            }
            written = record_end;
        }
        end += end[0] == '\r' && end[1] == '\n';
        *written++ = '\n';
    }
    return written - out;
}
