from support import CommandTest


class StandardPacks(CommandTest):
    def test_their_own_tests_pass(self):
        for pack in ("std.cleanup", "std.decompose", "std.fp16", "std.fuse", "std.ort"):
            with self.subTest(pack):
                self.assertRegex(self.graft("test", pack).stdout, r"\n\d+ passed, 0 failed\n$")
