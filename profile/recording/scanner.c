#include "profile/recording/scanner.h"

typedef struct {
    const char *at;
    const char *end;
    const Definitions *definitions;
} Scanner;

static inline bool take(Scanner *scanner, const char *text)
{
    size_t length = strlen(text);
    if ((size_t)(scanner->end - scanner->at) < length || memcmp(scanner->at, text, length) != 0)
        return false;
    scanner->at += length;
    return true;
}

static bool take_number(Scanner *scanner, int64_t least, int64_t most, int64_t *number)
{
    const char *first = scanner->at;
    for (*number = 0; scanner->at < scanner->end && g_ascii_isdigit(*scanner->at); scanner->at++) {
        *number = *number * 10 + (*scanner->at - '0');
        if (*number > most)
            return false;
    }
    /* JSON allows no leading zero. */
    return scanner->at > first && (*first != '0' || scanner->at == first + 1) && *number >= least;
}

static bool take_count(Scanner *scanner, uint32_t *count)
{
    int64_t number;
    bool taken = take_number(scanner, 0, UINT32_MAX, &number);
    *count = (uint32_t)number;
    return taken;
}

static bool take_id(Scanner *scanner, CatalogTable table, bool required, uint32_t *id)
{
    const GArray *ids = scanner->definitions->ids[table];
    int64_t number;
    if (!take_number(scanner, required, ids->len - 1, &number))
        return false;
    *id = g_array_index(ids, uint32_t, number);
    return true;
}

static bool take_link(Scanner *scanner, Change *change)
{
    change->ran = take(scanner, "true,\"");
    if (!change->ran && !take(scanner, "false,\""))
        return false;
    while (change->link < LINK_COUNT && !take(scanner, link_names[change->link]))
        change->link++;
    if (change->link == LINK_COUNT || !take(scanner, "\",") ||
        !take_id(scanner, TABLE_THREADS, false, &change->holder))
        return false;
    change->is_near = take(scanner, ",true");
    int64_t flags = 0;
    if ((change->is_near || take(scanner, ",false")) && take(scanner, ",") &&
        !take_number(scanner, 0, UINT8_MAX, &flags))
        return false;
    change->flags = (uint8_t)flags;
    return true;
}

static bool take_changes(Scanner *scanner, GArray *changes)
{
    do {
        Change change = {.ran = true};
        if (!take(scanner, "[") || !take_id(scanner, TABLE_THREADS, true, &change.thread) ||
            !take(scanner, ",") || !take_id(scanner, TABLE_SAMPLES, false, &change.sample) ||
            (take(scanner, ",") && !take_link(scanner, &change)) || !take(scanner, "]"))
            return false;
        g_array_append_val(changes, change);
    } while (take(scanner, ","));
    return take(scanner, "]");
}

static bool take_stops(Scanner *scanner, GArray *stops)
{
    do {
        uint32_t stop_us;
        if (!take_count(scanner, &stop_us))
            return false;
        g_array_append_val(stops, stop_us);
    } while (take(scanner, ","));
    return take(scanner, "]");
}

bool recording_scan_pause(const char *text, size_t length, const Definitions *definitions,
                          Pause *pause, GArray *changes, GArray *stops)
{
    Scanner *scanner = &(Scanner){text, text + length, definitions};
    return take(scanner, PAUSE_LINE_START "\"time_ns\":") &&
           take_number(scanner, 0, RECORDING_MAX_NS, &pause->time_ns) &&
           take(scanner, ",\"weight_ns\":") &&
           take_number(scanner, 1, pause->time_ns, &pause->weight_ns) &&
           (!take(scanner, ",\"missed\":") || take_count(scanner, &pause->missed)) &&
           (!take(scanner, ",\"changes\":[") || take_changes(scanner, changes)) &&
           (!take(scanner, ",\"stops_us\":[") || take_stops(scanner, stops)) &&
           take(scanner, "}") && scanner->at == scanner->end;
}
