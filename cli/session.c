#include "cli/session.h"

#include "cli/commands/commands.h"
#include "cli/crash.h"
#include "cli/front.h"
#include "cli/options/options.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "cli/stream.h"
#include "profile/error.h"
#include "report/text/notices.h"
#include "sampler/linux/access.h"
#include "sampler/linux/clock.h"
#include "sampler/linux/lookup.h"

#include <poll.h>
#include <unistd.h>

static void add_number(GArray **numbers, int number)
{
    if (!*numbers)
        *numbers = g_array_new(false, false, sizeof(int));
    g_array_append_val(*numbers, number);
}

static bool look_up_once(Session *session, GError **error)
{
    Settings *settings = session->settings;
    FOR_EACH (const char, name, settings->names) {
        if (!lookup_processes(name, settings->pids, settings->follows ? NULL : error) &&
            !settings->follows)
            return false;
    }
    if (session->cgroup)
        lookup_members(session->cgroup, settings->pids);
    return true;
}

/* Turns names and the cgroup into pids. A run is named after its first process, so --follow waits
 * for one here. */
static bool look_up(Session *session, GError **error)
{
    const int64_t retry_ns = 50 * NS_PER_MS;
    Settings *settings = session->settings;
    int64_t began_ns = clock_now(), limit_ns = settings->sampling.duration_ns ?: INT64_MAX;
    if (settings->cgroup && !(session->cgroup = lookup_cgroup(settings->cgroup, error)))
        return false;
    for (bool is_first = true; look_up_once(session, error); is_first = false) {
        if (settings->pids->len || (settings->follows && settings->launch))
            return true;
        const char *wanted = settings->cgroup ?: settings->names->pdata[0];
        const char *relation = settings->cgroup ? "in" : "named";
        if (!settings->follows || clock_now() - began_ns >= limit_ns)
            return FAIL(error, ERROR_FAILED, "there is no process %s '%s'%s", relation, wanted,
                        settings->follows ? ", and none came within -d"
                                          : "; --follow waits for one");
        if (is_first)
            output_message("waiting for a process %s '%s'", relation, wanted);
        g_usleep(retry_ns / NS_PER_US);
    }
    return false;
}

/* Among several pids, as pgrep gives them, some may have exited by now. */
static bool check_pids(Session *session, GError **error)
{
    Settings *settings = session->settings;
    Filter *filter = &settings->report.filter;
    g_autoptr(GPtrArray) refusals = g_ptr_array_new_with_free_func((GDestroyNotify)g_error_free);
    g_autoptr(GArray) whole = NULL;
    bool any_thread = false;
    for (guint i = 0; i < settings->pids->len; i++) {
        Task task;
        char name[THREAD_NAME_MAX];
        GError *refusal = NULL;
        if (!access_check(g_array_index(settings->pids, int, i), settings->command_line, &task,
                          name, &refusal)) {
            g_ptr_array_add(refusals, refusal);
            continue;
        }
        any_thread |= task.tid != task.pid;
        add_number(task.tid != task.pid ? &filter->tids : &whole, task.tid);
        add_number(&session->pids, task.pid);
        if (!session->command)
            session->command = g_strdup(name);
    }
    if (!session->pids && refusals->len) {
        g_propagate_error(error, g_error_copy(refusals->pdata[0]));
        return false;
    }
    for (guint i = 0; i < refusals->len; i++)
        output_message("left out: %s", ((GError *)refusals->pdata[i])->message);
    if (any_thread)
        filter->pids = g_steal_pointer(&whole);
    return true;
}

bool session_prepare(Session *session, Settings *settings, GError **error)
{
    *session = (Session){
        .settings = settings, .catalog = catalog_new(), .signal_fd = -1, .launch.exit_fd = -1};
    g_autoptr(GPtrArray) rules_files = g_ptr_array_copy(settings->rules_files, NULL, NULL);
    g_ptr_array_add(rules_files, NULL);
    session->debug_directories = g_strv_builder_end(settings->debug_directories);
    session->rules = rules_load((const char *const *)rules_files->pdata, error);
    return session->rules && access_check_system(settings->command_line, error) &&
           (!settings_attach(settings) || (look_up(session, error) && check_pids(session, error)));
}

static void tell_switch(Session *session)
{
    progress_clear(&session->progress);
    if (isatty(STDERR_FILENO) && session->settings->command->bit == COMMAND_SAMPLE)
        output_message("sampling is %s; kill -USR1 %d switches it %s", session->off ? "off" : "on",
                       front_pid(), session->off ? "on" : "off");
}

bool session_start(Session *session, Listener listener, GError **error)
{
    Settings *settings = session->settings;
    Inheritance inheritance;
    if (!front_split(settings->launch, crash_outlive, &inheritance, error))
        return false;
    if (settings->launch) {
        settings->sampling.backlog = session->backlog = backlog_new(session->pids);
        settings->sampling.launch_log = process_log_new(true);
        if (!launch_start(&session->launch, settings->launch, &inheritance, error))
            return false;
        crash_note_launch(&session->launch);
        session->pids = session->pids ?: g_array_new(false, false, sizeof(int));
        g_array_prepend_val(session->pids, session->launch.pid);
        g_free(session->command);
        session->command = g_path_get_basename(settings->launch[0]);
    }
    front_leave_job(settings->command->bit == COMMAND_TOP);
    crash_fit_limits();
    SamplerOptions *options = &settings->sampling;
    options->pids = (const int *)session->pids->data;
    options->pid_count = session->pids->len;
    options->rules = session->rules;
    options->followed = settings->follows ? settings->names : NULL;
    options->cgroup = session->cgroup;
    options->waits = settings->follows || (session->cgroup && !options->max_pauses);
    if (session->debug_directories[0])
        options->symbols.debug_directories = (const char *const *)session->debug_directories;
    options->listener = listener;
    options->listener.on_notice = notices_add_note;
    options->listener.mutex = &session->mutex;
    session->sampler = sampler_new(options, session->catalog, session->command);
    session->off = options->paused;
    session->progress = progress_begin(options);
    if (session->off)
        tell_switch(session);
    sampler_resume(session->sampler);
    session->signal_fd = signals_begin(
        &(SignalOptions){session->launch.pid, options->paused, session->before_dying});
    return true;
}

