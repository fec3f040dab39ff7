#include "sampler/resolve/merge.h"

static const WalkFrame *native_at(const GArray *walk, guint index)
{
    return &g_array_index(walk, WalkFrame, index);
}

static bool is_in(const Interpreter *interpreter, const WalkFrame *frame)
{
    return frame->facts && frame->facts->module == interpreter->module;
}

static bool is_plumbing(const Interpreter *interpreter, const WalkFrame *frame)
{
    if (!is_in(interpreter, frame))
        return interpreter->generates_code && !frame->facts;
    const char *name = frame->facts->name;
    for (const char *const *prefix = interpreter->prefixes; name && prefix && *prefix; prefix++) {
        if (g_str_has_prefix(name, *prefix))
            return true;
    }
    return !name || !interpreter->prefixes;
}

static uint64_t size_of(const GArray *walk, guint index)
{
    return index + 1 < walk->len ? native_at(walk, index + 1)->sp - native_at(walk, index)->sp : 0;
}

/* Gives a frame's size. In a stripped file the function's cold part has no name, but has that. */
static uint64_t list_evaluators(const Interpreter *interpreter, const GArray *walk, uint64_t size,
                                GArray *indexes)
{
    uint64_t named_size = 0;
    g_array_set_size(indexes, 0);
    for (guint i = 0; interpreter->evaluator && i < walk->len; i++) {
        if (!is_in(interpreter, native_at(walk, i)))
            continue;
        const char *name = native_at(walk, i)->facts->name;
        if (name ? g_str_has_prefix(name, interpreter->evaluator)
                 : size && size_of(walk, i) == size)
            g_array_append_val(indexes, i);
        else
            continue;
        named_size = size_of(walk, i) ?: named_size;
    }
    return named_size;
}

bool merge_has_evaluator(const GArray *walk, const Interpreter *interpreter)
{
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(guint));
    list_evaluators(interpreter, walk, 0, calls);
    return calls->len && g_array_index(calls, guint, calls->len - 1) > 0;
}

/* The innermost call may have no frame yet, so whole stacks are matched from the outside. */
static void place_by_count(const GArray *walk, const LanguageStack *language, bool is_whole,
                           guint *places)
{
    guint count = language->frames->len;
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(guint));
    uint64_t size = list_evaluators(&language->interpreter, walk, 0, calls);
    if (calls->len < count)
        list_evaluators(&language->interpreter, walk, size, calls);
    int surplus = (int)calls->len - (int)count;
    int shift = is_whole && calls->len && surplus <= 1 ? surplus : 0;
    for (int i = 0; i < (int)count; i++) {
        guint call = MAX(i + shift, 0);
        places[i] = call < calls->len ? g_array_index(calls, guint, call) : walk->len - 1;
    }
}

/* Past the end of a cut walk, the frames keep their order. */
static void place_by_anchor(const GArray *walk, const GArray *frames, guint *places)
{
    guint at = 0;
    for (guint i = 0; i < frames->len; i++) {
        uint64_t anchor = g_array_index(frames, LanguageFrame, i).anchor ?: UINT64_MAX;
        /* A signal handler may be on another stack, and so at any address. */
        while (at < walk->len && anchor - native_at(walk, at)->sp >= size_of(walk, at))
            at++;
        places[i] = at;
    }
}

static guint find_innermost_plumbing(const Interpreter *interpreter, const GArray *walk)
{
    guint at = 0;
    while (at < walk->len && !is_plumbing(interpreter, native_at(walk, at)))
        at++;
    return at;
}

/* For each of the language's frames, the index of the native one that runs it, or the walk's length
 * for one beyond that. */
static guint *place_frames(const GArray *walk, StackEnd end, const LanguageStack *language)
{
    const GArray *frames = language->frames;
    guint *places = g_new(guint, frames->len + 1);
    if (frames->len && g_array_index(frames, LanguageFrame, 0).anchor)
        place_by_anchor(walk, frames, places);
    else
        place_by_count(walk, language, !end && !language->end, places);
    /* Those that have no place in a whole walk stay with the last that has. */
    for (guint i = 0; i < frames->len && (!end || language->end); i++) {
        if (places[i] + 1 >= walk->len)
            places[i] = i ? places[i - 1] : find_innermost_plumbing(&language->interpreter, walk);
    }
    return places;
}

bool merge_confirms_guess(const GArray *walk, const LanguageStack *language)
{
    guint at = 0;
    while (at < walk->len && native_at(walk, at)->facts)
        at++;
    return !language->guessed_sp ||
           (at < walk->len && native_at(walk, at)->sp == language->guessed_sp);
}

NamedStack merge_stacks(Namer *namer, const GArray *walk, StackEnd end,
                        const LanguageStack *language, JitMap *jit, bool shows_all)
{
    const Interpreter *interpreter = &language->interpreter;
    g_autofree guint *places = place_frames(walk, end, language);
    NamedStack named = {.end = language->end ?: end};
    guint left = language->frames->len, outermost = walk->len;
    /* What lies beyond a cut in the language's frames would seem to have called them. */
    if (language->end)
        outermost = left ? places[left - 1] : find_innermost_plumbing(interpreter, walk);
    for (guint i = MIN(outermost, walk->len) + 1; i-- > 0;) {
        bool is_last_hope = !i && !named.stack && !left;
        const WalkFrame *frame = i < walk->len ? native_at(walk, i) : NULL;
        if (frame &&
            (is_last_hope || !is_plumbing(interpreter, frame) || (shows_all && frame->facts)))
            namer_push_native(namer, &named, walk, i, jit);
        else if (frame && frame->facts)
            namer_hide_native(namer, &named, walk, i);
        for (; left && places[left - 1] >= i; left--)
            namer_push_language(namer, &named, interpreter->language,
                                &g_array_index(language->frames, LanguageFrame, left - 1));
    }
    return named;
}
