/* From a snapshot and named frames to a class and a site, with no process to trace. */
#include "sampler/resolve/waits/classify.h"

#include <criterion/criterion.h>
#include <sys/syscall.h>

static Catalog *catalog;
static Rules *rules;
static Namer *namer;
static Classifier *classifier;
static bool took_blocker;

static void set_up(void)
{
    catalog = catalog_new();
    rules = rules_load(NULL, NULL);
    namer = namer_new(catalog, NULL, rules, NULL);
    classifier = classifier_new(catalog, namer);
}

static void tear_down(void)
{
    classifier_free(classifier);
    namer_free(namer);
    rules_free(rules);
    catalog_free(catalog);
}

TestSuite(classify, .init = set_up, .fini = tear_down);

/* "module:function module:function ...", innermost first. "?" has no name. */
static uint32_t add_stack(const char *text)
{
    g_auto(GStrv) frames = g_strsplit(text, " ", -1);
    uint32_t stack = 0;
    for (guint i = g_strv_length(frames); i-- > 0;) {
        g_auto(GStrv) parts = g_strsplit(frames[i], ":", 2);
        Frame frame = {.function = g_str_equal(parts[1], "?") ? NULL : parts[1],
                       .module = catalog_add_module(catalog, &(ModuleInfo){.name = parts[0]})};
        frame.language = g_str_has_prefix(parts[1], "runtime.") ? "go" : NULL;
        bool is_signal_return = g_str_equal(parts[1], "__restore_rt");
        stack = catalog_add_stack(catalog, stack, namer_add_frame(namer, &frame, is_signal_return));
    }
    return stack;
}

static Snapshot in_call(long number, char state)
{
    Snapshot snapshot = {.state = state, .call = {syscall_find(number, false), number, {0}}};
    snapshot.registers.values[REGISTER_PC] = 0x401000;
    return snapshot;
}

static Snapshot in_futex(uint32_t operation, uint32_t value, FutexShape shape)
{
    Snapshot snapshot = in_call(SYS_futex, 'S');
    memcpy(snapshot.call.arguments, (uint64_t[]){0x1000, operation, value}, 3 * sizeof(uint64_t));
    snapshot.futex = shape;
    return snapshot;
}

/* `expected` is "class:kind site". */
static const Sample *check(Snapshot snapshot, const char *stack, const char *expected)
{
    Classified result =
        classify_snapshot(classifier, &snapshot, (NamedStack){.stack = add_stack(stack)});
    const Sample *sample = catalog_sample(catalog, result.sample);
    g_autofree char *found =
        g_strdup_printf("%s:%s %s", wait_class_names[sample->wait_class], kind_name(sample->kind),
                        catalog_innermost_frame(catalog, sample->site)->function);
    cr_expect_str_eq(found, expected, "%s gave %s", stack, found);
    took_blocker = result.takes_blocker;
    return sample;
}

#define LIBC "libc.so.6:"

Test(classify, the_value_2_alone_is_no_lock)
{
    check(in_futex(0x80, 2, FUTEX_PLAIN), LIBC "syscall app:f", "sync:futex f");
    cr_expect_not(took_blocker);
    check(in_futex(0x80, 2, FUTEX_MUTEX), LIBC "syscall app:f", "lock:mutex f");
    cr_expect(took_blocker);
}

Test(classify, a_condvar_is_a_lock_only_while_it_retakes_its_mutex)
{
    const char *stack = LIBC "? " LIBC "pthread_cond_wait app:f";
    check(in_futex(0x189, 0, FUTEX_PLAIN), stack, "sync:condvar f");
    check(in_futex(0x189, 2, FUTEX_MUTEX), stack, "sync:condvar f");
    check(in_futex(0x80, 2, FUTEX_MUTEX), stack, "lock:mutex f");
}

Test(classify, frames_beat_the_system_call)
{
    check(in_call(SYS_epoll_pwait, 'S'),
          LIBC "epoll_wait postgres:WaitLatch postgres:ProcSleep postgres:XactLockTableWait",
          "lock:heavyweight XactLockTableWait");
    cr_expect_not(took_blocker);
    check(in_futex(0x109, 77, FUTEX_JOIN), LIBC "? postgres:LWLockAcquire postgres:XLogFlush",
          "lock:lwlock XLogFlush");
    cr_expect_not(took_blocker);
    check(in_futex(0x189, 0, FUTEX_PLAIN),
          LIBC "pthread_cond_timedwait mariadbd:lock_wait(que_thr_t*) mariadbd:row_search_mvcc",
          "lock:row row_search_mvcc");
}

