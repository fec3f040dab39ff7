#include "sampler/runtimes/python/lines.h"

typedef struct {
    uint32_t end;
    uint32_t line;
} Span;

static void add_span(GArray *lines, uint64_t end, int64_t line)
{
    Span span = {MIN(end, UINT32_MAX), CLAMP(line, 0, INT32_MAX)};
    if (lines->len && g_array_index(lines, Span, lines->len - 1).line == span.line)
        g_array_index(lines, Span, lines->len - 1) = span;
    else
        g_array_append_val(lines, span);
}

/* Pairs of steps: in bytes to where a line starts, and in lines. */
static void decode_3_9(GArray *lines, Cursor table, int64_t line)
{
    for (uint64_t end = 0; table.left >= 2; line += (int8_t)cursor_read(&table, 1))
        add_span(lines, end += cursor_read(&table, 1), line);
    add_span(lines, UINT32_MAX, line);
}

/* Pairs of a span's size and its step in lines. */
static void decode_3_10(GArray *lines, Cursor table, int64_t line)
{
    for (uint64_t end = 0; table.left >= 2;) {
        end += cursor_read(&table, 1);
        int8_t step = (int8_t)cursor_read(&table, 1);
        add_span(lines, end, step == INT8_MIN ? 0 : (line += step));
    }
}

/* Six bits to a byte, the lowest first. The lowest of all is the sign. */
static int64_t read_step(Cursor *table)
{
    uint64_t bits = 0, byte = 0x40;
    for (unsigned shift = 0; byte & 0x40 && shift < 36; shift += 6)
        bits |= ((byte = cursor_read(table, 1)) & 0x3f) << shift;
    return bits & 1 ? -(int64_t)(bits >> 1) : (int64_t)(bits >> 1);
}

/* Only an entry's first byte has the top bit. It gives the form, and the number of instructions. */
static void decode_3_11(GArray *lines, Cursor table, int64_t line)
{
    enum {
        SAME_LINE = 10, /* the next two forms go on by one line and by two */
        NO_COLUMNS = 13,
        LONG = 14,
        NO_LINE = 15
    };
    for (uint64_t end = 0; table.left;) {
        unsigned byte = cursor_read(&table, 1), form = byte >> 3 & 0xf;
        if (!(byte & 0x80))
            continue;
        if (form == NO_COLUMNS || form == LONG)
            line += read_step(&table);
        else if (form > SAME_LINE && form < NO_COLUMNS)
            line += form - SAME_LINE;
        add_span(lines, end += ((byte & 7) + 1) * sizeof(uint16_t), form == NO_LINE ? 0 : line);
    }
}

GArray *lines_decode(unsigned minor, Cursor table, int first_line)
{
    GArray *lines = g_array_new(false, false, sizeof(Span));
    (minor == 9 ? decode_3_9 : minor == 10 ? decode_3_10 : decode_3_11)(lines, table, first_line);
    /* Some tools strip the table. */
    if (!lines->len)
        add_span(lines, UINT32_MAX, 0);
    return lines;
}

bool lines_find(const GArray *lines, uint64_t offset, uint32_t *line)
{
    guint low = 0, high = lines->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(lines, Span, middle).end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    *line = low < lines->len ? g_array_index(lines, Span, low).line : 0;
    return low < lines->len;
}
