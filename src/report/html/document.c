#include "report/html/document.h"

#include "report/html/markup.h"

#include <inttypes.h>

enum { LONGEST_SUBJECT = 80, LONGEST_SENTENCES = 2000, LONGEST_COMMAND = 200000 };

/* The content security policy stops the browser from making any network request. */
static const char HEAD[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n";

static const char STYLE[] =
    "<style>\n"
    ":root{color-scheme:light dark;--paper:#fff;--ink:#1c2128;--soft:#59636e;--rule:#d9dee4;"
    "--tint:#eef5fb;--accent:#0072b2;--shade:#f5f6f8}\n"
    "@media screen and (prefers-color-scheme:dark){\n"
    ":root{--paper:#14181d;--ink:#e3e8ee;--soft:#9ba6b2;--rule:#333b45;--tint:#182838;"
    "--accent:#3d94e6;--shade:#1d232a}\n"
    "[stroke=\"#0072b2\"]{stroke:var(--accent)}[fill=\"#0072b2\"]{fill:var(--accent)}\n"
    "[stroke=\"#56b4e9\"]{stroke:#b5e2fa}[fill=\"#56b4e9\"]{fill:#b5e2fa}}\n"
    "body{margin:0 auto;padding:1.5rem 1rem;max-width:62rem;background:var(--paper);"
    "color:var(--ink);font:15px/1.5 system-ui,sans-serif;overflow-wrap:anywhere}\n"
    "h1{font-size:1.4rem;margin:0 0 .8rem}h1 span{color:var(--soft);font-weight:400}\n"
    "h2{font-size:1.15rem;margin:2rem 0 .6rem;padding-bottom:.2rem;"
    "border-bottom:1px solid var(--rule)}\n"
    "h3{font-size:1rem;margin:1.3rem 0 .4rem}p,ul{margin:.5rem 0}ul{padding-left:1.3rem}\n"
    ".verdict{font-size:1.08rem;padding:.8rem 1rem;background:var(--tint);"
    "border-left:4px solid var(--accent);border-radius:4px}\n"
    ".aside,figcaption span,footer p{color:var(--soft);font-size:.87rem}\n"
    ".warnings{margin:1rem 0;padding:0 1rem;border-left:4px solid #e69f00;font-size:.93rem}\n"
    ".warnings h3:first-child{margin-top:0}.scroll{overflow-x:auto;margin:.5rem 0}\n"
    "table{border-collapse:collapse;font-size:.9rem;font-variant-numeric:tabular-nums}\n"
    "#ranking table{width:100%}#ranking :is(th,td){padding:.3rem .35rem}\n"
    "#ranking td.text{white-space:normal;overflow-wrap:normal}\n"
    "#ranking td:nth-child(3){white-space:nowrap}\n"
    "#ranking td:nth-child(2){width:40%;max-width:0;min-width:11rem;overflow-wrap:anywhere}\n"
    "#ranking .model{width:auto;max-width:none}\n"
    "@media screen and (min-width:60rem){#ranking .scroll:has(th:nth-child(15)){zoom:.8}\n"
    "#ranking .scroll:has(th:nth-child(19)){zoom:.65}\n"
    "#ranking .scroll:has(th:nth-child(23)){zoom:.55}\n"
    "#ranking .scroll:has(th:nth-child(26)){zoom:.48}\n"
    "#ranking .scroll:has(th:nth-child(30)){zoom:.42}}\n"
    "th,td{padding:.3rem .6rem;text-align:right;white-space:nowrap;"
    "border-bottom:1px solid var(--rule)}\n"
    "th{border-bottom-color:var(--soft)}.text{text-align:left}\n"
    "th button{all:unset;cursor:pointer}th button:focus-visible{outline:2px solid var(--accent)}\n"
    "[aria-sort=ascending] button::after{content:\" ▲\";font-size:.7em}\n"
    "[aria-sort=descending] button::after{content:\" ▼\";font-size:.7em}\n"
    ".chosen{background:var(--tint)}\n"
    ".model{width:max-content;max-width:min(28rem,48vw);white-space:normal;overflow:auto hidden;"
    "padding:.15rem 0}\n"
    ".alone .model{max-width:100%;font-size:1.15rem}\n"
    ".model b{margin-right:.5em}.model small{display:block;color:var(--soft)}\n"
    "math{font-size:1.1em;math-style:normal;padding:.15em 0;font-family:'STIX Two Math',"
    "'Cambria Math','Latin Modern Math','DejaVu Math TeX Gyre',math}\n"
    "code,pre{font:.85rem/1.4 ui-monospace,monospace}\n"
    "pre{margin:.3rem 0;padding:.6rem .8rem;background:var(--shade);border-radius:4px;"
    "white-space:pre-wrap;max-height:20rem;overflow:auto}\n"
    ".plots{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(24rem,100%),1fr));"
    "gap:1.5rem 2rem}\n"
    "figure{margin:0;min-width:0}figcaption b,figcaption span{display:block}\n"
    "svg{width:100%;max-width:34rem;height:auto;color:var(--ink)}\n"
    ".wide{grid-column:1/-1;overflow-x:auto}.wide svg{width:auto;max-width:none}\n"
    "@media print{body{max-width:none;padding:0;font-size:10pt}\n"
    "html{font-size:12px;print-color-adjust:exact}.plots{grid-template-columns:1fr 1fr}\n"
    "figure,tr,pre{break-inside:avoid}h2,h3{break-after:avoid}pre{max-height:none}\n"
    "th,td{padding:.2rem .3rem}td.text{white-space:normal}.wide svg{max-width:100%}\n"
    ".scroll,.model{overflow:visible}\n"
    ".scroll:has(th:nth-child(14)){zoom:.7}.scroll:has(th:nth-child(20)){zoom:.48}}\n"
    "</style>\n";

/* Makes tables sortable. Missing values go last, and ties keep their original order. */
static const char SCRIPT[] =
    "<script>\n"
    "for (const table of document.querySelectorAll('table')) {\n"
    "  const body = table.tBodies[0], rows = [...body.rows];\n"
    "  const heads = [...table.tHead.rows[0].cells];\n"
    "  heads.forEach((head, column) => {\n"
    "    if (rows.length < 2 || !head.textContent) return;\n"
    "    const button = document.createElement('button');\n"
    "    button.append(...head.childNodes);\n"
    "    head.append(button);\n"
    "    const text = row => row.cells[column].textContent;\n"
    "    const number = row => Number(\n"
    "      text(row).replace('<0.001', '0.0001').replace('inf', 'Infinity') || NaN);\n"
    "    head.onclick = () => {\n"
    "      const sign = head.getAttribute('aria-sort') == 'ascending' ? -1 : 1;\n"
    "      heads.forEach(other => other.removeAttribute('aria-sort'));\n"
    "      head.setAttribute('aria-sort', sign > 0 ? 'ascending' : 'descending');\n"
    "      body.append(...[...rows].sort((a, b) => head.classList.contains('text')\n"
    "        ? !text(a) - !text(b) || sign * text(a).localeCompare(text(b), 'en', {numeric: "
    "true})\n"
    "        : isNaN(number(a)) - isNaN(number(b)) || sign * (number(a) - number(b)) || 0));\n"
    "    };\n"
    "  });\n"
    "}\n"
    "</script>\n";

static void write_between(ms_text *out, const char *before, const char *text, size_t width,
                          const char *after)
{
    ms_text_add(out, before);
    ms_markup_fitted(out, text, width);
    ms_text_add(out, after);
}

void ms_document_open(ms_text *out, const char *kind, const char *subject, const char *verdict,
                      const char *facts)
{
    ms_text_printf(out, "%s<title>%s ", HEAD, kind);
    write_between(out, "", subject, LONGEST_SUBJECT, "</title>\n");
    ms_text_printf(out, "%s</head>\n<body>\n<header>\n<h1><span>%s</span> ", STYLE, kind);
    write_between(out, "", subject, LONGEST_SUBJECT, "</h1>\n");
    write_between(out, "<p class=\"verdict\">", verdict, LONGEST_SENTENCES, "</p>\n");
    write_between(out, "<p class=\"aside\">", facts, LONGEST_SENTENCES,
                  "</p>\n</header>\n<main>\n");
}

void ms_document_plots(ms_text *out, const ms_plot_list *plots)
{
    if (plots->count == 0)
        return;
    ms_text_add(out, "<h2>Plots</h2>\n<div class=\"plots\">\n");
    for (size_t i = 0; i < plots->count; i++) {
        const ms_svg_plot *plot = &plots->items[i];
        ms_text_printf(out, "<figure id=\"plot-%s\"%s>\n", plot->name,
                       plot->is_wide ? " class=\"wide\"" : "");
        write_between(out, "<figcaption><b>", plot->title, LONGEST_SENTENCES, "</b> ");
        write_between(out, "<span>", plot->caption, LONGEST_SENTENCES, "</span></figcaption>\n");
        ms_text_printf(out, "%s</figure>\n", plot->svg);
    }
    ms_text_add(out, "</div>\n");
}

void ms_document_close(ms_text *out, const ms_options *options)
{
    ms_text_add(out, "</main>\n<footer>\n<h2>To repeat this run</h2>\n");
    if (options->command)
        write_between(out, "<pre>", options->command, LONGEST_COMMAND, "</pre>\n");
    ms_text_printf(out, "<p>Seed %" PRId64 ", modsel %s.</p>\n</footer>\n%s</body>\n</html>\n",
                   options->seed, modsel_version(), SCRIPT);
}
