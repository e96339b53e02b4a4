#include "script/measure.h"

#include "support/expect.h"

namespace jobfit::script {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

Result<std::string> measured(std::string_view text, const char* program = "/opt/jobfit") {
  return measured_script(text, {program, "/home/a b"});
}

TEST(MeasuredScript, AShellsFirstCommandKeepsItsLine) {
  for (const std::string start :
       {"#!/bin/sh\n", "#! /usr/bin/env -S bash -e\n#SBATCH -t5\n\n # x\n"}) {
    const std::string text = must(measured(start + "work\n#SBATCH -t9\n"));
    EXPECT_EQ(text, start +
                        "(XDG_DATA_HOME='/home/a b' /opt/jobfit run --attach $$ &) </dev/null "
                        ">/dev/null 2>&1; work\n#SBATCH -t9\n");
    EXPECT_EQ(must(measured(text)), text);
  }
}

TEST(MeasuredScript, AnotherInterpreterKeepsItsOneArgument) {
  const std::string text = must(measured("#!/usr/bin/perl -w -T\nprint;\n"));
  EXPECT_THAT(text, StartsWith("#!/usr/bin/env -S /bin/bash "));
  EXPECT_THAT(text, testing::EndsWith(" - /usr/bin/perl '-w -T'\nprint;\n"));
  EXPECT_EQ(must(measured(text)), text);
  EXPECT_THAT(must(measured("#!/bin/tcsh\nls\n", "/a b/jobfit")), HasSubstr("'(jobfit run"));
}

TEST(MeasuredScript, ItsSubmitLineLeadsToTheOriginal) {
  EXPECT_EQ(line_without_watcher("sbatch -D /x /tmp/jobfit-a1/jobfit-measured/home/a b/job.sh /in"),
            "sbatch -D /x /home/a b/job.sh /in");
  EXPECT_EQ(line_without_watcher("sbatch --wrap ls -l --wrap=" +
                                 must(measured_commands("ls -l", {"jobfit"}))),
            "sbatch --wrap ls -l");
  EXPECT_EQ(line_without_watcher("sbatch --wrap=ls"), "sbatch --wrap=ls");
}

TEST(MeasuredScript, WhatWouldChangeIsLeftAlone) {
  EXPECT_THAT(error_of(measured("#!/" + std::string(60, 'p') + "\nx\n")), HasSubstr("too long"));
  EXPECT_THAT(error_of(measured("#!/bin/sh\nscontrol show job $1 | grep Command=\n")),
              HasSubstr("its own path"));
  EXPECT_THAT(error_of(measured("#!/bin/sh\n# nothing\n")), HasSubstr("no command"));
  EXPECT_THAT(error_of(measured("ls\n")), HasSubstr("must start with #!"));
}

}  // namespace
}  // namespace jobfit::script
