/* The HTML format: one file that holds the profile, and the script that shows it. */
#include "profile/embed.h"
#include "report/formats/html/page_data.h"
#include "report/formats/json_stream.h"
#include "report/formats/writers.h"
#include "report/text/names.h"

EMBED(page_template, "report/formats/html/page.html");
EMBED(page_style, "report/formats/html/page.css");
EMBED(page_script, "report/formats/html/page.js");

enum {
    LISTING_WIDTH = 110
};

/* The browser runs and applies only what has these digests, whatever a name may hold. */
static char *digest(const char *text)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 bytes[32];
    gsize size = sizeof bytes;
    g_checksum_update(checksum, (const guchar *)text, -1);
    g_checksum_get_digest(checksum, bytes, &size);
    return g_base64_encode(bytes, size);
}

static char *render_title(const Report *report)
{
    g_autofree char *title = name_report(report);
    return g_markup_escape_text(title, -1);
}

static char *render_listing(const Report *report)
{
    g_autoptr(GString) text = g_string_new(NULL);
    listing_write(&(Page){.text = text, .width = LISTING_WIDTH}, report);
    return g_markup_escape_text(text->str, -1);
}

/* Without a "<", nothing in it can end its element. */
static char *render_data(const Report *report)
{
    g_autoptr(GString) text = g_string_new(NULL);
    json_stream_value(text, page_data_new(report));
    g_auto(GStrv) pieces = g_strsplit(text->str, "<", -1);
    return g_strjoinv("\\u003c", pieces);
}

void html_write_page(Page *page, const Report *report)
{
    g_autoptr(GHashTable) slots = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_hash_table_insert(slots, "title", render_title(report));
    g_hash_table_insert(slots, "listing", render_listing(report));
    g_hash_table_insert(slots, "data", render_data(report));
    g_hash_table_insert(slots, "style", g_strdup(page_style));
    g_hash_table_insert(slots, "style_digest", digest(page_style));
    g_hash_table_insert(slots, "script", g_strdup(page_script));
    g_hash_table_insert(slots, "script_digest", digest(page_script));

    /* In one pass, so that what fills a slot is never searched for more. */
    g_auto(GStrv) pieces = g_strsplit(page_template, "@@", -1);
    for (guint i = 0; pieces[i]; i++)
        g_string_append(page->text, i % 2 ? g_hash_table_lookup(slots, pieces[i]) : pieces[i]);
}
