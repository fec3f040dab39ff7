#include "sampler/resolve/waits/rules.h"

#include <criterion/criterion.h>
#include <unistd.h>

static Rules *load_bytes(const char *text, gssize length, GError **error)
{
    g_autofree char *path = NULL;
    close(g_file_open_tmp("XXXXXX.rules", &path, NULL));
    cr_assert(g_file_set_contents_full(path, text, length, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    Rules *rules = rules_load((const char *[]){path, NULL}, error);
    unlink(path);
    return rules;
}

static Rules *load(const char *text)
{
    g_autoptr(GError) error = NULL;
    Rules *rules = load_bytes(text, -1, &error);
    cr_assert_not_null(rules, "%s", error->message);
    return rules;
}

/* The first of the user's rules that matches, or NULL. */
static const Rule *match(const Rules *rules, const char *function, const char *module,
                         const char *file)
{
    g_autoptr(GPtrArray) matches = g_ptr_array_new();
    rules_match(rules, &(Frame){.function = function, .file = file}, module, NULL, matches);
    const Rule *first = matches->len ? matches->pdata[0] : NULL;
    return first && first->is_users ? first : NULL;
}

Test(rules, every_part_of_a_rule_is_read)
{
    g_autoptr(Rules) rules =
        load("lock:latch direct ownerless call=futex|epoll* text='a b' function=take # why");
    const Rule *rule = match(rules, "take", NULL, NULL);
    cr_assert(rule && rule->action == RULE_CLASS && rule->wait_class == CLASS_LOCK);
    cr_assert(rule->direct && rule->ownerless);
    cr_assert_str_eq(kind_name(rule->kind), "latch");
    cr_assert_str_eq(rule->text, "a b");
    cr_assert(rule_allows_call(rule, "futex") && rule_allows_call(rule, "epoll_pwait"));
    cr_assert(!rule_allows_call(rule, "read") && !rule_allows_call(rule, NULL));
}

Test(rules, all_conditions_must_hold_and_any_pattern_may)
{
    g_autoptr(Rules) rules = load("skip function=a|b? function=c* module=libx.so*");
    cr_assert(match(rules, "a", "libx.so.1", NULL));
    cr_assert(match(rules, "b1", "libx.so", NULL));
    cr_assert(match(rules, "cde", "libx.so", NULL));
    cr_assert_not(match(rules, "a", "liby.so", NULL));
    cr_assert_not(match(rules, "aa", "libx.so", NULL));
    cr_assert_not(match(rules, "A", "libx.so", NULL));
    cr_assert_not(match(rules, NULL, "libx.so", NULL));
}

Test(rules, parameters_and_folders_may_be_left_out)
{
    g_autoptr(Rules) rules = load("skip function=db::Latch::take\nskip file=latch.h");
    cr_assert(match(rules, "db::Latch::take(void (*)(int)) const", NULL, NULL));
    cr_assert_not(match(rules, "db::Latch::take()::{lambda()#1}::run", NULL, NULL));
    cr_assert(match(rules, "f", NULL, "/src/db/latch.h"));
    cr_assert_not(match(rules, "f", NULL, "/src/db/old_latch.h"));
}

Test(rules, spelling_of_the_file_does_not_matter)
{
    const char *const texts[] = {
        "io:net call=read function=f\n",
        "\xef\xbb\xbfio:net call=read function=f\r\n",
        "\r\n \t\r\n  # a remark, with one ' in it\r\n\tI/O:Net \t CALL=Read  Function=\"f\" ",
        "# old\rio:net call=read function=f\r",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(Rules) rules = load(texts[i]);
        const Rule *rule = match(rules, "f", NULL, NULL);
        cr_assert(rule && rule->wait_class == CLASS_IO && rule_allows_call(rule, "read"), "%zu", i);
        cr_assert_str_eq(kind_name(rule->kind), "net");
    }
}

Test(rules, an_empty_file_adds_nothing)
{
    g_autoptr(Rules) rules = load("");
    cr_assert_not(match(rules, "pthread_mutex_lock", "libc.so.6", NULL));
}

Test(rules, a_mistake_gets_its_line_and_cause)
{
    const char *const mistakes[][2] = {
        {"lokc function=f", "not an action"},
        {"function=f", "not an action"},
        {"'' function=f", "not an action"},
        {"lock", "needs function="},
        {"lock call=futex", "needs function="},
        {"lock f", "not a condition"},
        {"lock function = f", "no space around ="},
        {"lock function=", "empty pattern"},
        {"lock function=f|", "empty pattern"},
        {"lock function=f||g", "empty pattern"},
        {"lock function=f,g", "put | between"},
        {"lock function=^f$", "regular expression"},
        {"lock function=\"f", "not closed"},
        {"lock function=“f”", "curly"},
        {"lock function=f call=futx", "no system call"},
        {"skip function=f call=futex", "only with a class"},
        {"note function=f", "add text="},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        g_autoptr(GError) error = NULL;
        g_autofree char *text = g_strconcat("skip function=a\r\n\r\n", mistakes[i][0], "\n", NULL);
        cr_assert_null(load_bytes(text, -1, &error), "%s", mistakes[i][0]);
        cr_assert(strstr(error->message, ".rules:3: ") && strstr(error->message, mistakes[i][1]),
                  "%s", error->message);
    }
}

Test(rules, utf_16_is_refused)
{
    g_autoptr(GError) error = NULL;
    cr_assert_null(load_bytes("\xff\xfes\0k\0i\0p\0", 10, &error));
    cr_assert(strstr(error->message, "UTF-8"));
}
