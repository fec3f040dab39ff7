#include "report/text/deadlocks.h"

#include "report/text/names.h"

enum {
    MAX_SHOWN = 3,
    MAX_MEMBERS_SHOWN = 8
};

static char *describe_pipe(const Catalog *catalog, const Change *member, const char *object)
{
    const ThreadInfo *holder = catalog_thread(catalog, member->holder);
    const char *call = catalog_sample(catalog, member->sample)->call ?: "";
    const char *state = strstr(call, "write")  ? "is full"
                        : strstr(call, "read") ? "is empty"
                                               : "is not ready";
    if (member->holder == member->thread)
        return g_strdup_printf("waits in %s, which %s; it has the other end itself", object, state);
    return g_strdup_printf("waits in %s, which %s; %s (%d) has the other end", object, state,
                           holder->name, holder->tid);
}

char *deadlock_describe_wait(const Catalog *catalog, const Change *member)
{
    const ThreadInfo *holder = catalog_thread(catalog, member->holder);
    const Sample *sample = catalog_sample(catalog, member->sample);
    g_autofree char *object = name_object(catalog, sample);
    return sample->wait_class == CLASS_JOIN ? g_strdup_printf("%s to end", object)
           : sample->wait_class == CLASS_IO ? describe_pipe(catalog, member, object)
           : !member->holder                ? g_strdup_printf("waits for %s", object)
           : member->holder == member->thread
               ? g_strdup_printf("waits for %s, which it holds itself", object)
               : g_strdup_printf("waits for %s, held by %s (%d)", object, holder->name,
                                 holder->tid);
}

char *deadlock_describe(const Deadlock *deadlock)
{
    if (deadlock->is_alarmed)
        return g_strdup("A cycle of waits, which a pending timer may end:");
    if (!deadlock->is_cycle)
        return g_strdup("DEADLOCK: the owner of a lock has exited, or was left behind by fork");
    if (deadlock->members->len == 1)
        return g_strdup("DEADLOCK: a thread waits for itself");
    return g_strdup_printf("DEADLOCK: %u threads wait for each other", deadlock->members->len);
}

static void write_member(Page *page, const Catalog *catalog, const Change *member)
{
    const ThreadInfo *thread = catalog_thread(catalog, member->thread);
    page_add(page, STYLE_PLAIN, "    %s (%d) at ", thread->name, thread->tid);
    g_autofree char *site =
        name_site(catalog, catalog_sample(catalog, member->sample), page_room(page));
    page_line(page, STYLE_BOLD, "%s", site);
    g_autofree char *wait = deadlock_describe_wait(catalog, member);
    page_paragraph_at(page, 8, STYLE_PLAIN, "%s", wait);
}

void deadlocks_write_text(Page *page, const Profile *profile)
{
    guint count = 0;
    FOR_EACH (const Deadlock, deadlock, profile->deadlocks) {
        const GArray *members = deadlock->members;
        if (!deadlock->is_reported || count++ >= MAX_SHOWN)
            continue;
        g_autofree char *heading = deadlock_describe(deadlock);
        page_line(page, deadlock->is_alarmed ? STYLE_BOLD : STYLE_ALARM, "  %s", heading);
        for (guint m = 0; m < MIN(members->len, MAX_MEMBERS_SHOWN); m++)
            write_member(page, profile->catalog, &g_array_index(members, Change, m));
        if (members->len > MAX_MEMBERS_SHOWN)
            page_line(page, STYLE_DIM, "    and %u more threads (-f json lists them)",
                      members->len - MAX_MEMBERS_SHOWN);
        page_end_line(page);
    }
    if (count > MAX_SHOWN) {
        page_line(page, STYLE_ALARM, "  and %u more deadlocks (-f json lists them)",
                  count - MAX_SHOWN);
        page_end_line(page);
    }
}
