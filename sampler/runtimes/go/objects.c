#include "sampler/runtimes/go/objects.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_CHANNELS = 8,
    MAX_WRAPPERS = 4,
    /* In poll.FD, with which a connection's netFD begins. */
    FD_NUMBER = 2 * WORD,
    FD_FIRST_POLLER = 3 * WORD,
    FD_LAST_POLLER = 4 * WORD
};

/* A word of the frame at which, `offset` further on, one of `values` lies; or 0. */
static uint64_t find_pointer(const GoSearch *search, uint64_t offset, const uint64_t *values,
                             size_t count)
{
    const Range *stack = &search->record->stack;
    for (size_t tried = 0; tried < search->count; tried++) {
        guint index = (*search->likely + tried) % search->count;
        uint64_t word = search->words[index];
        if (word % WORD || word <= UINT32_MAX || (word >= stack->start && word < stack->end))
            continue;
        uint64_t found = excerpt_word(search->memory, word + offset);
        for (size_t i = 0; found && i < count; i++) {
            if (found == values[i]) {
                *search->likely = index;
                return word;
            }
        }
    }
    return 0;
}

uint64_t go_find_semaphore(const GoSearch *search)
{
    const GoFields *at = &search->layout->at;
    uint64_t waiter = find_pointer(search, at->waiter_g, &search->record->address, 1);
    return waiter ? excerpt_word(search->memory, waiter + at->waiter_word) : 0;
}

int go_find_polled(const GoSearch *search, bool *is_writing)
{
    const GoFields *at = &search->layout->at;
    uint64_t poller = find_pointer(search, at->poll_reader, &search->record->address, 1);
    *is_writing = !poller;
    poller = poller ?: find_pointer(search, at->poll_writer, &search->record->address, 1);
    return poller ? excerpt_int(search->memory, poller + at->poll_fd) : -1;
}

/* A connection begins with its netFD; a wrapper, such as TLS's, with the interface of another. */
static int read_descriptor(const GoSearch *search, uint64_t interface)
{
    Excerpt *memory = search->memory;
    for (int depth = 0; depth < MAX_WRAPPERS; depth++) {
        interface = excerpt_word(memory, interface + WORD);
        uint64_t file = excerpt_word(memory, interface);
        uint64_t fd = excerpt_word(memory, file + FD_NUMBER);
        for (uint64_t at = FD_FIRST_POLLER; fd && fd <= INT32_MAX && at <= FD_LAST_POLLER;
             at += WORD) {
            if (excerpt_word(memory,
                             excerpt_word(memory, file + at) + search->layout->at.poll_fd) == fd)
                return (int)fd;
        }
    }
    return -1;
}

int go_find_requested(const GoSearch *search)
{
    const GoFields *at = &search->layout->at;
    uint64_t channels[MAX_CHANNELS];
    size_t count = 0;
    for (uint64_t waiter = search->record->waiting; waiter && count < MAX_CHANNELS;
         waiter = excerpt_word(search->memory, waiter + at->waiter_next))
        channels[count++] = excerpt_word(search->memory, waiter + at->waiter_channel);
    uint64_t connection = count ? find_pointer(search, at->http_closed, channels, count) : 0;
    return connection ? read_descriptor(search, connection + at->http_connection) : -1;
}
