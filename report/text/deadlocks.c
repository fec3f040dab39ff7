/* Shows deadlocks, and locks whose owner has exited. */
#include "report/text/names.h"
#include "report/text/sections.h"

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

static void write_member(Page *page, const Catalog *catalog, const Change *member)
{
    const ThreadInfo *thread = catalog_thread(catalog, member->thread);
    const ThreadInfo *holder = catalog_thread(catalog, member->holder);
    const Sample *sample = catalog_sample(catalog, member->sample);
    page_add(page, STYLE_PLAIN, "    %s (%d) at ", thread->name, thread->tid);
    g_autofree char *site = name_site(catalog, sample, page_room(page));
    g_autofree char *object = name_object(catalog, sample);
    page_line(page, STYLE_BOLD, "%s", site);
    g_autofree char *text =
        sample->wait_class == CLASS_JOIN ? g_strdup_printf("%s to end", object)
        : sample->wait_class == CLASS_IO ? describe_pipe(catalog, member, object)
        : !member->holder                ? g_strdup_printf("waits for %s", object)
        : member->holder == member->thread
            ? g_strdup_printf("waits for %s, which it holds itself", object)
            : g_strdup_printf("waits for %s, held by %s (%d)", object, holder->name, holder->tid);
    page_paragraph_at(page, 8, STYLE_PLAIN, "%s", text);
}

void deadlocks_write_text(Page *page, const Profile *profile)
{
    guint count = 0;
    FOR_EACH (const Deadlock, deadlock, profile->deadlocks) {
        const GArray *members = deadlock->members;
        if (!deadlock->is_reported || count++ >= MAX_SHOWN)
            continue;
        if (deadlock->is_alarmed)
            page_line(page, STYLE_BOLD, "  A cycle of waits, which a pending timer may end:");
        else if (!deadlock->is_cycle)
            page_line(page, STYLE_ALARM,
                      "  DEADLOCK: the owner of a lock has exited, or was left behind by fork");
        else if (members->len == 1)
            page_line(page, STYLE_ALARM, "  DEADLOCK: a thread waits for itself");
        else
            page_line(page, STYLE_ALARM, "  DEADLOCK: %u threads wait for each other",
                      members->len);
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
