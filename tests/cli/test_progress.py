"""What a long job shows on a terminal."""

import os
import pty
import subprocess

from support import GRAFT, CommandTest, chain

CLEAR = b"\r\x1b[K"


class Progress(CommandTest):
    def start(self, errors):
        """A job that waits for its model."""
        command = [GRAFT, "apply", "-", "-o", self.folder / "out.onnx"]
        terminal = os.environ | {"TERM": "xterm"}
        return subprocess.Popen(command, stdin=subprocess.PIPE, stderr=errors, env=terminal)

    def shown_around(self, model):
        screen, device = pty.openpty()
        self.addCleanup(os.close, screen)
        job = self.start(device)
        shown = b""
        while b"reading standard input" not in shown:
            shown += os.read(screen, 4096)
        job.communicate(model)
        os.write(device, b"END")
        os.close(device)
        while not shown.endswith(b"END"):
            shown += os.read(screen, 4096)
        return shown.removesuffix(b"END")

    def test_a_status_line_tells_what_takes_long_and_goes_at_the_end(self):
        shown = self.shown_around(chain("Neg", "Neg", "Abs"))
        self.assertRegex(shown, rb"\[\d+ s\] reading standard input")
        self.assertTrue(shown.endswith(CLEAR))
        self.assertNotIn(b"\n", shown)

    def test_an_error_takes_its_place(self):
        last = self.shown_around(b"no model").rpartition(CLEAR)[2]
        self.assertIn(b"cannot load standard input", last)
        self.assertNotIn(b"reading standard input", last)
