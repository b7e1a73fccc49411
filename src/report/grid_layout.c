#include "report/grid_layout.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MAX_DECIMALS = 6 }; /* Smaller numbers are clearer with an exponent. */

int ms_grid_decimals(const ms_grid *grid, size_t column)
{
    ms_grid_kind kind = grid->columns.items[column].kind;
    double smallest = INFINITY, largest = 0;
    bool whole = true;
    for (size_t i = column; i < grid->cells.count; i += grid->columns.count) {
        double size = fabs(grid->cells.items[i].value);
        if (!isfinite(size) || size == 0)
            continue;
        smallest = fmin(smallest, size);
        largest = fmax(largest, size);
        whole = whole && size == floor(size);
    }
    if (kind != MS_GRID_MEASURE)
        return kind == MS_GRID_PROPORTION ? 3 : kind == MS_GRID_COUNT && whole ? 0 : 2;
    if (largest == 0)
        return 0;
    /* A number below a thousandth of the largest must not add decimals to the whole column. */
    double leading = largest < 1e3 * smallest ? smallest : fmax(smallest, fmin(largest / 1e3, 1));
    int decimals = 3 - (int)floor(log10(leading));
    return decimals > MAX_DECIMALS ? -1 : decimals < 0 ? 0 : decimals;
}

ms_digits ms_grid_rounded(ms_grid_kind kind, int decimals, double value)
{
    if (kind == MS_GRID_ESTIMATE || kind == MS_GRID_APPROXIMATE)
        return ms_rounded(value, kind == MS_GRID_APPROXIMATE ? 3 : MS_ESTIMATE_DIGITS);
    if (kind == MS_GRID_PROPORTION && value > 0 && value < 0.0005)
        return (ms_digits){"<0.001"};
    bool loses_digits =
        kind == MS_GRID_MEASURE && value != 0 && fabs(value) < 10 * pow(10, -decimals);
    if (decimals < 0 || loses_digits ||
        !(fabs(value) < (kind == MS_GRID_MEASURE && decimals > 0 ? 1e5 : 1e10)))
        return ms_rounded(value, loses_digits && decimals >= 0 ? 2 : 4);
    ms_digits result;
    snprintf(result.text, sizeof result.text, "%.*f", decimals, value == 0 ? 0 : value);
    return result;
}

bool ms_grid_next_panel(const ms_grid *grid, size_t page_width, ms_panel *panel)
{
    size_t keys = 0, used = 0;
    if (panel->last == grid->columns.count)
        return false;
    for (; keys < grid->columns.count && grid->columns.items[keys].is_key; keys++)
        used += MS_GRID_GAP + grid->widths[keys];
    panel->first = panel->last > keys ? panel->last : keys;
    for (panel->last = panel->first; panel->last < grid->columns.count; panel->last++) {
        used += MS_GRID_GAP + grid->widths[panel->last];
        if (used <= page_width || panel->last == panel->first || grid->streams)
            continue;
        /* A standard error stays in the same panel as its estimate. */
        if (strcmp(grid->columns.items[panel->last].title, "+/-") == 0 &&
            panel->last > panel->first + 1)
            panel->last--;
        break;
    }
    return true;
}
