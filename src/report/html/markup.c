#include "report/html/markup.h"

#include "report/page.h"

#include <string.h>

void ms_markup_text(ms_text *out, const char *text)
{
    MS_TEXT(clean);
    ms_style_escape(MS_STYLE_TERMINAL, text, &clean);
    for (const char *at = ms_text_string(&clean); *at; at++) {
        /* XML has no U+FFFE or U+FFFF. */
        if (strncmp(at, "\xEF\xBF\xBE", 3) == 0 || strncmp(at, "\xEF\xBF\xBF", 3) == 0) {
            ms_text_add(out, "\xEF\xBF\xBD");
            at += 2;
        } else if (strchr("<>&\"", *at)) {
            ms_text_add(out, *at == '<'   ? "&lt;"
                             : *at == '>' ? "&gt;"
                             : *at == '&' ? "&amp;"
                                          : "&quot;");
        } else {
            ms_text_char(out, *at);
        }
    }
    ms_output_inherit(out, &clean);
}

void ms_markup_fitted(ms_text *out, const char *text, size_t width)
{
    MS_TEXT(cut);
    ms_display_shorten(text, width, "…", &cut);
    ms_markup_text(out, ms_text_string(&cut));
    ms_output_inherit(out, &cut);
}
