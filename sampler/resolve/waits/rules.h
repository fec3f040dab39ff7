/* Frame rules: which frames are only wrappers, and what a wait under a frame means. The format
 * is in docs/rules.md. */
#pragma once

#include "profile/catalog.h"

typedef enum {
    RULE_SKIP,
    RULE_RUNTIME,
    RULE_OWN,
    RULE_IDLE,
    RULE_ACTIVE,
    RULE_NOTE,
    RULE_CLASS,
} RuleAction;

typedef struct {
    RuleAction action;
    WaitClass wait_class;
    Kind kind;            /* for a note, its topic */
    char *text;           /* a note's; or the object's name, where an address would say nothing */
    GPtrArray *functions; /* of GPatternSpec; NULL matches anything */
    GPtrArray *modules;   /* their names */
    GPtrArray *module_paths; /* the patterns that have a slash */
    GPtrArray *files;
    GPtrArray *calls;
    GPtrArray *languages; /* without any, a built-in rule is for native frames only */
    bool direct;          /* only with nothing but skipped frames below it */
    bool ownerless;       /* the lock does not record its owner as glibc's do */
    bool is_users;
    bool has_matched;
    char *place;    /* FILE:LINE */
    unsigned order; /* the lowest wins */
} Rule;

typedef struct Rules Rules;

/* The user's files, which may be NULL, come before the built-in rules. */
Rules *rules_load(const char *const *paths, GError **error);
void rules_free(Rules *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rules, rules_free)

/* Appends the rules that match a frame, as `const Rule *`. `module` is its path, and `alias`
 * the name that it runs under. Any name may be NULL. */
void rules_match(const Rules *rules, const Frame *frame, const char *module, const char *alias,
                 GPtrArray *matches);

/* The places of the user's rules that have applied to nothing so far, or NULL. */
char *rules_list_unused(const Rules *rules);

/* The last test of a rule that judges waits: if it passes, the rule counts as used. */
bool rule_allows_call(const Rule *rule, const char *call);

/* Whether it is about a wait under the frame, and not about the frame itself. */
static inline bool rule_judges_waits(const Rule *rule)
{
    return rule->action == RULE_CLASS || rule->action == RULE_IDLE || rule->action == RULE_ACTIVE;
}
