"""The corpus's programs, and the ranges from which a run of each is drawn. Their sources are in jobs/."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Workload:
    # Executables and Python modules, as named in PACKAGES.
    needs: str
    # The kind and path of each input that is cut to the drawn size. Several share that size at random.
    inputs: str
    # The range of that size, before any compression.
    megabytes: tuple[float, float]
    # The values of each parameter, which are equally likely.
    parameters: dict[str, str]
    arguments: str = ""
    # With an indexer, ref/NAME/ has the genome that the parameter `reference` names, and its index.
    indexer: str = ""


# The Debian package of each executable, and the conda-forge package of each Python module.
PACKAGES = {
    "executable": {
        "bcftools": "bcftools", "bedtools": "bedtools", "bowtie2": "bowtie2", "bwa": "bwa", "bzip2": "bzip2",
        "fasttree": "fasttree", "g++": "g++", "gawk": "gawk", "gcc": "gcc", "gfortran": "gfortran",
        "gzip": "gzip", "jellyfish": "jellyfish", "jq": "jq", "minimap2": "minimap2", "samtools": "samtools",
        "sort": "coreutils", "sqlite3": "sqlite3", "tar": "tar", "xz": "xz-utils", "zstd": "zstd",
    },
    "module": {
        "numpy": "numpy", "pandas": "pandas", "sklearn": "scikit-learn", "torch": "pytorch-cpu",
        "yaml": "pyyaml",
    },
}
GENOMES = "small medium large"

WORKLOADS = {
    "bwa-mem": Workload(
        "bwa gzip", "short_reads:fastq/S01.fastq.gz", (2.2, 13),
        {"reference": GENOMES, "seed_length": "15 19 25", "threads": "1 2"}, "S01", "bwa"),
    "bwa-index": Workload(
        "bwa", "genome:assembly.fasta", (1.3, 8),
        {"algorithm": "is bwtsw"}),
    "minimap2": Workload(
        "minimap2 samtools", "long_reads:nanopore/pass.fastq", (3.5, 21),
        {"reference": GENOMES, "window": "5 10 20", "batch": "2M 8M 500M"}, indexer="faidx"),
    "bowtie2": Workload(
        "bowtie2 samtools", "short_reads:trimmed.fq", (1.8, 11),
        {"reference": GENOMES, "preset": "very-fast fast sensitive very-sensitive"},
        "trimmed.fq ref/@reference@/genome", "bowtie2"),
    "samtools-sort": Workload(
        "samtools", "alignments:sample.sam", (25, 150),
        {"buffer": "32M 64M 128M 768M", "level": "1 3 6"}, "sample.sam"),
    "samtools-view": Workload(
        "samtools", "alignments:mapped/all.sam", (25, 150),
        {"min_quality": "0 20 40", "level": "2 4 6 7"}),
    "bcftools-mpileup": Workload(
        "bcftools samtools", "sorted_alignments:bam/tumour.bam", (5, 30),
        {"min_quality": "0 20 40", "depth": "10 250"}, indexer="faidx"),
    "jellyfish-count": Workload(
        "jellyfish", "short_reads:reads.fq", (4.5, 27),
        {"k": "15 21 25 31", "hash_size": "2M 10M 50M", "threads": "1 2"}, "@k@"),
    "bedtools-intersect": Workload(
        "bedtools", "intervals:beds/peaks.bed intervals:beds/fragments.bed", (5.5, 30),
        {"overlap": "0.01 0.5 0.9"}),
    "fasttree": Workload(
        "fasttree", "family:gene.aln.fasta", (0.045, 0.25),
        {"categories": "4 8 20", "spr_rounds": "0 2 4"}),
    "sort": Workload(
        "sort", "events:events.csv", (30, 180),
        {"column": "1 2 5", "buffer": "16M 64M 256M 1G", "threads": "1 2"}, "events.csv"),
    "xz": Workload(
        "xz", "events:results/trajectory.csv", (0.9, 5),
        {"level": "2 3 4 6 9"}),
    "zstd": Workload(
        "zstd", "events:table.csv", (8, 48),
        {"level": "7 9 11 12", "threads": "1 2"}, "@level@ table.csv"),
    "bzip2": Workload(
        "bzip2 tar", "events:export/events.csv documents:export/posts.jsonl", (7.5, 45),
        {"level": "1 3 6 9"}),
    "gzip": Workload(
        "gzip", "short_reads:lanes/L1.fastq short_reads:lanes/L2.fastq short_reads:lanes/L3.fastq", (8, 48),
        {"level": "3 4 5 6"}),
    "gcc": Workload(
        "gcc", "c:generated/rates.c", (0.028, 0.16),
        {"optimize": "1 2 3", "debug": "0 2"}),
    "g++": Workload(
        "g++", "cpp:src/cells.cpp", (0.0012, 0.008),
        {"optimize": "0 1 2 3", "standard": "14 17 20"}),
    "gfortran": Workload(
        "gfortran", "fortran:src/dynamics.f90 fortran:src/physics.f90", (0.007, 0.042),
        {"optimize": "1 2 3"}),
    "sqlite3": Workload(
        "sqlite3", "events:events.csv", (7, 42),
        {"cache_kib": "2000 16000 64000 512000", "temp_store": "FILE MEMORY"}, "events.csv"),
    "gawk": Workload(
        "gawk", "events:logs/events.csv", (18, 108),
        {"column": "1 2 3"}),
    "jq": Workload(
        "jq", "documents:dump/posts.jsonl", (5, 30),
        {"least": "0 0.25 0.5 0.75"}),
    "numpy-pca": Workload(
        "numpy", "matrix:expression.npy", (7, 42),
        {"features": "96 128 192 256", "dtype": "float32 float64"},
        "expression.npy --features @features@ --dtype @dtype@"),
    "numpy-spectra": Workload(
        "numpy", "matrix:data/recording.npy", (20, 119),
        {"WINDOW": "256 1024 4096", "OVERLAP": "4 8"}),
    "sklearn-forest": Workload(
        "numpy sklearn", "samples:data/train.csv", (0.3, 2.4),
        {"trees": "20 30 50 80", "depth": "6 12 24"}),
    "sklearn-kmeans": Workload(
        "numpy sklearn", "matrix:embeddings.npy", (3, 24),
        {"clusters": "20 40 80 120", "algorithm": "lloyd elkan"}),
    "torch-autoencoder": Workload(
        "numpy torch yaml", "matrix:data/profiles.npy", (1, 8),
        {"width": "128 256 512", "batch_size": "64 256 1024 4096", "epochs": "1 2 3"}),
    "torch-embed": Workload(
        "numpy torch", "matrix:patches.npy", (0.3, 2.4),
        {"batch_size": "64 256 1024 2048", "channels": "16 32 48", "precision": "float32 float64"},
        "@batch_size@"),
    "pandas-summary": Workload(
        "pandas", "events:events.csv", (8, 48),
        {"by": "day item user", "chunk_rows": "100000 500000 5000000"}, "events.csv @by@"),
}
