#include "cli/watchdog.h"

#include "cli/commands/commands.h"
#include "cli/output.h"
#include "sampler/linux/alarms.h"
#include "sampler/linux/clock.h"
#include "sampler/linux/launch.h"

#define DEADLOCK_LASTS_NS (300 * NS_PER_MS)
#define CHECK_EVERY_NS (100 * NS_PER_MS)

/* Between SIGTERM and SIGKILL. A deadlocked program seldom gets far in cleaning up. */
#define TIMEOUT_GRACE_NS (2 * NS_PER_SECOND)
#define DEADLOCK_GRACE_NS (500 * NS_PER_MS)

enum {
    KEPT_PAUSES = 1000
};

void watchdog_begin(Watchdog *watchdog, const Settings *settings, Catalog *catalog)
{
    watchdog->settings = settings;
    if (settings->fails_on_deadlock)
        watchdog->profile = profile_new(catalog, &(ProfileOptions){.unweighted = true});
}

void watchdog_clear(Watchdog *watchdog)
{
    g_clear_pointer(&watchdog->profile, profile_free);
}

void watchdog_add_pause(Watchdog *watchdog, const Pause *pause)
{
    Profile *profile = watchdog->profile;
    if (profile && profile->total.pauses >= KEPT_PAUSES && !profile->deadlocks->len)
        profile_clear(profile);
    if (profile)
        profile_add_pause(profile, pause);
}

/* A mutex that one thread locks and another unlocks serves as a semaphore, and looks deadlocked. */
static bool has_live_sibling(const Profile *profile, uint32_t waiter)
{
    const Catalog *catalog = profile->catalog;
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        const Change *now = profile_now(profile, id);
        const Sample *sample = catalog_sample(catalog, now->sample);
        bool is_stuck = (now->link == LINK_THREAD || now->link == LINK_EXITED) &&
                        !(sample->flags & SAMPLE_TIMED) &&
                        (sample->wait_class == CLASS_LOCK || sample->kind == KIND_THREAD);
        if (now->sample && id != waiter && !is_stuck &&
            catalog_thread(catalog, id)->process == catalog_thread(catalog, waiter)->process)
            return true;
    }
    return false;
}

static bool can_be_broken(const Profile *profile, const Deadlock *deadlock, GHashTable *alarms)
{
    FOR_EACH_VALUE (const Change, member, deadlock->members) {
        bool is_alone = !deadlock->is_cycle || deadlock->members->len == 1;
        if ((is_alone && !(member->flags & CHANGE_TIED) &&
             has_live_sibling(profile, member->thread)) ||
            alarms_may_be_pending(catalog_process_of(profile->catalog, member->thread)->pid,
                                  alarms))
            return true;
    }
    return false;
}

bool watchdog_confirms(const Profile *profile, int64_t least_ns, GHashTable *foreign_alarms)
{
    FOR_EACH (const Deadlock, deadlock, profile->deadlocks) {
        if (deadlock->last_ns == profile->end_ns &&
            deadlock->last_ns - deadlock->unbroken_ns >= least_ns && !deadlock->is_alarmed &&
            !can_be_broken(profile, deadlock, foreign_alarms))
            return true;
    }
    return false;
}

bool watchdog_check_time(Watchdog *watchdog, int64_t launched_ns)
{
    const Settings *settings = watchdog->settings;
    if (!settings->timeout_ns || clock_now() - launched_ns < settings->timeout_ns)
        return false;
    watchdog->status = EXIT_TIMED_OUT;
    return true;
}

bool watchdog_check_deadlocks(Watchdog *watchdog)
{
    if (!watchdog->profile || clock_now() < watchdog->next_check_ns)
        return false;
    watchdog->next_check_ns = clock_now() + CHECK_EVERY_NS;
    const Backlog *backlog = watchdog->settings->sampling.backlog;
    if (watchdog_confirms(watchdog->profile, DEADLOCK_LASTS_NS, backlog ? backlog->alarms : NULL))
        watchdog->status = EXIT_DEADLOCKED;
    return watchdog->status;
}

void watchdog_add_note(const Watchdog *watchdog, Catalog *catalog)
{
    if (watchdog->status != EXIT_TIMED_OUT)
        return;
    g_autofree char *text =
        g_strdup_printf("%s was still running after %s (--timeout).", watchdog->settings->launch[0],
                        text_duration(watchdog->settings->timeout_ns).text);
    catalog_add_note(catalog, NOTE_TIMED_OUT, text);
}

void watchdog_end_command(const Watchdog *watchdog)
{
    const Settings *settings = watchdog->settings;
    bool is_late = watchdog->status == EXIT_TIMED_OUT;
    if (is_late)
        output_message("%s was still running after %s (--timeout); ending it", settings->launch[0],
                       text_duration(settings->timeout_ns).text);
    else
        output_message("%s is deadlocked (--fail-on); ending it", settings->launch[0]);
    int survivor = launch_end_descendants(is_late ? TIMEOUT_GRACE_NS : DEADLOCK_GRACE_NS);
    if (survivor)
        output_message("pid %d could not be ended: it is another user's, or stuck in the kernel",
                       survivor);
}
