/* HotSpot as a runtime. A thread is held only while its state is read: the copy has its frames. */
#include "sampler/runtimes/java/frames.h"
#include "sampler/runtimes/java/threads.h"
#include "sampler/runtimes/java/waits.h"
#include "sampler/runtimes/runtime.h"
#include "sampler/snapshot/futex_layout.h"

#define VM_THREAD "VM Thread"

enum {
    STATE_IN_JAVA = 8,
    STATE_LEAVING_JAVA
};

/* In LanguageStack.held. */
enum {
    HELD_THREAD,
    HELD_SP,
    HELD_FP,
    HELD_PC,
    HELD_STATE
};

typedef struct {
    JavaLayout layout;
    Interpreter interpreter;
    JavaThreads *threads;
    Methods *methods;
    Blobs *blobs;
    Objects *objects;
    JavaWaits *waits;
} Java;

static Jvm jvm_of(const Java *java, Excerpt *memory, uint64_t pause)
{
    return (Jvm){&java->layout, &java->layout.fields, memory, pause};
}

static void *open_java(const Mappings *mappings, const CodeRegion *region, Excerpt *memory,
                       char **unknown)
{
    Java java = {.interpreter = {"java", region->module, .generates_code = true}};
    if (!java_layout_read(mappings, memory, &java.layout, unknown))
        return NULL;
    Jvm jvm = jvm_of(&java, memory, 0);
    java.objects = objects_new(&jvm);
    java.threads = g_hash_table_new(NULL, NULL);
    java.methods = methods_new();
    java.blobs = blobs_new();
    java.waits = java_waits_new(java.objects);
    return g_memdup2(&java, sizeof java);
}

static void close_java(void *instance)
{
    Java *java = instance;
    java_waits_free(java->waits);
    objects_free(java->objects);
    blobs_free(java->blobs);
    g_hash_table_unref(java->methods);
    g_hash_table_unref(java->threads);
    g_free(java);
}

static void prepare(void *instance, const Visit *visit)
{
    Java *java = instance;
    Jvm jvm = jvm_of(java, visit->memory, visit->pause);
    if (g_str_equal(visit->name, VM_THREAD))
        java_waits_note_vm_thread(java->waits, visit->tid);
    else
        java_threads_learn(java->threads, &jvm, visit->tid);
}

static bool may_run(void *instance, const Snapshot *snapshot, int tid)
{
    (void)snapshot;
    return g_hash_table_contains(((const Java *)instance)->threads, GINT_TO_POINTER(tid));
}

static LanguageStack read_stack(void *instance, const Visit *visit)
{
    Java *java = instance;
    Jvm jvm = jvm_of(java, visit->memory, visit->pause);
    uint64_t thread = java_threads_find(java->threads, &jvm, visit->tid);
    uint64_t anchor = thread + jvm.at->thread_anchor.at;
    if (!thread)
        return (LanguageStack){0};
    java_waits_forget(java->waits, thread);
    return (LanguageStack){java->interpreter, .is_unfinished = true,
                           .held = {[HELD_THREAD] = thread,
                                    [HELD_SP] = jvm_get(&jvm, anchor, jvm.at->anchor_sp),
                                    [HELD_FP] = jvm_get(&jvm, anchor, jvm.at->anchor_fp),
                                    [HELD_PC] = jvm_get(&jvm, anchor, jvm.at->anchor_pc),
                                    [HELD_STATE] = jvm_get(&jvm, thread, jvm.at->thread_state)}};
}

static void finish_stack(void *instance, const Visit *visit)
{
    const Java *java = instance;
    Jvm jvm = jvm_of(java, visit->memory, visit->pause);
    LanguageStack *stack = &visit->snapshot->language;
    const uint64_t *held = stack->held;
    uint64_t state = held[HELD_STATE];
    if (held[HELD_SP] || state == STATE_IN_JAVA || state == STATE_LEAVING_JAVA)
        java_frames_walk(&jvm, java->blobs, java->methods, visit->snapshot,
                         (JavaPlace){held[HELD_SP], held[HELD_FP], held[HELD_PC]}, stack);
}

static char *read_name(void *instance, const Visit *visit)
{
    const Java *java = instance;
    Jvm jvm = jvm_of(java, visit->memory, visit->pause);
    uint64_t thread = visit->snapshot->language.held[HELD_THREAD];
    uint64_t epoch = thread ? objects_read_epoch(&jvm) : 0;
    if (!epoch)
        return NULL;
    Field field = jvm.at->thread_object;
    uint64_t object = objects_read_root(java->objects, &jvm, thread + field.at, field.is_handle);
    uint64_t name = objects_find_field(java->objects, &jvm, object, "java.lang.Thread", "name");
    GString *text = g_string_new(NULL);
    jvm_read_class_name(&jvm, objects_read_class(java->objects, &jvm, object), text);
    visit->snapshot->language.carries_tasks =
        g_str_equal(text->str, "jdk.internal.misc.CarrierThread");
    g_string_truncate(text, 0);
    bool is_read =
        objects_read_string(java->objects, &jvm, objects_follow(java->objects, &jvm, name), text);
    return g_string_free(text, !is_read || objects_read_epoch(&jvm) != epoch);
}

/* By their names, since the JVM may have no symbols. */
static bool is_service(const char *thread)
{
    static const char *const prefixes[] = {
        "VM ",        "GC Thread",      "G1 ",          "C1 Compiler",     "C2 Compiler",
        "Sweeper t",  "Service Thread", "Monitor Defl", "Notification Th", "Signal Dispatch",
        "Attach Lis", "DestroyJavaVM",  "Shenandoah",   "RuntimeWorker",   "StringDedup",
        "ZWorker",    "ZDirector",      "ZDriver",      "ZStat",           "ZUn",
        "XWorker",    "XDirector",      "XDriver",      "XStat",           "XUn"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(thread, prefixes[i]))
            return true;
    }
    return false;
}

static LanguageWait read_wait(void *instance, const Visit *visit)
{
    const Java *java = instance;
    Jvm jvm = jvm_of(java, visit->memory, visit->pause);
    uint64_t thread = visit->snapshot->language.held[HELD_THREAD];
    const GArray *frames = visit->snapshot->language.frames;
    if (thread && frames && frames->len)
        return java_waits_identify(java->waits, &jvm, visit->snapshot, thread);
    bool is_at_work = futex_is_glibc_mutex_wait(&visit->snapshot->call) ||
                      (g_str_equal(visit->name, VM_THREAD) && !objects_read_epoch(&jvm));
    return is_service(visit->name) && !is_at_work
               ? (LanguageWait){KIND_SERVICE, CLASS_SYNC, .name = ""}
               : (LanguageWait){0};
}

static int find_owner(void *instance, Excerpt *memory, const LanguageWait *wait)
{
    const Java *java = instance;
    Jvm jvm = jvm_of(java, memory, 0);
    return java_waits_find_owner(java->waits, &jvm, wait);
}

const Runtime java_runtime = {
    .symbol = "JNI_GetCreatedJavaVMs",
    .open = open_java,
    .close = close_java,
    .prepare = prepare,
    .may_run = may_run,
    .read_stack = read_stack,
    .finish_stack = finish_stack,
    .read_name = read_name,
    .read_wait = read_wait,
    .find_owner = find_owner,
};