Test(classify, the_state_beats_frames)
{
    const char *stack = LIBC "pthread_mutex_lock app:f";
    check(in_call(SYS_futex, 'R'), stack, "running:cpu f");
    check(in_call(SYS_futex, 'T'), stack, "stopped:signal f");
    check(in_call(SYS_futex, 't'), stack, "stopped:debugger f");
    check(in_call(-1, 'R'), LIBC "pthread_spin_lock app:f", "running:spin f");
}

Test(classify, a_callback_does_not_wait_as_the_library_that_called_it)
{
    check(in_futex(0x80, 7, FUTEX_PLAIN), LIBC "syscall app:init " LIBC "__pthread_once_slow app:f",
          "sync:futex init");
    check(in_call(-1, 'R'), "app:body libgomp.so.1:GOMP_parallel app:f", "running:cpu body");
}

Test(classify, a_signal_handler_does_not_wait_as_the_code_that_it_interrupted)
{
    check(in_call(SYS_clock_nanosleep, 'S'),
          LIBC "sleep postgres:handler " LIBC "__restore_rt postgres:ProcSleep postgres:f",
          "sleep:timer handler");
}

Test(classify, stripped_libraries_are_known_by_their_values)
{
    check(in_futex(0x80, UINT32_MAX, FUTEX_PLAIN), "libgomp.so.1:? app:f", "lock:openmp f");
    check(in_futex(0x80, 8, FUTEX_PLAIN), "libgomp.so.1:? app:f", "sync:barrier f");
    check(in_futex(0x80, 1, FUTEX_PLAIN), LIBC "? app:f", "lock:once f");
    check(in_futex(0x80, 1, FUTEX_PLAIN), LIBC "syscall app:f", "sync:futex f");
    check(in_futex(0x80, 1, FUTEX_PLAIN), LIBC "? " LIBC "pthread_barrier_wait app:f",
          "sync:barrier f");
}

Test(classify, an_interpreter_gives_its_innermost_named_frame)
{
    check(in_call(SYS_clock_nanosleep, 'S'),
          LIBC "clock_nanosleep python3.11:? python3.11:PyObject_Call python3.11:Py_RunMain",
          "sleep:timer PyObject_Call");
    check(in_call(SYS_clock_nanosleep, 'S'),
          LIBC "clock_nanosleep python3.11:PyObject_Call extension.so:slow python3.11:Py_RunMain",
          "sleep:timer slow");
}

Test(classify, an_idle_rule_marks_the_sample)
{
    const Sample *sample = check(in_futex(0x80, 0, FUTEX_PLAIN),
                                 "app:runtime.futex app:runtime.stopm app:runtime.schedule",
                                 "sync:service runtime.stopm");
    cr_expect(sample->flags & SAMPLE_IDLE_RULE);
    sample = check(in_futex(0x80, 2, FUTEX_PLAIN),
                   "app:runtime.futex app:runtime.lock2 app:runtime.stopm app:runtime.schedule",
                   "lock:runtime runtime.stopm");
    cr_expect_not(sample->flags & SAMPLE_IDLE_RULE);
}

Test(classify, a_pool_of_libuv_is_idle_but_not_a_job_that_waits_in_it)
{
    Snapshot wait = in_futex(0x189, 0, FUTEX_PLAIN);
    cr_expect(
        check(wait, LIBC "pthread_cond_wait node:uv_cond_wait node:worker", "sync:condvar worker")
            ->flags &
        SAMPLE_IDLE_RULE);
    cr_expect_not(
        check(wait, LIBC "pthread_cond_wait addon.node:job node:worker", "sync:condvar job")
            ->flags &
        SAMPLE_IDLE_RULE);
}

