/* tests/vectors/znodes.jsonl: what Apache Storm 2.8.3 stored while it ran a two-worker topology. */
#pragma once

#include "base/conf.h"

#include <check.h>

#define RECORDED_ID "words-1-1798178797"
#define RECORDED_NODE "02fe7065-2acb-4535-b83e-33d02d1f8ace-127.0.0.1"

/* The contents of the znode or blob whose path ends like this. */
static inline GBytes *recorded(const char *suffix)
{
    g_autofree char *text = NULL;
    ck_assert(g_file_get_contents(VECTORS_DIR "/znodes.jsonl", &text, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
    for (GStrv line = lines; *line != NULL; line++) {
        g_autoptr(json_object) record = conf_parse(*line, NULL);
        if (!g_str_has_suffix(conf_string(record, "path", ""), suffix))
            continue;
        GByteArray *bytes = g_byte_array_new();
        for (const char *hex = conf_string(record, "hex", ""); *hex != '\0'; hex += 2)
            g_byte_array_append(
                bytes, &(guint8){(guint8)(g_ascii_xdigit_value(hex[0]) << 4 | g_ascii_xdigit_value(hex[1]))},
                1);
        return g_byte_array_free_to_bytes(bytes);
    }
    ck_abort_msg("nothing was recorded at %s", suffix);
    return NULL;
}
