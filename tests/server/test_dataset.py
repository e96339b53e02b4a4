"""jobfit why --dataset, on real folders."""
import json
import os
import subprocess
import tarfile

from harness import ServerTest


class Dataset(ServerTest):
    def check(self, folder):
        return json.loads(self.output("why", "--dataset", str(folder), "--json"))

    def test_each_pattern_is_found_and_a_sound_folder_has_none(self):
        top = self.home / "data"
        (top / "large").mkdir(parents=True)
        for number in range(1000):
            with open(top / "large" / str(number), "wb") as file:
                file.truncate(1 << 16)
        (top / "loop").symlink_to(top)
        os.mkfifo(top / "pipe")
        self.assertIn(
            "1,000 files in 2 directories, 62.5M in all; 1 symbolic link not followed.\nNo findings.",
            self.output("why", "--dataset", "data"))
        (top / "large/more").touch()
        [crowded] = self.check(top)["findings"]
        self.assertEqual((crowded["id"], crowded["examples"]),
                         ("crowded_directories",
                          [{"path": str(top.resolve() / "large"), "entries": 1001}]))
        for number in range(500):
            (top / f"case{number}").mkdir()
            for name in "ab":
                (top / f"case{number}" / name).write_text("x")
        self.assertEqual([(each["id"], each["count"], each["among"]) for each in self.check(top)["findings"]],
                         [("crowded_directories", 1, 502), ("near_empty_directories", 500, 502),
                          ("tiny_files", 1001, 2001)])
        for words, code in [(["--dataset", "absent"], 1), (["--dataset", "job.sh"], 1),
                            (["--dataset", "data", "7"], 2), ([], 2)]:
            self.assertEqual(self.run_jobfit("why", *words).returncode, code, words)

    def test_the_tar_command_works_whatever_the_name_and_replaces_nothing(self):
        for name in ["it's $(touch x) a\\tb", "line\nbreak\x1b[2J\udcff7"]:
            top = self.home / name
            for number in range(100):
                (top / str(number)).mkdir(parents=True)
            (self.home / f"{name}.tar").write_text("mine")
            text = self.output("why", "--dataset", str(top))
            self.assertNotIn("\x1b", text)
            command = self.check(top)["findings"][0]["commands"][0]
            self.assertIn(command, text)
            subprocess.run(["bash", "-c", command], check=True, cwd=self.home)
            with tarfile.open(self.home / f"{name}-2.tar") as archive:
                self.assertEqual(len(archive.getnames()), 101)
            self.assertEqual((self.home / f"{name}.tar").read_text(), "mine")
        self.assertFalse((self.home / "x").exists())
