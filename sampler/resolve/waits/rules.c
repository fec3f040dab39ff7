#include "sampler/resolve/waits/rules.h"

#include "profile/embed.h"
#include "profile/error.h"
#include "profile/lists.h"
#include "sampler/arch/arch.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

EMBED(builtin_rules, "sampler/resolve/waits/builtin.rules");

enum {
    MAX_RULES_BYTES = 1 << 20,
    MAX_PLACES_LISTED = 20
};

/* Text that is pasted from a page or a chat has no-break spaces, and characters of no width. */
#define ODD_SPACE "(?:(?! )\\p{Zs})"
#define INVISIBLE "\\p{Cf}"

struct Rules {
    GPtrArray *all;
};

static void rule_free(Rule *rule)
{
    GPtrArray **patterns[] = {&rule->functions, &rule->modules, &rule->module_paths,
                              &rule->files,     &rule->calls,   &rule->languages};
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        g_clear_pointer(patterns[i], g_ptr_array_unref);
    g_free(rule->text);
    g_free(rule->place);
    g_free(rule);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rule, rule_free)

void rules_free(Rules *rules)
{
    g_ptr_array_unref(rules->all);
    g_free(rules);
}

static char *replace_all(const char *text, const char *pattern, const char *replacement)
{
    g_autoptr(GRegex) regex =
        g_str_is_ascii(text) ? NULL : g_regex_new(pattern, G_REGEX_CASELESS, 0, NULL);
    return regex ? g_regex_replace_literal(regex, text, -1, 0, replacement, 0, NULL)
                 : g_strdup(text);
}

/* Odd spaces become plain ones where they part words. Within a value they may be meant. */
static char *clean_line(const char *line, size_t length)
{
    g_autofree char *valid = g_utf8_make_valid(line, (gssize)length);
    g_autofree char *visible = replace_all(valid, INVISIBLE, "");
    return replace_all(
        visible,
        "(?<!\\S)" ODD_SPACE "+|" ODD_SPACE
        "++(?=$|[\\s#]|(function|module|file|call|language|text)=|(direct|ownerless)(?!\\S))",
        " ");
}

static bool parse_action(Rule *rule, const char *word, GError **error)
{
    static const char *const actions[] = {"skip", "runtime", "own", "idle", "active", "note"};
    g_autofree char *lower = g_ascii_strdown(word, -1);
    g_auto(GStrv) parts = g_strsplit(lower, ":", 2);
    rule->kind = parts[0] && parts[1] && parts[1][0] ? kind_named(parts[1]) : KIND_NONE;
    for (rule->action = 0; rule->action < RULE_CLASS; rule->action++) {
        if (g_strcmp0(parts[0], actions[rule->action]) == 0)
            return true;
    }
    if (parts[0] && wait_class_parse(parts[0], &rule->wait_class))
        return true;
    return FAIL(error, ERROR_USAGE,
                "'%s' is not an action; start with skip, runtime, own, idle, active, note, "
                "running, io, lock, sync, join or sleep",
                word);
}

/* A pattern that can never match would be ignored in silence. */
static const char *find_mistake(const char *pattern, bool is_call)
{
    if (!*pattern)
        return "has an empty pattern; put no space around = or |";
    if (*pattern == '^' || g_str_has_suffix(pattern, "$"))
        return "looks like a regular expression; a pattern matches a whole name, and has only * "
               "and ?";
    if (strpbrk(pattern, ",;") && !strpbrk(pattern, "<(*/"))
        return "looks like a list; put | between patterns";
    if (strstr(pattern, "“") || strstr(pattern, "‘"))
        return "has curly quotation marks; use straight ones";
    if (is_call && !syscall_any_matches(pattern))
        return "names no system call that can wait; spell it as the listing does";
    return NULL;
}

static void add_pattern(GPtrArray **patterns, const char *pattern)
{
    if (!*patterns)
        *patterns = g_ptr_array_new_with_free_func((GDestroyNotify)g_pattern_spec_free);
    g_ptr_array_add(*patterns, g_pattern_spec_new(pattern));
}

