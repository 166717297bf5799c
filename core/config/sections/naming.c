/* Splitting a list of names, and finding what each names. */
#include "config/sections/naming.h"

#include "config/syntax/lines.h"

#include <stdlib.h>
#include <string.h>

/* Names may have commas and blanks of their own, so text is split only if it is no name itself. */
static void visit_names(const struct tb_naming *naming, char *text, bool may_have_commas)
{
    struct tb_change *const change = naming->change;
    struct tb_definition *const named = tb_model_find(change->model, naming->kind, text);
    const char *const separators = may_have_commas && strchr(text, ',') ? "," : TB_BLANKS;

    if (named) {
        naming->visit(naming, named);
    } else if (strpbrk(text, separators)) {
        for (char *item; (item = strsep(&text, separators));) {
            item = tb_trim(item);
            if (*item != '\0')
                visit_names(naming, item, false);
        }
    } else if (naming->visit_undefined) {
        naming->visit_undefined(naming, text);
    } else {
        tb_report_error(
            &change->report, naming->setting->place, "%s: there is no %s \"%.200s\"%s",
            naming->setting->name, tb_section_rules[naming->kind].word, text,
            tb_hint_from_table(&change->report, &change->model->names[naming->kind], text).text);
    }
}

void tb_naming_walk(const struct tb_naming *naming)
{
    char *const copy = strdup(naming->setting->value);

    if (!copy)
        tb_report_no_memory(&naming->change->report);
    else if (copy[strspn(copy, "," TB_BLANKS)] == '\0')
        tb_report_error(&naming->change->report, naming->setting->place, "%s: a name is missing",
                        naming->setting->name);
    else
        visit_names(naming, copy, true);
    free(copy);
}
