#include "sampler/resolve/waits/bounds.h"

#include <criterion/criterion.h>
#include <glib.h>

Test(bounds, a_million_paths_keep_few_names_and_their_folders)
{
    Bounds *bounds = bounds_new();
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    unsigned misplaced = 0, hot = 0;
    for (unsigned i = 0; i < 1000000; i++) {
        const char *folder = i % 4 ? "/srv/big/" : "/srv/small/";
        g_autofree char *path =
            i % 50 == 1 ? g_strdup("/srv/big/hot") : g_strdup_printf("%s%u/%u", folder, i / 10, i);
        const char *name = bounds_fit(bounds, (Seat){1, i % 8, 1}, path);
        misplaced += !g_str_has_prefix(name, folder);
        hot += g_str_equal(name, "/srv/big/hot");
        g_hash_table_add(names, g_strdup(name));
    }
    cr_expect_lt(g_hash_table_size(names), 20000);
    cr_expect_eq(misplaced, 0);
    cr_expect_eq(hot, 20000);
    bounds_free(bounds);
}
