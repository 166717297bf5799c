/* Cutting what comes through a pipe into lines, in a fixed amount of memory. */
#ifndef TB_PROCESS_LINES_H
#define TB_PROCESS_LINES_H

#include <tickbox/tickbox.h>

enum { TB_LONGEST_LINE = 16384 };

/* Gets a line without its line break. It holds no NUL, and ends with one. */
typedef void tb_line_function(tickbox_stream stream, const char *line, void *argument);

/* Gets bytes as they were read, before they are cut. */
typedef void tb_bytes_function(tickbox_stream stream, const char *bytes, size_t size,
                               void *argument);

struct tb_lines {
    int fd; /* does not block; -1 after its end */
    tickbox_stream stream;
    tb_line_function *print;
    tb_bytes_function *copy; /* NULL, unless it is set after tb_lines_open() */
    void *argument;
    size_t length; /* of what has been read after the last line */
    char pending[TB_LONGEST_LINE + 2];
};

/* Takes the descriptor. */
void tb_lines_open(struct tb_lines *lines, int fd, tickbox_stream stream, tb_line_function *print,
                   void *argument);

/* Cuts bytes that came some other way, and prints half a line that is left. They need no `fd`. */
void tb_lines_add(struct tb_lines *lines, const char *bytes, size_t size);
void tb_lines_finish(struct tb_lines *lines);

/* Reads once, prints the whole lines, and returns the number of bytes. The end closes the pipe. */
size_t tb_lines_read(struct tb_lines *lines);

/* Prints all that is in the pipe now, even half a line. A writer cannot keep it going. */
void tb_lines_drain(struct tb_lines *lines);

/* Moves a place in a text back to where its UTF-8 character starts. */
size_t tb_character_start(const char *text, size_t place);

#endif
