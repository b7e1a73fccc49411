/* Escapes text for HTML and SVG. */
#pragma once

#include "base/text.h"

/* Appends text, escaped for use in an element or a quoted attribute. */
void ms_markup_text(ms_text *out, const char *text);

/* Does the same, but cuts the middle out of text wider than `width` characters. */
void ms_markup_fitted(ms_text *out, const char *text, size_t width);