/* A frame has a whole path, and its module's has no links. People type less, or ldd's. */
static void add_path(GPtrArray **patterns, const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    g_autofree char *tail = g_strconcat("*/", path, NULL);
    if (real)
        add_pattern(patterns, real);
    if (!strchr("/*", *path))
        add_pattern(patterns, tail);
}

static bool parse_patterns(Rule *rule, GPtrArray **field, const char *word, GError **error)
{
    const char *value = strchr(word, '=') + 1;
    g_autofree char *text = field == &rule->calls || field == &rule->languages
                                ? g_ascii_strdown(value, -1)
                                : g_strdup(value);
    g_auto(GStrv) alternatives = g_strsplit(*text ? text : " ", "|", -1);
    for (char **each = alternatives; *each; each++) {
        g_autofree char *plain = g_strstrip(replace_all(g_strstrip(*each), ODD_SPACE, " "));
        const char *mistake = find_mistake(plain, field == &rule->calls);
        if (mistake)
            return FAIL(error, ERROR_USAGE, "'%s' %s", word, mistake);
        bool is_path = strchr(plain, '/') && (field == &rule->modules || field == &rule->files);
        GPtrArray **patterns = is_path && field == &rule->modules ? &rule->module_paths : field;
        add_pattern(patterns, plain);
        if (strcmp(plain, *each) != 0)
            add_pattern(patterns, *each);
        if (is_path && rule->is_users)
            add_path(patterns, plain);
    }
    return true;
}

static bool parse_condition(Rule *rule, const char *word, GError **error)
{
    const char *equals = strchr(word, '=');
    g_autofree char *name = g_ascii_strdown(word, equals ? equals - word : -1);
    const struct {
        const char *name;
        GPtrArray **patterns;
    } fields[] = {{"function", &rule->functions},
                  {"module", &rule->modules},
                  {"file", &rule->files},
                  {"language", &rule->languages},
                  {"call", &rule->calls}};
    for (size_t i = 0; equals && i < G_N_ELEMENTS(fields); i++) {
        if (strcmp(name, fields[i].name) == 0)
            return parse_patterns(rule, fields[i].patterns, word, error);
    }
    if (equals && strcmp(name, "text") == 0 && !rule->text)
        rule->text = g_strdup(equals + 1);
    else if (!equals && strcmp(name, "direct") == 0)
        rule->direct = true;
    else if (!equals && strcmp(name, "ownerless") == 0)
        rule->ownerless = true;
    else
        return FAIL(
            error, ERROR_USAGE,
            "'%s' is not a condition; write function=NAME, module=NAME, file=PATH, "
            "language=NAME or call=NAME, with no space around = and in quotes if it has one",
            word);
    return true;
}

static bool parse_line(Rules *rules, char *line, const char *users_place, GError **error)
{
    if (!*g_strstrip(line) || *line == '#')
        return true;
    g_auto(GStrv) words = NULL;
    if (!g_shell_parse_argv(line, NULL, &words, NULL))
        return FAIL(
            error, ERROR_USAGE,
            "a quotation mark is not closed, or the line ends in \\; keep a rule on one line");
    g_autoptr(Rule) rule = g_new0(Rule, 1);
    rule->is_users = users_place;
    rule->place = g_strdup(users_place);
    rule->order = rules->all->len;
    if (!parse_action(rule, words[0], error))
        return false;
    for (char **word = words + 1; *word; word++) {
        if (!parse_condition(rule, *word, error))
            return false;
    }
    if (!rule->functions && !rule->modules && !rule->module_paths && !rule->files)
        return FAIL(error, ERROR_USAGE, "the rule needs function=, module= or file=");
    if (rule->action == RULE_NOTE && !rule->text)
        return FAIL(error, ERROR_USAGE, "a note needs its words; add text='…'");
    if (!rule_judges_waits(rule) && (rule->calls || rule->direct))
        return FAIL(error, ERROR_USAGE,
                    "call= and direct go only with a class, idle or active; leave them out");
    g_ptr_array_add(rules->all, g_steal_pointer(&rule));
    return true;
}

