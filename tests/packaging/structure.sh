#!/bin/bash
# The rules that the source tree, the headers and the shared library keep.
# shellcheck source=../system/lib.sh
source "$TEST_SOURCE_DIR/tests/system/lib.sh"

LAYERS='util time schedule process engine event runlog job store inspect plugin config render api cli'
LIBRARY=$TEST_BUILD_DIR/core/.libs/libtickbox.so
INCLUDE=$TEST_SOURCE_DIR/core/include

# compile_alone HEADER COMPILER...
compile_alone() {
    echo "#include <tickbox/$1>" |
        "${@:2}" -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror -fsyntax-only -I"$INCLUDE" -
}

each_header_compiles_alone_as_c11_and_as_cxx17() {
    local header
    for header in tickbox.h plugin.h store.h; do
        # shellcheck disable=SC2086 # a compiler may come with options
        compile_alone "$header" $CC -x c -std=c11 -Wstrict-prototypes
        # shellcheck disable=SC2086
        compile_alone "$header" $CXX -x c++ -std=c++17 -Wold-style-cast
    done
    # shellcheck disable=SC2086
    compile_alone tickbox.hpp $CXX -x c++ -std=c++17 -Wold-style-cast
}

the_library_exports_exactly_the_functions_of_its_header() {
    $CC -E -P "$INCLUDE/tickbox/tickbox.h" | grep -v '^typedef' | grep -oE '\btickbox_\w+\(' |
        tr -d '(' | sort >declared
    nm --dynamic --defined-only --without-symbol-versions "$LIBRARY" |
        awk '$2 != "A" { print $3 }' | sort >exported
    expect_contains declared tickbox_timer_schedule
    diff declared exported

    nm --extern-only --defined-only "$TEST_BUILD_DIR/core/libtickbox.a" |
        awk 'NF == 3 && $3 !~ /^_/ { print $3 }' | sort | diff declared -
}

the_library_neither_prints_nor_exits() {
    nm --dynamic --undefined-only --without-symbol-versions "$LIBRARY" | awk '{ print $2 }' >imports
    expect_contains imports pthread_create
    expect_status 1 grep -xE 'stdout|stderr|(__)?v?printf(_chk)?|puts|perror|exit' imports
}

# find_includes PATTERN FOLDER...: of files whose path starts with the extended regular expression.
find_includes() {
    (cd "$TEST_SOURCE_DIR" && grep -rnE --include='*.[ch]' "^# *include *[\"<]($1)" "${@:2}")
}

a_folder_of_the_core_includes_only_those_before_it() {
    local layer later=$LAYERS
    expect_status 0 find_includes util/ core/cli
    for layer in $LAYERS; do
        later=${later#*"$layer"}
        expect_status 1 find_includes "(\.\.|core|plugins|jobs|tests${later// /|})/" "core/$layer"
    done
    expect_equal "$(cd "$TEST_SOURCE_DIR/core" && printf '%s\n' */ | tr -d / | sort | xargs)" \
        "$(tr ' ' '\n' <<<"$LAYERS include" | sort | xargs)"
}

plugins_and_jobs_include_nothing_of_the_core_but_the_plugin_header() {
    expect_status 0 find_includes tickbox/plugin.h plugins jobs
    expect_status 0 find_includes "(\.\./)*(core|${LAYERS// /|})/|tickbox/tickbox.h" plugins jobs

    # Except for what they link in from a private archive.
    mv out includes
    expect_status 1 grep -vE -e '^jobs/(command|mail)/.*"(process/|util/error.h)' \
        -e '^jobs/(http|mail)/.*"(render|time|util)/' \
        -e '^plugins/listeners/web/.*"(render|time|util)/' includes
}

# Prints the lines without their indentation, which an excerpt need not keep.
unindent() {
    sed 's/^[[:space:]]*//' "$@"
}

# check_excerpts PAGE
check_excerpts() {
    local line previous='' file='' excerpt='' number=0
    while IFS= read -r line; do
        number=$((number + 1))
        if [[ -n $file && $line == '```' ]]; then
            [[ $(unindent "$TEST_SOURCE_DIR/$file") == *"${excerpt%$'\n'}"* ]] ||
                fail "$1:$number: the block that ends here is not an excerpt of $file"
            file='' excerpt=''
        elif [[ -n $file ]]; then
            excerpt+=$line$'\n'
        elif [[ $line == '```c' || $line == '```cpp' || $line == '```cmake' ]]; then
            [[ $previous =~ ^'<!-- from '([^ ]+)' -->'$ ]] ||
                fail "$1:$number: the line before must be <!-- from FILE -->"
            file=${BASH_REMATCH[1]}
        fi
        previous=$line
    done < <(unindent "$1")
}

each_c_block_in_the_docs_is_an_excerpt_of_the_file_that_it_names() {
    local page
    for page in "$TEST_SOURCE_DIR"/{README.md,docs/*.md}; do
        [[ ! -f $page ]] || check_excerpts "$page"
    done

    # shellcheck disable=SC2016 # Markdown, not a command
    printf '<!-- from tests/abi/batch.c -->\n```c\nint not_there;\n```\n' >stale.md
    ! (check_excerpts stale.md 2>err) || fail 'a stale excerpt passed'
    expect_contains err 'not an excerpt'
}

run_scenarios \
    each_header_compiles_alone_as_c11_and_as_cxx17 \
    the_library_exports_exactly_the_functions_of_its_header \
    the_library_neither_prints_nor_exits \
    a_folder_of_the_core_includes_only_those_before_it \
    plugins_and_jobs_include_nothing_of_the_core_but_the_plugin_header \
    each_c_block_in_the_docs_is_an_excerpt_of_the_file_that_it_names
