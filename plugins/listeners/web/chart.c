/* Draws run times. Positions are percentages, so the chart fits any screen and its text keeps its
 * size. */
#include "chart.h"

#include "time/duration.h"
#include "time/instant.h"
#include "util/basics.h"

enum { FEWEST_PLACES = 24, MAX_BARS = 100 };

/* In percent of the chart's height, and as a part of a bar's place. */
#define LOWEST_BAR 1.5
#define BAR_WIDTH  0.8

static tickbox_duration time_taken(const tickbox_record *record)
{
    return TB_MAX(record->ended - record->started, 0);
}

static void write_bar(struct page *page, const tickbox_record *run, double x, double width,
                      tickbox_duration longest)
{
    const char *const outcome = tickbox_outcome_name(run->outcome);
    const double height = TB_MAX(100.0 * (double)time_taken(run) / (double)longest, LOWEST_BAR);

    page_link(page, run->job, run->id);
    page_format(page,
                "<title>%s: %s, for %s</title><rect class=\"bar %s\" x=\"%.2f%%\" y=\"%.2f%%\" "
                "width=\"%.2f%%\" height=\"%.2f%%\"/></a>\n",
                outcome, tb_instant_format(run->started, page->zone, TB_INSTANT_PLAIN).text,
                tb_duration_format_roughly(time_taken(run)).text, outcome, x, 100 - height, width,
                height);
}

void chart_write(struct page *page, const tickbox_record *records, size_t count)
{
    const tickbox_record *runs[MAX_BARS]; /* the newest first */
    tickbox_duration longest = 1;
    size_t bars = 0;

    while (count-- > 0 && bars < MAX_BARS) {
        if (records[count].started == TICKBOX_NEVER || records[count].ended == TICKBOX_NEVER)
            continue;
        runs[bars++] = &records[count];
        longest = TB_MAX(longest, time_taken(&records[count]));
    }
    if (bars == 0)
        return;

    const double place = 100.0 / (double)TB_MAX(bars, (size_t)FEWEST_PLACES);

    page_format(page,
                "<section><h2>Run times</h2>\n<div class=\"chart\"><div class=\"scale\">"
                "<span>%s</span><span>%s</span><span>0</span></div>\n<svg>\n",
                tb_duration_format_roughly(longest).text,
                tb_duration_format_roughly(longest / 2).text);
    for (int y = 0; y <= 100; y += 50)
        page_format(page, "<line class=\"grid\" x2=\"100%%\" y1=\"%d%%\" y2=\"%d%%\"/>\n", y, y);
    for (size_t i = 0; i < bars; i++)
        write_bar(page, runs[i], 100 - (double)(i + 1) * place, place * BAR_WIDTH, longest);
    page_format(page, "</svg></div>\n<p class=\"dim\">%zu run%s since ", bars,
                bars == 1 ? "" : "s");
    page_instant(page, runs[bars - 1]->started);
    page_add(page, ", the newest on the right.</p></section>\n");
}
