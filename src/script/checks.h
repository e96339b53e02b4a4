#pragma once

#include "script/survey.h"

namespace jobfit::script {

/// Faults that the text of a batch script shows by itself.
std::vector<Check> check_text(std::string_view text, const std::string& file, Trees& trees);

/// Reports what sbatch would take, and Slurm could then not start: a missing interpreter, or a
/// missing folder for the log. Call it before the script is followed.
void check_start(Survey& survey, const Call& start, std::string_view text, const Submission& job);

/// Where what the job asks for does not fit what the script does.
std::vector<Check> check_request(const Signs& signs, const Submission& job,
                                 const std::string& file);

}  // namespace jobfit::script