Test(classify, descriptors_give_the_kind_and_the_object)
{
    static const struct {
        int call;
        DescriptorType type;
        char *path;
        const char *expected;
        bool may_be_idle;
    } cases[] = {
        {SYS_fsync, DESCRIPTOR_FILE, "/data/log", "io:disk f", false},
        {SYS_read, DESCRIPTOR_PIPE, "pipe:[7]", "io:pipe f", true},
        {SYS_write, DESCRIPTOR_PIPE, "pipe:[7]", "io:pipe f", false},
        {SYS_read, DESCRIPTOR_TTY, "/dev/pts/3", "io:tty f", true},
        {SYS_flock, DESCRIPTOR_FILE, "/run/guard", "lock:file f", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GArray) descriptors = g_array_new(false, false, sizeof(Descriptor));
        Descriptor descriptor = {
            .type = cases[i].type, .path = cases[i].path, .writing = cases[i].call == SYS_write};
        Snapshot snapshot = in_call(cases[i].call, 'S');
        snapshot.descriptors = g_array_append_val(descriptors, descriptor);
        snapshot.descriptor_count = 1;
        const Sample *sample = check(snapshot, LIBC "? app:f", cases[i].expected);
        cr_expect_str_eq(sample->object, cases[i].path);
        cr_expect_eq(!!(sample->flags & SAMPLE_AWAITS_INPUT), cases[i].may_be_idle, "%zu", i);
    }
}

Test(classify, state_d_goes_by_where_the_kernel_holds_the_thread)
{
    Snapshot fault = in_call(-1, 'D');
    fault.call.syscall = NULL;
    fault.wchan = "folio_wait_bit_common";
    check(fault, "app:f", "io:fault f");
    fault.wchan = "lock_mm_and_find_vma";
    check(fault, "app:f", "lock:memory f");
    Snapshot unmap = in_call(SYS_munmap, 'D');
    unmap.wchan = "folio_wait_writeback";
    check(unmap, LIBC "munmap app:f", "io:disk f");
}

Test(classify, a_ring_of_completions_is_no_disk_wait)
{
    check(in_call(SYS_io_uring_enter, 'S'), "liburing.so.2:? app:f", "io:poll f");
}

Test(classify, a_socket_is_what_the_pause_found_it_to_be)
{
    g_autoptr(GArray) descriptors = descriptors_new();
    Snapshot snapshot = in_call(SYS_read, 'S');
    snapshot.descriptors =
        g_array_append_vals(descriptors, &(Descriptor){.type = DESCRIPTOR_SOCKET}, 1);
    snapshot.descriptor_count = 1;
    snapshot.sockets = &(SocketInfo){SOCKET_OPENED, .name = "tcp to 192.0.2.1:5432"};
    const Sample *query = check(snapshot, LIBC "read app:f", "io:net f");
    cr_expect_str_eq(query->object, "tcp to 192.0.2.1:5432");
    cr_expect_not(query->flags & SAMPLE_AWAITS_INPUT);
    snapshot.sockets = &(SocketInfo){SOCKET_ACCEPTED, .name = "tcp from 192.0.2.1:40000"};
    cr_expect(check(snapshot, LIBC "read app:f", "io:net f")->flags & SAMPLE_AWAITS_INPUT);
}

Test(classify, the_address_space_is_a_lock_and_its_pages_are_not)
{
    Snapshot snapshot = in_call(SYS_mmap, 'D');
    snapshot.wchan = "vm_mmap_pgoff";
    check(snapshot, LIBC "mmap app:f", "lock:memory f");
    snapshot.wchan = "folio_wait_bit_common";
    check(snapshot, LIBC "mmap app:f", "io:disk f");
    snapshot.call = (Call){0};
    check(snapshot, "app:f", "io:fault f");
    snapshot.wchan = "lock_mm_and_find_vma";
    check(snapshot, "app:f", "lock:memory f");
}

Test(classify, an_outside_holder_is_named_as_the_pause_found_it)
{
    g_autoptr(GArray) descriptors = descriptors_new();
    Snapshot snapshot = in_call(SYS_flock, 'S');
    snapshot.descriptors =
        g_array_append_vals(descriptors, &(Descriptor){.path = g_strdup("/run/job")}, 1);
    Change change = {0};
    classify_blocker(
        classifier,
        classify_snapshot(classifier, &snapshot, (NamedStack){.stack = add_stack("app:f")}),
        &(Blocker){LINK_OUTSIDE, .outside_pid = 7, .outside_name = "backup"}, &change);
    cr_expect_str_eq(catalog_sample(catalog, change.sample)->object,
                     "/run/job, held by backup (pid 7)");
}
