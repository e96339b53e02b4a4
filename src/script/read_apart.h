#pragma once

#include "script/job_start.h"

// Reading a job in a Worker, so that a file system that hangs costs its caller only a deadline.

namespace jobfit::script {

/// `start` is called in the worker, since even the name of the current folder can hang. `indices`
/// are the elements of an array to read, in their order.
Reading read_apart(const std::function<JobStart()>& start, std::span<const int64_t> indices,
                   Millis patience);

/// The checks and the gaps alone, as a worker's come: few, short, printable and without secrets.
Reading notes_to_show(const Reading& found);

}  // namespace jobfit::script