static void wait_for_events(const Session *session, int fd, int timeout_ms)
{
    struct pollfd events[] = {
        {.fd = session->signal_fd, .events = POLLIN},
        {.fd = sampler_event_fd(session->sampler), .events = POLLIN},
        {.fd = session->launch.exit_fd, .events = POLLIN},
        {.fd = fd, .events = POLLIN},
    };
    poll(events, G_N_ELEMENTS(events), timeout_ms);
}

static SessionState handle_signal(Session *session, int number)
{
    switch (number) {
    case SIGTSTP:
    case SIGTTIN:
    case SIGTTOU:
        sampler_suspend(session->sampler);
        progress_clear(&session->progress);
        if (session->before_stop)
            session->before_stop();
        signals_stop_front(number);
        sampler_resume(session->sampler);
        return SESSION_SAMPLING;
    case SIGUSR1:
        session->off = !sampler_toggle(session->sampler);
        tell_switch(session);
        return SESSION_SAMPLING;
    case SIGUSR2:
        return SESSION_ASKS_REPORT;
    case SIGINT:
        /* The first asks for the result, which a pager may take as slowly as it likes. */
        if (!session->was_interrupted)
            stream_hurry(-1);
        session->was_interrupted = true;
        return SESSION_ENDED;
    default:
        return SESSION_ENDED;
    }
}

static void follow_job(Session *session)
{
    bool was_suspended = session->is_suspended;
    session->is_suspended = signals_follow_job();
    if (session->is_suspended && !was_suspended)
        sampler_suspend(session->sampler);
    else if (was_suspended && !session->is_suspended)
        sampler_resume(session->sampler);
}

static bool reap_command(Session *session)
{
    if (session->launch.pid && launch_reap(&session->launch)) {
        signals_forget_command();
        crash_note_launch(&session->launch);
    }
    return session->launch.ended;
}

SessionState session_step(Session *session, int fd)
{
    wait_for_events(session, fd, SAMPLER_SUPERVISE_MS);
    int number = signals_read(session->signal_fd);
    SessionState state = number ? handle_signal(session, number) : SESSION_SAMPLING;
    follow_job(session);
    if (!sampler_supervise(session->sampler) || reap_command(session))
        state = SESSION_ENDED;
    if (state == SESSION_SAMPLING)
        progress_update(&session->progress, &session->settings->sampling,
                        sampler_pauses(session->sampler));
    else
        progress_clear(&session->progress);
    return state;
}

static void note_unused_rules(Session *session)
{
    g_autofree char *places = rules_list_unused(session->rules);
    if (!places || !sampler_pauses(session->sampler))
        return;
    g_autofree char *text =
        g_strdup_printf("These rules never matched: %s. 'stackpause dump -f json' shows each "
                        "frame's function, module and file, as rules must spell them.",
                        places);
    catalog_add_note(session->catalog, "unused-rules", text);
    /* Exports have no notes, and the last window may be out already. */
    if (session->settings->every_ns || output_options_find_export(session->settings))
        output_message("%s", text);
}

void session_finish(Session *session)
{
    /* A command that is already dying is worth this wait, for its times. */
    enum {
        LAST_MOMENT_MS = 20
    };
    Launch *launch = &session->launch;
    sampler_suspend(session->sampler);
    if (launch->pid && !reap_command(session)) {
        poll(&(struct pollfd){.fd = launch->exit_fd, .events = POLLIN}, 1, LAST_MOMENT_MS);
        reap_command(session);
    }
    sampler_finish(session->sampler);
    note_unused_rules(session);
    if (launch->ended)
        catalog_end_run(session->catalog, 1, launch->real_ns, launch->user_ns, launch->system_ns);
    else if (!launch->pid && sampler_target_ended(session->sampler) &&
             session->settings->command->bit != COMMAND_TOP)
        catalog_add_note(session->catalog, "exited",
                         "The target exited before sampling was due to end.");
}

int session_await_command(Session *session)
{
    Launch *launch = &session->launch;
    if (launch->pid)
        output_tell_harm(session->catalog);
    if (launch->pid && !reap_command(session) && isatty(STDERR_FILENO))
        output_message("sampling has ended; waiting for %s to exit", session->command);
    while (launch->pid && !reap_command(session))
        session_step(session, -1);
    return launch->status;
}

void session_clear(Session *session)
{
    if (session->sampler && !session->launch.pid)
        output_tell_harm(session->catalog);
    g_clear_pointer(&session->sampler, sampler_free);
    g_clear_pointer(&session->backlog, backlog_free);
    g_clear_pointer(&session->catalog, catalog_free);
    g_clear_pointer(&session->rules, rules_free);
    g_clear_pointer(&session->pids, g_array_unref);
    g_strfreev(session->debug_directories);
    g_free(session->command);
    g_free(session->cgroup);
}
