// Questions about the standard descriptors.
#pragma once

namespace bobbin::cli {

// Whether another program reads what is written to `fd`, and may pass it on to our terminal.
bool is_pipe(int fd);

// Whether `fd` is a file or pipe with anything left to read, now or later.
bool has_input(int fd);

// Whether what is written to `fd` becomes data, in a file or a pipe, and is not just shown or lost.
bool keeps_output(int fd);

// Whether the terminal `fd` belongs to another job at the moment, so that we must leave it alone.
bool in_background(int fd);

}  // namespace bobbin::cli
