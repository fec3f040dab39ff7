#include "sampler/resolve/namer.h"

#include "profile/key.h"
#include "symbolize/jit_name.h"

#include <inttypes.h>

/* An address's frames on top of one stack give another. */
typedef struct {
    const GArray *frames;
    uint32_t parent;
    uint32_t stack;
} Level;

/* Interned names, so that a frame is found again without reading them. */
typedef struct {
    const char *function;
    const char *file;
    uint32_t flags;
    uint32_t line;

    uint32_t id;
} KnownFrame;

DEFINE_KEY(known, KnownFrame, line)
DEFINE_KEY(hidden, HiddenFrame, callers)

struct Namer {
    Catalog *catalog;
    Symbolizer *symbolizer;
    const Rules *rules;
    NoticeFunc on_notice;
    GArray *frame_rules;  /* of FrameRules, by frame id */
    GHashTable *modules;  /* Module -> id */
    GHashTable *unplaced; /* a frame outside any module, as text -> id */
    GHashTable *known;    /* of KnownFrame */
    GHashTable *hidden;   /* of HiddenFrame */
    GArray *locations;
    Level *latest; /* by depth: the next stack is likely to begin as the last one did */
};

static void frame_rules_clear(void *rules)
{
    g_clear_pointer(&((FrameRules *)rules)->matches, g_ptr_array_unref);
}

Namer *namer_new(Catalog *catalog, Symbolizer *symbolizer, const Rules *rules, NoticeFunc on_notice)
{
    Namer *namer = g_new0(Namer, 1);
    *namer = (Namer){
        .catalog = catalog, .symbolizer = symbolizer, .rules = rules, .on_notice = on_notice};
    namer->frame_rules = g_array_set_size(g_array_new(false, true, sizeof(FrameRules)), 1);
    g_array_set_clear_func(namer->frame_rules, frame_rules_clear);
    namer->modules = g_hash_table_new(NULL, NULL);
    namer->unplaced = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    namer->known = g_hash_table_new_full(known_hash, known_equal, g_free, NULL);
    namer->hidden = g_hash_table_new_full(hidden_hash, hidden_equal, g_free, NULL);
    namer->locations = g_array_new(false, false, sizeof(SourceLocation));
    namer->latest = g_new0(Level, MAX_FRAMES);
    return namer;
}

void namer_free(Namer *namer)
{
    g_array_unref(namer->frame_rules);
    g_hash_table_unref(namer->modules);
    g_hash_table_unref(namer->unplaced);
    g_hash_table_unref(namer->known);
    g_hash_table_unref(namer->hidden);
    g_array_unref(namer->locations);
    g_free(namer->latest);
    g_free(namer);
}

const FrameRules *namer_frame_rules(const Namer *namer, uint32_t frame)
{
    return &g_array_index(namer->frame_rules, FrameRules, frame);
}

static uint32_t add_module(Namer *namer, const Module *module)
{
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(namer->modules, module));
    if (id)
        return id;
    ModuleNaming naming = symbolizer_describe(namer->symbolizer, module);
    ModuleInfo info = {module_name(module), module_path(module), module_build_id(module),
                       naming.wanted_debug_file};
    if (naming.rejected_debug_file && !naming.has_lines)
        namer->on_notice(namer->catalog, &(Notice){NOTICE_OTHER_BUILD, .name = info.name,
                                                   .path = naming.rejected_debug_file});
    id = catalog_add_module(namer->catalog, &info);
    g_hash_table_insert(namer->modules, (void *)module, GUINT_TO_POINTER(id));
    return id;
}

uint32_t namer_add_frame(Namer *namer, Frame *frame, bool is_signal_return)
{
    FrameRules rules = {.matches = g_ptr_array_new(), .is_signal_return = is_signal_return};
    const ModuleInfo *module = catalog_module(namer->catalog, frame->module);
    rules_match(namer->rules, frame, module->path ?: module->name,
                catalog_running_name(namer->catalog, module->name), rules.matches);
    bool is_own = false;
    for (guint i = rules.matches->len; i-- > 0;) {
        const Rule *rule = rules.matches->pdata[i];
        rules.skipped |= rule->action == RULE_SKIP;
        rules.runtime |= rule->action == RULE_RUNTIME;
        is_own |= rule->action == RULE_OWN;
        if (rule->action == RULE_NOTE)
            catalog_add_note(namer->catalog, rule->kind ? kind_name(rule->kind) : "rule",
                             rule->text);
        if (!rule_judges_waits(rule))
            g_ptr_array_remove_index(rules.matches, i);
    }
    if (is_own)
        rules.skipped = rules.runtime = false;
    if (rules.skipped || rules.runtime)
        frame->flags |= FRAME_RUNTIME;
    uint32_t id = catalog_add_frame(namer->catalog, frame);
    if (id < namer->frame_rules->len)
        frame_rules_clear(&rules);
    else
        g_array_append_val(namer->frame_rules, rules);
    return id;
}

