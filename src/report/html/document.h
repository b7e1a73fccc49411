/* The head, style sheet, script and footer of the HTML report. */
#pragma once

#include "report/html/chart.h"

/* Up to and including the verdict. `facts` says what was run. */
void ms_document_open(ms_text *out, const char *kind, const char *subject, const char *verdict,
                      const char *facts);

/* Writes nothing if there are no plots. */
void ms_document_plots(ms_text *out, const ms_plot_list *plots);

/* How to repeat the run, and the end. */
void ms_document_close(ms_text *out, const ms_options *options);
