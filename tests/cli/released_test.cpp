// What earlier releases stored and printed. The fixtures were written by those releases, from
// made-up jobs, and are never made again.
#include "support/program.h"

namespace jobfit {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

void use_store_of_schema(int schema, Program& program) {
  const std::string fixture =
      fmt::format("{}/tests/fixtures/store-schema-{}.db.gz", JOBFIT_SOURCE_DIR, schema);
  program.environment["JOBFIT_DB"] =
      program.write("old.db", output_of(run_command({"gzip", "-dc", fixture})));
}

TEST(Released, AStoreOfSchemaTwoOpensWithItsJobsAndItsModel) {
  Program program;
  use_store_of_schema(2, program);
  EXPECT_EQ(program.json({"report"})["total"]["jobs"], 700);
  EXPECT_THAT(program.output({"export"}),
              HasSubstr("\n700,u2,,count,,1700420000,1700420000,1700421646,COMPLETED,4,1,0,"
                        "17179869184,36000,2342806799,4938,,,,,,,,,1646,,,,,trace,trace,,"));
  const auto advice = program.json(
      {"advise", "--user", "u1", "-J", "align", "-c4", "--mem=16G", "-t", "600", "--wrap", "x"});
  EXPECT_EQ(advice["model_version"], 1);
  EXPECT_NEAR(advice["memory"]["recommended_bytes"], 1205862400, 1e8);
  EXPECT_NEAR(advice["time"]["recommended_s"], 1320, 120);
}

TEST(Released, TheCommandThatUpgradesAStoreSaysSo) {
  for (const char* command : {"report", "backtest"}) {
    Program program;
    use_store_of_schema(7, program);
    EXPECT_THAT(program.run({command}).err, HasSubstr("upgraded the store from schema version 7"));
    EXPECT_THAT(program.run({command}).err, testing::Not(HasSubstr("upgraded")));
  }
  EXPECT_THAT(Program().run({"token", "create", "a"}).err, testing::Not(HasSubstr("upgraded")));
}

TEST(Released, AStoreOfSchemaSevenOpensWhole) {
  Program program;
  use_store_of_schema(7, program);
  const auto report = program.json({"report"});
  EXPECT_EQ(report["total"]["jobs"], 701);
  EXPECT_NEAR(report["total"]["cost"]["allocated"], 39.31, 0.01);
  EXPECT_EQ(report["advice"]["saved_memory_byte_s"], 12 * kGiB * 500);
  const auto advice = program.json(
      {"advise", "--user", "alice", "-J", "fold", "-c4", "--mem=16G", "-t", "600", "--wrap", "x"});
  EXPECT_EQ(advice["model_version"], 1);
  EXPECT_NEAR(advice["memory"]["recommended_bytes"], 3774873600, 4e8);
  EXPECT_THAT(program.output({"show", "1"}),
              testing::AllOf(HasSubstr("Busiest  bwa"), HasSubstr("in load_batch at data.py:88")));
  EXPECT_THAT(program.output({"token", "list"}), HasSubstr("23df308b930d  alice"));
  EXPECT_EQ(program.json({"audit", "--verify"})["entries"], 7);
  // Its submission was waiting for this record.
  program.import("id,user,name,submit,start,end,state\n702,alice,fold,1798224606,,,PENDING\n");
  EXPECT_EQ(program.json({"jobs", "--search", "702"})["jobs"].at(0)["advised_time_limit_s"], 1200);
}

TEST(Released, TheColumnsOfJobsKeepTheirPlaces) {
  EXPECT_THAT(
      Program().output({"jobs", "--csv"}),
      StartsWith(
          "id,user,account,name,partition,submit,start,end,state,cpus,nodes,gpus,"
          "mem_request_bytes,time_limit_s,mem_peak_bytes,cpu_time_s,input_bytes,cluster,"
          "raw_id,qos,features,gpu_model,node_list,cpus_requested,elapsed_s,exit_code,"
          "exit_signal,oom_steps,mem_node_peak_bytes,mem_source,cpu_source,gpu_time_s,"
          "gpu_mem_peak_bytes,elements,states,cpu_efficiency,mem_efficiency,gpu_efficiency,"
          "time_limit_accuracy,cost_allocated,cost_wasted,cost_failed,cost_avoidable,notes"));
}

}  // namespace
}  // namespace jobfit
