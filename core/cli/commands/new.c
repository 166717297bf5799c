/* tickbox new: a folder with a plugin's source, its Makefile and an INI file that uses it. */
#include "cli/command.h"
#include "util/basics.h"
#include "util/error.h"

#include <config.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { LONGEST_NAME = 64, MOST_FILES = 4 };

/* The files of core/cli/templates, which the build turns into strings. */
extern const char tb_template_makefile[], tb_template_job_c[], tb_template_job_ini[],
    tb_template_job_test_c[], tb_template_job_test_make[], tb_template_listener_c[],
    tb_template_listener_ini[], tb_template_executor_c[], tb_template_executor_ini[];

static const struct kind {
    const char *name;
    const char *source;
    const char *ini;
    const char *trial; /* what `make check` has tickbox do */
    const char *test;  /* the source of a unit test, or NULL */
} kinds[] = {
    {"job", tb_template_job_c, tb_template_job_ini, "try ./$(NAME).so", tb_template_job_test_c},
    {"executor", tb_template_executor_c, tb_template_executor_ini,
     "simulate -c $(NAME).ini --from 2030-01-01T09:00 --for 10s", NULL},
    {"listener", tb_template_listener_c, tb_template_listener_ini, "plugins ./$(NAME).so", NULL},
};

struct project {
    const struct kind *kind;
    const char *name;
    char paths[MOST_FILES][LONGEST_NAME + LONGEST_NAME + sizeof "/Makefile"];
};

/* The name goes into C, make, a shell and an INI file, and must be plain text in each. */
static bool is_plain(const char *name)
{
    const size_t length = strspn(name, LETTERS "0123456789-_");

    return strspn(name, LETTERS) > 0 && name[length] == '\0' && length <= LONGEST_NAME;
}

static void expand(struct tb_text *text, const char *pattern, const struct project *project)
{
    char libdir[] = TB_PLUGIN_DIR;
    const struct {
        const char *mark;
        const char *value;
    } fields[] = {
        {"@NAME@", project->name},
        {"@TRIAL@", project->kind->trial},
        {"@LIBDIR@", dirname(libdir)},
    };

    while (*pattern) {
        size_t i = 0;

        while (i < TB_COUNT(fields) && strncmp(pattern, fields[i].mark, strlen(fields[i].mark)))
            i++;
        if (i < TB_COUNT(fields)) {
            tb_text_add(text, fields[i].value);
            pattern += strlen(fields[i].mark);
        } else {
            tb_text_add_bytes(text, pattern++, 1);
        }
    }
}

static int write_file(const char *path, const char *pattern, const struct project *project)
{
    struct tb_text text = {0};
    FILE *const file = fopen(path, "wxe");

    if (!file)
        return tb_errno();

    expand(&text, pattern, project);
    if (pattern == tb_template_makefile && project->kind->test)
        tb_text_add(&text, tb_template_job_test_make);

    int result = text.failed ? -ENOMEM : 0;
    if (result == 0 && fputs(tb_text_string(&text), file) < 0)
        result = tb_errno();
    if (fclose(file) != 0 && result == 0)
        result = tb_errno();
    tb_text_free(&text);
    return result;
}

/* Writes all of it or nothing. The folder is new, so whatever is in it is ours to remove. */
static enum tb_exit write_project(struct project *project)
{
    const char *const name = project->name;
    const char *const templates[MOST_FILES] = {project->kind->source, project->kind->ini,
                                               tb_template_makefile, project->kind->test};

    (void)snprintf(project->paths[0], sizeof project->paths[0], "%s/%s.c", name, name);
    (void)snprintf(project->paths[1], sizeof project->paths[1], "%s/%s.ini", name, name);
    (void)snprintf(project->paths[2], sizeof project->paths[2], "%s/Makefile", name);
    (void)snprintf(project->paths[3], sizeof project->paths[3], "%s/%s_test.c", name, name);

    if (mkdir(name, 0777) != 0) {
        if (errno == EEXIST)
            return tb_complain(TB_EXIT_FAILURE, "%s exists already, and is left as it is", name);
        return tb_complain(TB_EXIT_FAILURE, "cannot make the folder %s: %s", name, strerror(errno));
    }

    for (size_t i = 0; i < MOST_FILES && templates[i]; i++) {
        const int result = write_file(project->paths[i], templates[i], project);

        if (result < 0) {
            for (size_t written = 0; written <= i; written++)
                (void)unlink(project->paths[written]);
            (void)rmdir(name);
            return tb_complain(TB_EXIT_FAILURE, "cannot write %s: %s", project->paths[i],
                               strerror(-result));
        }
    }
    return TB_EXIT_OK;
}

static enum tb_exit announce(const struct project *project)
{
    char installed[sizeof TB_PLUGIN_DIR + LONGEST_NAME + sizeof "/.so"];
    struct tb_text text = {0};

    (void)snprintf(installed, sizeof installed, "%s/%s.so", TB_PLUGIN_DIR, project->name);
    if (access(installed, F_OK) == 0)
        (void)tb_complain(TB_EXIT_OK, "warning: 'make install' would replace %s", installed);

    tb_text_format(&text, "Wrote %s, ", project->paths[0]);
    if (project->kind->test)
        tb_text_format(&text, "%s, ", project->paths[3]);
    tb_text_format(&text,
                   "%s and %s. Next:\n\n"
                   "    cd %s\n"
                   "    make check\n"
                   "    tickbox run -c %s.ini\n",
                   project->paths[1], project->paths[2], project->name, project->name);

    const enum tb_exit status = tb_print(&text);
    tb_text_free(&text);
    return status;
}

static enum tb_exit make_project(const struct tb_invocation *invocation)
{
    struct project project = {.name = invocation->operands[1]};

    for (size_t i = 0; i < TB_COUNT(kinds); i++) {
        if (strcmp(invocation->operands[0], kinds[i].name) == 0)
            project.kind = &kinds[i];
    }

    if (!project.kind)
        return tb_complain(TB_EXIT_USAGE,
                           "there is no template for \"%s\", only for job, executor and listener",
                           invocation->operands[0]);
    if (!is_plain(project.name))
        return tb_complain(TB_EXIT_USAGE,
                           "\"%s\" cannot name a plugin: begin with a letter, and use at most %d "
                           "letters, digits, - and _",
                           project.name, LONGEST_NAME);

    const enum tb_exit status = write_project(&project);
    return status == TB_EXIT_OK ? announce(&project) : status;
}

const struct tb_command tb_command_new = {
    .name = "new",
    .operands = "job|executor|listener NAME",
    .summary = "write a plugin project into the folder NAME",
    .min_operands = 2,
    .max_operands = 2,
    .run = make_project,
};
