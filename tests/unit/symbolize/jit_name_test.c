#include "symbolize/jit_name.h"

#include <criterion/criterion.h>
#include <glib.h>

Test(jit_name, gives_the_function_and_its_file)
{
    static const char *const cases[][3] = {
        {"JS:*spin /srv/app.js:5:14", "spin", "/srv/app.js"},
        {"JS:~spin /srv/app.js:5:14", "spin", "/srv/app.js"},
        {"LazyCompile:*get size /my app/a.js:12", "get size", "/my app/a.js"},
        {"JS:^ file:///srv/app.mjs:7:1", "{anonymous:7}", "/srv/app.mjs"},
        {"JS:+emit node:events:466:44", "emit", "node:events"},
        {"JS:o*spin /srv/app.js:5:14", "spin", "/srv/app.js"},
        {"JS:o+'open /srv/app.js:5:14", "open", "/srv/app.js"},
        {"JS:o*' /srv/app.js:1:1", "{anonymous:1}", "/srv/app.js"},
        {"Function:open /srv/app.js:5", "open", "/srv/app.js"},
        {"int[] shop.Till.ring(int, java.lang.String)", "shop.Till.ring(int, java.lang.String)"},
        {"void Chain.<init>()", "Chain.<init>()"},
        {"StubRoutines (1)", "StubRoutines (1)"},
        {"py::main:/srv/\xff.py", "py::main:/srv/\xff.py"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *file = NULL;
        g_autofree char *name = jit_name_parse(cases[i][0], &file);
        cr_expect_str_eq(name, cases[i][1]);
        cr_expect_eq(g_strcmp0(file, cases[i][2]), 0, "%s is in %s", name, file);
    }
}
