#include "script/read.h"

namespace jobfit::script {
namespace {

class InputReading : public ReadingTest {
 protected:
  InputReading() {
    file("a.txt", 1);
    file("home/e.txt", 50'000);
    file("b.txt", 20);
    file("data/c.fq", 300);
    file("data/deep/d.fq", 4000);
  }
};

TEST_F(InputReading, SettingsWithinAnOptionOrAHereDocumentAreFigures) {
  expect_traits(
      {{"sim -v column=3 --set pin=x --password a=1", "sim | sim column=3"},
       {"sim <<E\nPRAGMA cache_size = -2000;\nWHERE pin = 1234\nE", "sim | sim cache_size=2000"}});
}

TEST_F(InputReading, AnEarlierStagesResultIsAnInput) {
  file("results/x.out.bam", 700);
  expect_inputs({{"featureCounts -a a.txt -o c.txt results/x.out.bam", "701"},
                 {"sim results/x.out.bam > counts.tsv", "700"},
                 {"sim -i results/x.out.bam", "700"},
                 {"sim a.txt results/x.out.bam > run.log", "1"}});
}

TEST_F(InputReading, APasswordAfterALetterIsNoTrait) {
  for (const char* line :
       {"unzip -P word77 a.txt", "openssl enc -k word77", "ipmitool -P 7777", "sim --pin 7777"}) {
    EXPECT_EQ(shown(read(line).traits).find("77"), std::string::npos) << line;
  }
}

TEST_F(InputReading, SumsWhatTheJobReadsOnce) {
  std::filesystem::create_symlink("b.txt", "link.txt");
  expect_inputs({
      {"sim 5", "none"},
      {"sim a.txt --ref=b.txt in=data/c.fq", "321"},
      {"sim < b.txt", "20"},
      {"samtools flagstat -O tsv b.txt; samtools depth -G 256 b.txt", "20"},
      {"samtools markdup -m s b.txt a.txt", "20"},
      {"sqlite3 <<E\n.import --csv b.txt t\n.once a.txt\nSELECT t.x, 1.5 FROM t;\nE", "20"},
      {"cat a.txt b.txt | xz", "21"},
      {"sim b.txt ./b.txt link.txt; xz -k b.txt", "20"},
      {"sim --data data data/c.fq", "4300"},
      {"sim data/*/*.fq {a,b}.txt", "4021"},
      {"for f in data/*.fq a.txt; do gzip -k $f; done", "301"},
      {"find data -name '*.fq' | xargs -n 1 gzip -k", "4300"},
      {"cd data && sim c.fq ../a.txt", "301"},
      {"sim <(zcat b.txt)", "20"},
      {"sim . $HOME /tmp /dev/null", "none"},
      {"grep a.txt b.txt", "20"},
      {"tar czf x.tgz data", "4300"},
      {"sort -o b.txt b.txt", "20"},
      {"cp b.txt $TMPDIR/; cd $TMPDIR; sim b.txt", "20"},
      {"sim; w=/scratch/$SLURM_JOB_ID; cp -r data $w/; sim $w/data/c.fq", "300"},
  });
  EXPECT_EQ(shown(read("sim c.fq", "--chdir=data job.sh").traits), "sim | input=300");
}

TEST_F(InputReading, IsUnknownRatherThanPartial) {
  expect_inputs({
      {"xz a.txt gone.txt", "?"},
      {"sim a.txt $ELSEWHERE/x.dat", "?"},
      {"sim a.txt $(pick)", "?"},
      {"sim a.txt; source gone.sh", "?"},
      {"sim gone.dat", "?"},
      {"sim a.txt --output $ELSEWHERE/x --threads $N", "1"},
  });
}

TEST_F(InputReading, IgnoresWhatAnEarlierRunLeft) {
  const Cases cases = {
      {"sim b.txt > left.txt; xz -c left.txt", "20"},
      {"sim b.txt -o left.txt --tmp-dir left", "20"},
      {"sim b.txt | tee left.txt; sort left.txt", "20"},
      {"sim b.txt result.txt", "20"},
      {"sim b.txt; cat left.txt; cp left.txt a.txt", "20"},
      {"xz -k b.txt; xz -t b.txt.xz", "20"},
      {"xz -k b.*", "20"},
      {"mkdir -p left; sim b.txt left; sim --input left/x.bin", "20"},
      {"sim b.txt --outdir left; xz left/x.bin", "20"},
      {"sim data > data/log", "4300"},
      {"bwa index b.txt; bwa mem b.txt a.txt", "21"},
  };
  expect_inputs(cases);
  for (const char* name : {"left.txt", "result.txt", "left/x.bin", "data/log"}) {
    file(name, 50'000);
  }
  expect_inputs(cases);
  file("b.txt.xz", 50'000);
  expect_inputs(cases);
  file("b.txt.bwt", 50'000);
  EXPECT_EQ(input("bwa index b.txt; bwa mem b.txt a.txt"), "21");
}

TEST_F(InputReading, GivesEachOfSeveralInputsAFigure) {
  file("ref.1.bt2", 70);
  file("ref.rev.1.bt2", 30);
  expect_traits({
      {"bowtie2 -x ref -U data/c.fq -S a.txt",
       "bowtie2 | bowtie2 input1=100, bowtie2 input2=300, input=400"},
      {"grep -c x b.txt", "grep | input=20 | grep -c"},
      {"head -n 40 b.txt | sort", "sort | head -n=40, input=20"},
  });
}

using PythonReading = ReadingTest;

TEST_F(PythonReading, JoinsDefaultsSettingsAndTheCommandLine) {
  write("t.py", fixture("train.py"));
  file("data/train.bin", 700);
  file("model.pt", 9000);
  write("c.yaml",
        "train:\n  batch_size: 48\n  epochs: 3\n  precision: bf16\nwandb:\n  api_key: abc\n");
  write("c.toml", "[train]\nbatch_size = 48\nepochs = 3\nprecision = 'bf16'\n");
  write("config.json", R"({"train": {"batch_size": 48, "epochs": 3, "precision": "bf16"}})");
  EXPECT_EQ(shown(run("python3 t.py")),
            "python t.py | input=700, t.py batch_size=32, t.py epochs=10, t.py hidden=512, t.py "
            "layers=6, t.py num_workers=2, t.py workers=2 | import torch, t.py precision=fp32");
  for (const std::string name : {"c.yaml", "c.toml", "config.json"}) {
    EXPECT_EQ(shown(run("python3 t.py --amp -b 64 --workers=4 --config " + name)),
              "python t.py | input=700, t.py batch_size=64, t.py epochs=3, t.py hidden=512, t.py "
              "layers=6, t.py num_workers=4, t.py workers=4 | import torch, t.py amp, t.py "
              "precision=bf16");
  }
}

TEST_F(PythonReading, DigestsTheShapeOfTheCodeAndItsImports) {
  const auto code = [&](const char* main, const char* helper) {
    write("m.py", main);
    write("lib/util.py", helper);
    return run("python3 m.py").code;
  };
  const uint64_t first = code("from lib import util\nN = 5\nutil.f(N, 'a')", "def f(a, b): pass");
  EXPECT_NE(first, 0);
  EXPECT_EQ(code("'Doc.'\nfrom lib import util  # x\n\nN = -7.5\nutil.f(N,\n \"b\",)",
                 "def f(a, b):\n pass"),
            first);
  EXPECT_NE(code("from lib import util\nN = 5\nutil.g(N, 'a')", "def f(a, b): pass"), first);
  EXPECT_NE(code("from lib import util\nN = 5\nutil.f(N, 'a')", "def f(a, b): return a"), first);
  EXPECT_EQ(run("python3 gone.py").code, 0);
  EXPECT_TRUE(run("python3 gone.py").own_code);
}

TEST_F(PythonReading, FindsFilesAndNumbersInCode) {
  file("in.csv", 40);
  file("second.bin", 9000);
  write("s.yaml", "rows: 12\ntable: in.csv\n");
  write("pkg/base.py", "import numpy as np\nCHUNK = 2 ** 10\n");
  for (const char* code :
       {"import sys\nopen(sys.argv[1])\nopen(sys.argv[2], 'wb')",
        "from pathlib import Path\nROOT = Path(__file__).parent\nn = 'in'\n"
        "(ROOT / f'{n}.csv').read_text()\nPath('second.bin').write_bytes(b'')"}) {
    write("m.py", code);
    EXPECT_EQ(run("python3 m.py in.csv second.bin").input_size(), Bytes(40)) << code;
  }
  for (const auto& [code, traits] : Cases{
           {"import pandas as pd\npd.read_csv('in.csv', nrows=1_000)",
            "input=40, m.py nrows=1000 | import pandas"},
           {"cfg = yaml.safe_load(open('s.yaml'))\nopen(cfg['table'])", "input=40, m.py rows=12"},
           {"def f(part):\n  open(f'data/{part}.csv')", "input=?"},
           {"from pkg.base import CHUNK\nN = CHUNK // 2",
            "m.py chunk=1024, m.py n=512 | import numpy"},
           {"import os\nN = int(os.environ.get('N', 9))\nPASSWORD = 'abc'\nSEED = 4", "m.py n=9"},
           {"@click.option('--size', default=5)\ndef main(size): Forest(n_estimators=size * 2, "
            "axis=1)",
            "m.py n_estimators=10, m.py size=5"},
           {"a = zeros((3000, 3000))", "m.py zeros=3000"},
       }) {
    write("m.py", code);
    EXPECT_EQ(shown(run("python3 m.py")), std::string("python m.py | ") + traits) << code;
  }
  EXPECT_TRUE(run("python3 -m pkg.base").own_code);
}

TEST_F(PythonReading, ReadsCodeWithinTheScript) {
  expect_traits(
      {
          {"python3 -c \"import numpy; N = $1\"", "python -c | python n=5 | import numpy"},
          {"python3 - <<EOF\nN = $1 * 2\nEOF", "python -c | python n=10"},
          {"cat > x.py <<'EOF'\nN = 3\nEOF\npython3 x.py", "python x.py | x.py n=3"},
      },
      "job.sh 5");
  const std::string lines = "python3 <<EOF\nN = $1\nEOF\n";
  EXPECT_EQ(read_stored("#!/bin/sh\n" + lines, "", std::nullopt).key("a"),
            read(lines, "job.sh 5").traits.key("b"));
}

}  // namespace
}  // namespace jobfit::script
