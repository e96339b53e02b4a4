#include "script/secrets.h"

#include <gmock/gmock.h>

namespace jobfit::script {
namespace {

/// Made up, and put together here so that no scanner takes this file for a leak.
const std::string kRandom = std::string("q7Xv2LmZ9kTb4RwN") + "8cYd3HfJ6sPa1GuE";

TEST(Secrets, AreRemovedByNameFormOrCommand) {
  const std::pair<std::string, std::string> cases[] = {
      {"export HF_TOKEN=abc123", "export HF_TOKEN=[removed]"},
      {"DB_PASSWORD='two words' ./run", "DB_PASSWORD='[removed]' ./run"},
      {R"(PGPASSWORD="a\"b" psql)", R"(PGPASSWORD="[removed]" psql)"},
      {"AWS_SECRET_ACCESS_KEY=/a+b/c; run", "AWS_SECRET_ACCESS_KEY=[removed]; run"},
      {"setenv API_KEY abc", "setenv API_KEY [removed]"},
      {"train --api-key abc --epochs 3", "train --api-key [removed] --epochs 3"},
      {"train --hfToken=a&b|c x", "train --hfToken=[removed] x"},
      {"sbatch --export=ALL,PASS=a,b,N=2 j.sh", "sbatch --export=ALL,PASS=[removed],N=2 j.sh"},
      {R"({"client_secret": "abc", "n": 2})", R"({"client_secret": "[removed]", "n": 2})"},
      {R"(os.environ["WANDB_API_KEY"] = 'abc')", R"(os.environ["WANDB_API_KEY"] = '[removed]')"},
      {"  password: abc", "  password: [removed]"},
      {"x=${TOKEN:-abc}", "x=${TOKEN:-[removed]}"},
      {"HASHED_PASSWORD='$6$abc'", "HASHED_PASSWORD='[removed]'"},
      {"git clone https://me:p@ss@example.org/r", "git clone https://me:[removed]@example.org/r"},
      {"wget 'https://example.org/f?sig=abc&n=1'",
       "wget 'https://example.org/f?sig=[removed]&n=1'"},
      {"curl -H 'Authorization: Bearer abc' x", "curl -H 'Authorization: Bearer [removed]' x"},
      {"curl -u me:abc x", "curl -u [removed] x"},
      {"mysql -u me -pabc db", "mysql -u me -p[removed] db"},
      {"sshpass -p abc ssh x", "sshpass -p [removed] ssh x"},
      {"wandb login 0123abcd", "wandb login [removed]"},
      {"run ghp_" + kRandom, "run [removed]"},
      {"run eyJhbGciOi.eyJzdWIiOiIx.SflKxw x", "run [removed] x"},
      {"X=" + kRandom, "X=[removed]"},
      {"train \\\n  --api-key \\\n  abc \\\n  x", "train \\\n  --api-key \\\n  [removed] \\\n  x"},
      {"curl \\\n -u me:abc x", "curl \\\n -u [removed] x"},
      {"TOKEN=ab\\\ncd x", "TOKEN=[removed]\\\n x"},
      {"curl -ume:abc x", "curl -u[removed] x"},
      {"aws configure set aws_secret_access_key a/b",
       "aws configure set aws_secret_access_key [removed]"},
      {R"(wandb.login(key="abc"))", R"(wandb.login(key="[removed]"))"},
      {"train +wandb.key=abc", "train +wandb.key=[removed]"},
      {"set-token " + std::string(40, 'a'), "set-token [removed]"},
      {"git clone https://" + std::string(40, 'a') + "@example.org",
       "git clone https://[removed]@example.org"},
      {"get https://me:a/b@example.org/x", "get https://me:[removed]@example.org/x"},
      {"curl 'https://hooks.slack.com/services/T/B/x' y",
       "curl 'https://hooks.slack.com/services/[removed]' y"},
      {"curl https://api.telegram.org/bot1:a/send", "curl https://api.telegram.org/bot[removed]"},
      {"DBPASS=a GITHUBTOKEN=b", "DBPASS=[removed] GITHUBTOKEN=[removed]"},
      {"echo abc | docker login --password-stdin",
       "echo [removed] | docker login --password-stdin"},
      {"machine example.org login me password abc",
       "machine example.org login me password [removed]"},
      {"cat >k <<E\n-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----\nE\n",
       "cat >k <<E\n[removed]\n[removed]\n-----END RSA PRIVATE KEY-----\nE\n"},
  };
  for (const auto& [text, cleaned] : cases) {
    EXPECT_EQ(without_secrets(text), cleaned);
    EXPECT_EQ(without_secrets(cleaned), cleaned);
  }
}

TEST(Secrets, WhatDescribesTheJobStays) {
  for (const std::string text :
       {"#!/bin/bash\n#SBATCH -p gpu --mem=4G\n\nmkdir -p out\n", "export TOKEN=$(cat ~/.token)",
        "run --token \"$TOKEN\" --password-file /home/me/p", "PASSWORD=$1", "cd $PWD; PWD=/x",
        "train --max_tokens=512 --tokenizer=gpt2 --pad-token x --num-passes 3", "sort --key=2 data",
        "scanpy --batch_key sample", "https://example.org:8080/a@b",
        "git checkout 0123456789abcdef0123456789abcdef01234567",
        "bwa mem Homo_sapiens_GRCh38_dna_primary_assembly NA12878_S1_L001_R1_001.fastq",
        "java BaseRecalibratorSparkShardedWalker2", "hf_model_cache_directory_for_runs=/x",
        "echo the password is wrong", "token=", "BYPASS=1 x --lowpass 3",
        "git clone ssh://git@example.org/r", "a \\\n b\\"}) {
    EXPECT_EQ(without_secrets(text), text);
  }
}

}  // namespace
}  // namespace jobfit::script