/* Leaves of the locations only the functions, and their lines, that the twin has too. */
static void keep_common(Namer *namer, const AddressFacts *twin)
{
    g_autoptr(GArray) others = g_array_new(false, false, sizeof(SourceLocation));
    symbolizer_locate(namer->symbolizer, twin->module, twin->address, others);
    guint own = namer->locations->len, other = others->len;
    for (; own && other; own--, other--) {
        SourceLocation *location = &g_array_index(namer->locations, SourceLocation, own - 1);
        const SourceLocation *theirs = &g_array_index(others, SourceLocation, other - 1);
        if (own < namer->locations->len && g_strcmp0(location->function, theirs->function) != 0)
            break;
        if (location->line != theirs->line)
            location->line = 0;
    }
    g_array_remove_range(namer->locations, 0, own);
}

static GArray *name_frames(Namer *namer, const WalkFrame *walked)
{
    const AddressFacts *facts = walked->facts;
    GArray *ids = g_array_new(false, false, sizeof(uint32_t));
    g_array_set_size(namer->locations, 0);
    symbolizer_locate(namer->symbolizer, facts->module, facts->address, namer->locations);
    for (guint i = 0; walked->is_vague && i < facts->twins->len; i++)
        keep_common(namer, facts->twins->pdata[i]);
    for (guint i = namer->locations->len; i-- > 0;) {
        const SourceLocation *location = &g_array_index(namer->locations, SourceLocation, i);
        Frame frame = {
            .function = location->function,
            .file = location->file,
            .language = location->language,
            .line = location->line,
            .module = add_module(namer, facts->module),
            .flags = (ids->len ? FRAME_INLINED : 0) | (walked->inferred ? FRAME_INFERRED : 0) |
                     (location->is_glue ? FRAME_RUNTIME : 0),
        };
        if (facts->role == ROLE_SIGNAL_RETURN) {
            frame.function = SIGNAL_FRAME;
        } else if (!frame.function) {
            frame.offset = facts->address;
            frame.entry = facts->extent.end ? facts->extent.start : facts->address;
        }
        frame.offset = walked->is_vague ? frame.entry : frame.offset;
        uint32_t id = namer_add_frame(namer, &frame, facts->role == ROLE_SIGNAL_RETURN);
        g_array_append_val(ids, id);
    }
    return ids;
}

/* Generated code with no name is one frame: its addresses mean nothing to anybody. */
static uint32_t name_unplaced(Namer *namer, const WalkFrame *walked, bool is_innermost, JitMap *jit)
{
    const CodeRegion *region = walked->region;
    const char *path = !region ? "[unknown]" : region->path ? region->path : "[jit]";
    const char *function =
        region && region->path ? NULL : jit_map_find(jit, walked->pc - !is_innermost);
    g_autofree char *key = g_strconcat(walked->inferred ? "~" : "=", path, "\n", function, NULL);
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(namer->unplaced, key));
    if (id)
        return id;
    g_autofree char *name = g_path_get_basename(function ? "[jit]" : path);
    g_autofree char *anonymous =
        region && region->path ? g_strdup_printf("[%s]", name) : g_strdup(name);
    g_autofree char *file = NULL;
    g_autofree char *readable = function ? jit_name_parse(function, &file) : NULL;
    Frame frame = {
        .function = readable ? readable : anonymous,
        .file = file,
        .module = catalog_add_module(namer->catalog, &(ModuleInfo){.name = name, .path = path}),
        .flags = walked->inferred ? FRAME_INFERRED : 0,
    };
    id = namer_add_frame(namer, &frame, false);
    g_hash_table_insert(namer->unplaced, g_steal_pointer(&key), GUINT_TO_POINTER(id));
    return id;
}

static const GArray *frames_of(Namer *namer, const WalkFrame *walked)
{
    GArray **ids = walked->is_vague   ? &walked->facts->vague_frames
                   : walked->inferred ? &walked->facts->inferred_frames
                                      : &walked->facts->frames;
    if (!*ids)
        *ids = name_frames(namer, walked);
    return *ids;
}

