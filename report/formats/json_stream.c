#include "report/formats/json_stream.h"

static int append(const char *bytes, size_t size, void *text)
{
    g_string_append_len(text, bytes, (gssize)size);
    return 0;
}

void json_stream_value(GString *text, json_t *value)
{
    json_dump_callback(value, append, text,
                       JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY |
                           JSON_REAL_PRECISION(15));
    json_decref(value);
}

void json_stream_open(GString *text, json_t *object, const char *name)
{
    json_stream_value(text, object);
    g_string_truncate(text, text->len - strlen("}"));
    g_string_append_printf(text, ",\"%s\":[", name);
}

void json_stream_next(GString *text)
{
    g_string_append(text, text->str[text->len - 1] == '[' ? "\n" : ",\n");
}

void json_stream_close(GString *text)
{
    g_string_append(text, "]}");
}
