#pragma once

#include "script/invocation.h"

namespace jobfit::script {

/// "python3.11" and "/usr/bin/python3" give "python"; any other path gives its last part.
std::string_view program_name(std::string_view word);
/// The interpreter that a #! line names, behind any env. Empty if there is no such line.
std::string interpreter_of(std::string_view text);
/// A site or a package manager installs programs there, and users do not.
bool is_public_path(std::string_view path);

/// The path of the executable that a bare name stands for: empty if there is none, and nullopt if
/// that cannot be told.
std::optional<std::string> look_up(Survey& survey, const Call& call, std::string_view name);
/// Marks which build of a public program it is, and reports an interpreter that is missing.
void identify(Survey& survey, const Call& call, bool is_interpreter);
/// Notes the variables that set how many threads a program starts.
void note_thread_variables(Survey& survey, const Call& call, bool may_use_threads);
/// Notes what an option or a setting asks of the allocation.
void note_demands(Survey& survey, const Call& call, std::string_view name, std::string_view value);

/// Reads a command that is not a shell's, a launcher or a chore.
void read_program(Survey& survey, const Call& call);

}  // namespace jobfit::script
