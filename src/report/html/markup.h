/* Text inside HTML and SVG. */
#pragma once

#include "base/text.h"

/* Appends text that stays text, in an element or a quoted attribute. */
void ms_markup_text(ms_text *out, const char *text);

/* The same, but text wider than `width` characters loses its middle. */
void ms_markup_fitted(ms_text *out, const char *text, size_t width);
