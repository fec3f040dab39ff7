#include "sampler/linux/access.h"

#include <criterion/criterion.h>
#include <string.h>

static bool says(AccessFacts facts, const char *words)
{
    g_autofree char *text = access_explain(&facts, 42, "stackpause -p 42");
    return strstr(text, words);
}

Test(access, yama_is_named_with_the_command_to_paste)
{
    for (int scope = 1; scope <= 2; scope++) {
        AccessFacts facts = {1000, 1000, .yama_scope = scope, .is_dumpable = true};
        cr_assert(says(facts, "ptrace_scope"));
        cr_assert(says(facts, "run: sudo stackpause -p 42"));
    }
}

Test(access, sudo_is_not_offered_where_it_cannot_help)
{
    cr_assert(!says((AccessFacts){1000, 1000, .yama_scope = 3, .is_dumpable = true}, "sudo"));
    for (unsigned bits = 0; bits < 32; bits++) {
        AccessFacts root = {0, bits & 1, (int)(bits >> 3), bits & 2, bits & 4};
        cr_assert(!says(root, "sudo"));
    }
}