bool namer_lacks_own_line(Namer *namer, const WalkFrame *walked)
{
    if (!walked->is_vague)
        return false;
    const FrameRules *rules =
        namer_frame_rules(namer, g_array_index(frames_of(namer, walked), uint32_t, 0));
    return !rules->skipped && !rules->runtime;
}

static uint32_t add_level(Namer *namer, Level *level, uint32_t parent, const GArray *frames)
{
    if (level->frames != frames || level->parent != parent) {
        *level = (Level){frames, parent, parent};
        for (guint i = 0; i < frames->len; i++)
            level->stack =
                catalog_add_stack(namer->catalog, level->stack, g_array_index(frames, uint32_t, i));
    }
    return level->stack;
}

void namer_push_native(Namer *namer, NamedStack *named, const GArray *walk, guint index,
                       JitMap *jit)
{
    const WalkFrame *walked = &g_array_index(walk, WalkFrame, index);
    if (walked->facts) {
        named->stack = add_level(namer, &namer->latest[walk->len - 1 - index], named->stack,
                                 frames_of(namer, walked));
        return;
    }
    if (!named->has_generated_code)
        jit_map_refresh(jit);
    named->has_generated_code = true;
    named->stack =
        catalog_add_stack(namer->catalog, named->stack, name_unplaced(namer, walked, !index, jit));
}

void namer_hide_native(Namer *namer, NamedStack *named, const GArray *walk, guint index)
{
    FOR_EACH_VALUE (const uint32_t, frame,
                    frames_of(namer, &g_array_index(walk, WalkFrame, index))) {
        HiddenFrame wanted = {named->hidden, *frame, named->stack};
        if (namer_frame_rules(namer, *frame)->matches->len)
            named->hidden = key_intern(namer->hidden, &wanted, sizeof wanted);
    }
}

void namer_push_language(Namer *namer, NamedStack *named, const char *language,
                         const LanguageFrame *frame)
{
    KnownFrame wanted = {frame->function, frame->file, frame->is_inlined ? FRAME_INLINED : 0,
                         .line = frame->line};
    KnownFrame *known = key_intern(namer->known, &wanted, sizeof wanted);
    if (!known->id) {
        g_autofree char *name = g_strdup_printf("[%s]", language);
        ModuleInfo module = {.name = name, .path = name};
        Frame added = {frame->function,
                       frame->file && *frame->file ? frame->file : NULL,
                       language,
                       .line = frame->line,
                       .flags = wanted.flags,
                       .module = catalog_add_module(namer->catalog, &module)};
        known->id = namer_add_frame(namer, &added, false);
    }
    named->stack = catalog_add_stack(namer->catalog, named->stack, known->id);
}

uint32_t namer_add_stack(Namer *namer, const GArray *walk, JitMap *jit)
{
    NamedStack named = {0};
    for (guint i = walk->len; i-- > 0;)
        namer_push_native(namer, &named, walk, i, jit);
    return named.stack;
}

uint32_t namer_add_kernel_stack(Namer *namer, const char *role)
{
    ModuleInfo kernel = {.name = "[kernel]", .path = "[kernel]"};
    Frame frame = {.function = role, .module = catalog_add_module(namer->catalog, &kernel)};
    void *id = g_hash_table_lookup(namer->unplaced, role);
    if (!id) {
        id = GUINT_TO_POINTER(namer_add_frame(namer, &frame, false));
        g_hash_table_insert(namer->unplaced, g_strdup(role), id);
    }
    return catalog_add_stack(namer->catalog, 0, GPOINTER_TO_UINT(id));
}

char *namer_name_address(Namer *namer, const Mappings *mappings, uint64_t address, bool start_only)
{
    Symbol variable;
    const CodeRegion *region = mappings ? mappings_find_owner(mappings, address) : NULL;
    if (!region)
        return g_strdup_printf("0x%" PRIx64, address);
    uint64_t own = address - region->bias;
    if (!symbolizer_find_variable(namer->symbolizer, region->module, own, &variable))
        return g_strdup_printf("%s+0x%" PRIx64, module_name(region->module), own);
    /* The futex word is somewhere inside a condition variable or a rwlock. */
    enum {
        LARGEST_PRIMITIVE = 64
    };
    if (own == variable.start || (!start_only && variable.size <= LARGEST_PRIMITIVE))
        return g_strdup(variable.name);
    return g_strdup_printf("%s+0x%" PRIx64, variable.name, own - variable.start);
}