static bool parse_text(Rules *rules, const char *name, const char *text, GError **error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (g_str_has_prefix(text, byte_order_mark))
        text += strlen(byte_order_mark);
    for (unsigned number = 1; *text; number++) {
        size_t length = strcspn(text, "\r\n");
        g_autofree char *line = clean_line(text, length);
        g_autofree char *place = g_strdup_printf("%s:%u", name ?: "built-in rules", number);
        if (!parse_line(rules, line, name ? place : NULL, error)) {
            g_prefix_error(error, "%s: ", place);
            return false;
        }
        text += length + (g_str_has_prefix(text + length, "\r\n") ? 2 : text[length] != '\0');
    }
    return true;
}

static bool parse_file(Rules *rules, const char *path, GError **error)
{
    g_autofree char *text = g_malloc0(MAX_RULES_BYTES + 2);
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(text, 1, MAX_RULES_BYTES + 1, file) : 0;
    int cause = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (cause)
        return FAIL(error, ERROR_USAGE, "cannot read the rules in %s: %s; give --rules a text file",
                    path, g_strerror(cause));
    if (length > MAX_RULES_BYTES)
        return FAIL(error, ERROR_USAGE,
                    "%s is over 1 MiB, the limit for a rules file; check the path, or split it",
                    path);
    if (strlen(text) != length)
        return FAIL(error, ERROR_USAGE, "%s is not UTF-8 text; save it as that", path);
    return parse_text(rules, path, text, error);
}

Rules *rules_load(const char *const *paths, GError **error)
{
    g_autoptr(Rules) rules = g_new0(Rules, 1);
    rules->all = g_ptr_array_new_with_free_func((GDestroyNotify)rule_free);
    for (; paths && *paths; paths++) {
        if (!parse_file(rules, *paths, error))
            return NULL;
    }
    return parse_text(rules, NULL, builtin_rules, error) ? g_steal_pointer(&rules) : NULL;
}

static bool matches_any(const GPtrArray *patterns, const char *text)
{
    size_t length = text ? strlen(text) : 0;
    for (guint i = 0; text && patterns && i < patterns->len; i++) {
        if (g_pattern_match(patterns->pdata[i], length, text, NULL))
            return true;
    }
    return false;
}

/* "ns::f(int) const" is also "ns::f". NULL if it has no parameters. */
static char *without_parameters(const char *function)
{
    const char *at = function ? strrchr(function, ')') : NULL;
    if (!at || strpbrk(at, ":.>}"))
        return NULL;
    for (int depth = 0; at > function; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth == 0)
            return g_strndup(function, at - function);
    }
    return NULL;
}

static const char *last_part(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? slash + 1 : path;
}

static bool is_for_language(const Rule *rule, const char *language)
{
    return rule->languages ? matches_any(rule->languages, language ?: "native")
                           : rule->is_users || !language;
}

void rules_match(const Rules *rules, const Frame *frame, const char *module, const char *alias,
                 GPtrArray *matches)
{
    const char *function = frame->function, *file = frame->file;
    g_autofree char *bare = without_parameters(function);
    const char *module_name = last_part(module), *file_name = last_part(file);
    FOR_EACH (Rule, rule, rules->all) {
        if (is_for_language(rule, frame->language) &&
            ((!rule->modules && !rule->module_paths) || matches_any(rule->modules, module_name) ||
             matches_any(rule->modules, alias) || matches_any(rule->module_paths, module)) &&
            (!rule->files || matches_any(rule->files, file) ||
             matches_any(rule->files, file_name)) &&
            (!rule->functions || matches_any(rule->functions, function) ||
             matches_any(rule->functions, bare))) {
            g_ptr_array_add(matches, rule);
            rule->has_matched |= !rule_judges_waits(rule);
        }
    }
}

char *rules_list_unused(const Rules *rules)
{
    GString *places = g_string_new(NULL);
    unsigned count = 0;
    FOR_EACH (const Rule, rule, rules->all) {
        if (rule->is_users && !rule->has_matched && ++count <= MAX_PLACES_LISTED)
            g_string_append_printf(places, "%s%s", places->len ? ", " : "", rule->place);
    }
    if (count > MAX_PLACES_LISTED)
        g_string_append_printf(places, " and %u more", count - MAX_PLACES_LISTED);
    return g_string_free(places, !count);
}

bool rule_allows_call(const Rule *rule, const char *call)
{
    bool allows = !rule->calls || matches_any(rule->calls, call);
    ((Rule *)rule)->has_matched |= allows;
    return allows;
}
