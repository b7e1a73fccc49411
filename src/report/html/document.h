/* The head, style sheet, script and footer of the HTML report. */
#pragma once

#include "report/html/chart.h"

/* Writes the head, the title and the conclusion, `verdict`. `facts` says what was run. */
void ms_document_open(ms_text *out, const char *kind, const char *subject, const char *verdict,
                      const char *facts);

/* Writes nothing if there are no plots. */
void ms_document_plots(ms_text *out, const ms_plot_list *plots);

/* Writes the command and seed that repeat the run, and ends the document. */
void ms_document_close(ms_text *out, const ms_options *options);
