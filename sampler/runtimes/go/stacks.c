#include "sampler/runtimes/go/stacks.h"

#include "sampler/runtimes/go/objects.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_COPY = 256 << 10,
    MAX_PLACES = 1 << 16,
    SPILLED_ARGUMENTS = 4 * WORD, /* a function keeps them just beyond its return address */
    MOST_ABOVE_OUTERMOST = 8 * WORD,
    MUTEX_TO_SEMAPHORE = 4
};

typedef enum {
    ROLE_PLAIN,
    ROLE_MARKER,   /* it only stands for a call on the thread's own stack */
    ROLE_INJECTED, /* entered as if called, from any instruction */
    ROLE_SEMAPHORE,
    ROLE_MUTEX,
    ROLE_RECEIVE,
    ROLE_POLL,
    ROLE_REQUEST,
    ROLE_HANDLER,
} Role;

typedef struct {
    GoFrame frame; /* without a function if there is none */
    Role role;
    guint likely_word; /* of the frame, that last led to what it waits on */
} Place;

GoPlaces *go_places_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static Role find_role(const char *function)
{
    static const struct {
        const char *name;
        Role role;
    } roles[] = {{"runtime.systemstack_switch", ROLE_MARKER},
                 {"runtime.asyncPreempt", ROLE_INJECTED},
                 {"runtime.sigpanic", ROLE_INJECTED},
                 {"runtime.semacquire1", ROLE_SEMAPHORE},
                 {"sync.(*Mutex).lockSlow", ROLE_MUTEX},
                 {"internal/sync.(*Mutex).lockSlow", ROLE_MUTEX},
                 {"runtime.chanrecv", ROLE_RECEIVE},
                 {"runtime.selectgo", ROLE_RECEIVE},
                 {"internal/poll.runtime_pollWait", ROLE_POLL},
                 {"net/http.(*persistConn).roundTrip", ROLE_REQUEST},
                 {"net/http.serverHandler.ServeHTTP", ROLE_HANDLER},
                 {"google.golang.org/grpc.(*Server).handleStream", ROLE_HANDLER}};
    for (size_t i = 0; i < G_N_ELEMENTS(roles); i++) {
        if (g_str_equal(function, roles[i].name))
            return roles[i].role;
    }
    return ROLE_PLAIN;
}

static Place *find_place(GoPlaces *places, const GoLayout *layout, uint64_t pc)
{
    Place *place = g_hash_table_lookup(places, GSIZE_TO_POINTER(pc));
    if (place)
        return place;
    place = g_new0(Place, 1);
    if (go_table_find_frame(layout->table, pc - layout->bias, &place->frame))
        place->role = find_role(place->frame.function.name);
    else
        place->frame = (GoFrame){0};
    if (g_hash_table_size(places) >= MAX_PLACES)
        g_hash_table_remove_all(places);
    g_hash_table_insert(places, GSIZE_TO_POINTER(pc), place);
    return place;
}

static void find_object(Place *place, const GoSearch *search, LanguageTask *task)
{
    task->is_serving |= place->role == ROLE_HANDLER;
    task->may_tick |= place->role == ROLE_RECEIVE;
    if (search->record->state != GO_PARKED)
        return;
    if (place->role == ROLE_SEMAPHORE)
        task->object = go_find_semaphore(search);
    else if (place->role == ROLE_MUTEX && task->object)
        task->object -= MUTEX_TO_SEMAPHORE;
    else if (place->role == ROLE_POLL)
        task->fd = go_find_polled(search, &task->is_writing);
    else if (place->role == ROLE_REQUEST && task->fd < 0)
        task->fd = go_find_requested(search);
}

/* `search` has the whole copy. */
static StackEnd walk(GoPlaces *places, GoSearch search, GArray *callers, LanguageTask *task)
{
    const GoRecord *record = search.record;
    uint64_t pc = record->pc, link = record->link, left = record->stack.end - record->sp;
    for (bool is_interrupted = false, is_first = true;; is_first = false) {
        Place *place = find_place(places, search.layout, pc);
        const GoFrame *frame = &place->frame;
        if (!frame->function.name)
            return STACK_BAD_FRAME;
        /* One that has yet to start is at its function's first instruction. */
        uint64_t after = pc + (is_interrupted || pc - search.layout->bias == frame->function.start);
        g_array_append_vals(callers, &after, place->role != ROLE_MARKER);
        if (frame->is_outermost)
            return left <= MOST_ABOVE_OUTERMOST ? STACK_COMPLETE : STACK_BAD_FRAME;
        if (frame->changes_stack && !is_first)
            return STACK_SWITCHED;
        is_interrupted = place->role == ROLE_INJECTED;
        size_t own_words = frame->size / WORD + CALL_PUSHED_WORDS;
        size_t words = own_words + (is_interrupted ? GO_INJECTED_BYTES / WORD : 0);
        if (words > search.count)
            return words * WORD > left ? STACK_BAD_FRAME : STACK_TOO_DEEP;
        GoSearch own = search;
        own.count = MIN(search.count, frame->size / WORD + 1 + SPILLED_ARGUMENTS / WORD);
        own.likely = &place->likely_word;
        find_object(place, &own, task);
        /* A link register is saved at the bottom of a frame, if there is one. */
        pc = own_words ? search.words[CALL_PUSHED_WORDS ? own_words - 1 : 0] : link;
        link = words > own_words ? search.words[own_words] : 0;
        search.words += words;
        search.count -= words;
        left -= words * WORD;
    }
}

GoRecord go_stack_read(GoPlaces *places, const GoLayout *layout, Excerpt *memory,
                       const GoRecord *record, LanguageTask *task)
{
    bool is_sound = record->sp >= record->stack.start && record->sp < record->stack.end;
    size_t size = is_sound ? MIN(record->stack.end - record->sp, MAX_COPY) / WORD * WORD : 0;
    MemoryRange ranges[] = {{record->sp, size}, {record->address, layout->g_size}};
    g_autofree uint64_t *copy = g_malloc(size + layout->g_size);
    if (!size || excerpt_read_past(memory, ranges, 2, copy) != size + layout->g_size)
        return *record;
    GoRecord after = go_record_decode(layout, record->address, (uint8_t *)copy + size);
    if (!go_record_is_unchanged(record, &after) || after.sp != record->sp ||
        after.state == GO_MOVING)
        return after;
    LanguageTask found = {.fd = -1};
    g_autoptr(GArray) callers = g_array_new(false, false, sizeof(uint64_t));
    StackEnd end = walk(places, (GoSearch){layout, memory, record, copy, .count = size / WORD},
                        callers, &found);
    /* Only a walk that ends well shows that the copy held together. */
    if (end != STACK_BAD_FRAME) {
        task->callers = g_bytes_new(callers->data, callers->len * sizeof(uint64_t));
        task->end = end;
        task->object = found.object;
        task->fd = found.fd;
        task->is_writing = found.is_writing;
        task->may_tick = found.may_tick;
        task->is_serving = found.is_serving;
    }
    return after;
}
