"""The transcripts of docs/deploying.md."""

import shlex

from support import ROOT, CommandTest, examples
from test_docs import transcript


class Deploying(CommandTest):
    def test_each_command_prints_what_the_page_shows(self):
        (self.folder / "examples").symlink_to(ROOT / "examples")
        self.write("npu.rule", examples(ROOT / "docs/deploying.md")[0])
        steps = transcript(ROOT / "docs/deploying.md")
        self.assertGreater(len(steps), 5)
        for command, shown in steps:
            fails = shown.startswith("error")
            done = self.graft(*shlex.split(command)[1:], status=int(fails))
            printed = done.stderr if fails else done.stdout
            start, goes_on, _ = shown.partition("…\n")
            self.assertEqual(printed[: len(start)] if goes_on else printed, start, command)
