#include "script/tools.h"

#include <array>
#include <unordered_map>

#include "base/text.h"

namespace jobfit::script {
namespace {

using enum Tool::Flag;
constexpr unsigned kFilter = kSerial | kTidy;
constexpr unsigned kSuite = kLocal | kSubcommands;
constexpr auto kAny = std::nullopt;

constexpr auto kTools = std::to_array<Tool>({
    {"cat|tac|nl|rev|cksum|md5sum|sha1sum|sha256sum|sha512sum|b2sum|wc", kMinor, "i", ""},
    {"head|tail", kMinor, "i", "nc"},
    {"cut|paste", kMinor, "i", "bcdf", "", "-d:t -f:t -c:t -b:t"},
    {"uniq", kMinor, "io", "fsw"},
    {"tr", kMinor, "t", ""},
    {"tee", kMinor, "o", ""},
    {"grep|egrep|fgrep|zgrep", kMinor, "ti", "efmABC", "", "-e:t -f:i --include:t --exclude:t"},
    {"sed", kMinor, "ti", "ef", "", "-e:t -f:i"},
    {"zcat|bzcat|xzcat|zstdcat", kFilter, "i", ""},
    {"awk|gawk|mawk", kSerial, "ti", "Fvf", "", "-F:t -v:t -f:i"},
    {"jq", kFilter, "tg", "f"},
    {"sort", kLocal | kTidy, "i", "kotST", "--parallel", "-S:b --buffer-size:b -T:o -k:t -t:t"},
    {"join|comm", kFilter, "i", "12aejotv", "", "-o:t -t:t -e:t"},
    {"diff|cmp", kFilter, "i", "CUinx"},
    {"shuf", kFilter, "g", "ino"},
    {"split", kSerial, "io", "abClnt"},
    {"dd", kFilter},
    {"tar", kLocal, "g", "bCfITX", "", "-f:i --file:i -C:o --directory:o -I:t --exclude:t"},
    {"zip", kSerial | kTidy, "og", "xP", "", "-x:t -P:t"},
    {"unzip", kSerial, "gt", "dP", "", "-d:o -P:t"},
    {"gzip|gunzip", kFilter, "i", "S", "", "", ".gz", 6},
    {"bgzip", kFilter, "i", "@Il", "-@ --threads", "-I:o", ".gz"},
    {"pigz|unpigz", kLocal | kTidy, "i", "bpS", "-p --processes", "", ".gz", 6},
    {"bzip2|bunzip2", kFilter, "i", "", "", "", ".bz2", 9},
    {"pbzip2|lbzip2", kLocal | kTidy, "i", "bmnp", "-p -n", "", ".bz2", 9},
    {"xz|unxz", kLocal | kTidy, "i", "CFMST", "-T --threads", "", ".xz", 6},
    {"zstd|unzstd", kLocal | kTidy, "i", "BDMoT", "-T --threads", "-D:i", ".zst", 3},
    {"lz4", kLocal | kTidy, "io", "BDT", "-T", "", ".lz4", 1},
    {"lzip", kFilter, "i", "bmosS", "", "", ".lz", 6},
    {"brotli", kFilter, "i", "oqSw", "", "", ".br"},
    {"7z|7za|7zr", kSuite},
    {"7z a|7za a|7zr a", kLocal, "og"},
    {"sqlite3", kLocal, "gt"},
    {"duckdb", kLocal, "gt", kAny, "", "-c:t"},
    {"gcc|g++|cc|c++|clang|clang++|gfortran|rustc", kLocal, "g", kAny, "", "-I:t -L:t -l:t -D:t"},
    {"make|ninja", 0, "t", "CfjlI", "-j --jobs", "-C:t -f:t"},
    {"ffmpeg", 0, "o", kAny, "-threads", "-i:g"},
    {"bwa|bwa-mem2", kSuite},
    {"bwa mem|bwa-mem2 mem", kFilter, "xi", "ABcdDEGhHIkKLmNoOQrRstTUvwWxXy", "-t", "-R:t -O:p"},
    {"bwa aln", kFilter, "xi", "BdeEfiklmMnoOqRt", "-t", "-f:o -o:p"},
    {"bwa index|bwa-mem2 index", kFilter | kAddsEnding, "i", "abp", "", "-p:o"},
    {"bowtie2|hisat2", kSerial, "g", kAny, "-p --threads", "-x:x -1:i -2:i -U:i -S:o"},
    {"bowtie2-build|hisat2-build", kFilter, "io", kAny, "--threads -p"},
    {"minimap2", kLocal | kTidy, "i", "ABCdEfFgGIkKmMnNoOprRstTuUwxz", "-t", "-d:o -R:t -O:p"},
    {"STAR", kSerial, "g", kAny, "--runThreadN", "--genomeDir:g --readFilesIn:i"},
    {"samtools|bcftools", kSerial | kSubcommands, "g", kAny, "-@ --threads", "-O:p -r:t"},
    {"samtools sort", kFilter, "i", "@KlmoOtT", "-@ --threads", "-m:b -T:o -O:p"},
    {"samtools view", kFilter, "it", "@dDefFGlLmNoOqrRstTUx", "-@ --threads",
     "-O:p -T:i -L:i -U:o -e:t -r:t -f:t -F:t"},
    {"samtools index", kFilter | kAddsEnding, "io", "@mo", "-@ --threads"},
    {"samtools faidx", kFilter | kAddsEnding, "it", "@nor", "-@ --threads"},
    {"samtools merge", kFilter, "oi", "@bhlLoORst", "-@ --threads", "-O:p"},
    {"samtools markdup|samtools fixmate", kFilter, "io", "@dflOT", "-@ --threads",
     "-f:o -T:o -O:p"},
    {"samtools fastq|samtools fasta", kFilter, "i", "@012cfFosT", "-@ --threads",
     "-0:o -1:o -2:o -s:o"},
    {"samtools mpileup|samtools depth|samtools flagstat|samtools stats", kFilter, "i", "@bCdflqQro",
     "-@ --threads", "-f:i -r:t"},
    {"tabix", kSerial | kAddsEnding, "it", "bcepRsST"},
    {"bedtools|seqtk", kSerial | kSubcommands},
    {"seqkit", kSuite, "g", kAny, "-j --threads"},
    {"blastn|blastp|blastx|tblastn|tblastx", kFilter, "g", kAny, "-num_threads",
     "-db:x -query:i -subject:i -outfmt:t"},
    {"makeblastdb", kSerial | kAddsEnding},
    {"diamond", kSuite, "g", kAny, "--threads -p", "-d:x --db:x -q:i --query:i"},
    {"diamond makedb", kLocal, "g", kAny, "--threads -p", "-d:o --db:o"},
    {"hmmsearch|hmmscan", kLocal, "g", kAny, "--cpu", "--tblout:o --domtblout:o"},
    {"fastqc", kSerial, "i", kAny, "-t --threads"},
    {"fastp", kLocal, "g", kAny, "-w --thread", "-i:i -I:i -O:o -j:o -h:o --json:o --html:o"},
    {"cutadapt", kSerial, "g", kAny, "-j --cores", "-p:o -a:t -A:t -g:t -G:t"},
    {"salmon|kallisto|jellyfish", kSuite, "g", kAny, "--threads -t"},
    {"salmon index|kallisto index", kLocal, "g", kAny, "--threads", "-i:o --index:o"},
    {"kraken2|mafft|spades.py|megahit", kLocal, "g", kAny, "--threads --thread -t"},
    {"featureCounts", kSerial, "i", kAny, "-T", "-a:i"},
    {"plink|plink2", kLocal, "g", kAny, "--threads", "--bfile:x --pfile:x"},
    {"gatk|picard|cellranger|mmseqs|sambamba|dorado|qiime|openssl|cargo|go", kSubcommands},
    {"gmx|gmx_mpi", kSubcommands, "g", kAny, "-ntomp -nt", "-deffnm:t -cpi:o"},
    {"lmp|lmp_mpi|lmp_serial|pw.x|cp2k.psmp|vasp_std|namd2|namd3"},
    {"pmemd.cuda|pmemd.cuda.MPI", kNeedsGpu, "g", kAny, "", "-r:o -x:o"},
    {"nextflow|snakemake|cromwell|toil", kSubmits, "t"},
});

constexpr std::string_view kChores =
    ": alias basename bc cd chgrp chmod chown clear column date df dirname du echo env expr false "
    "file find free getconf groups hash hostname id ifconfig ip kill ldd logger ls lscpu lsmem "
    "mail mailx mkfifo mktemp nproc nvcc nvidia-smi pgrep printenv printf ps pwd quota readlink "
    "realpath rm rmdir rocm-smi sacct scancel scontrol seff seq set shopt sinfo sleep squeue sstat "
    "stat sync top touch trap tree true type ulimit umask uname uptime wait whereis which whoami "
    "yes";
constexpr std::string_view kFetchers =
    "aws curl gdown git globus gsutil install pip pip3 prefetch rclone sbcast scp sftp svn "
    "virtualenv wandb wget";

}  // namespace

std::optional<Role> Tool::role(std::string_view option) const {
  for (std::string_view rest = roles; !rest.empty();) {
    if (std::string_view entry = take_until(rest, ' '); take_until(entry, ':') == option) {
      return static_cast<Role>(entry.front());
    }
  }
  return std::nullopt;
}

const Tool* find_tool(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const Tool*> all;
    for (const Tool& tool : kTools) {
      for (std::string_view rest = tool.names; !rest.empty();) {
        all.emplace(take_until(rest, '|'), &tool);
      }
    }
    return all;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : found->second;
}

bool is_chore(std::string_view name) {
  return listed(kChores, name) || fetches_files(name);
}

bool fetches_files(std::string_view name) {
  return listed(kFetchers, name) || name == "nvcc";
}

}  // namespace jobfit::script
