from support import CommandTest

PACKS = ("std.cleanup", "std.decompose", "std.fp16", "std.fuse", "std.ort", "std.quantize")


class StandardPacks(CommandTest):
    def test_their_own_tests_pass(self):
        for pack in (*PACKS, "std.legalize"):
            with self.subTest(pack):
                self.assertRegex(self.graft("test", pack).stdout, r"\n\d+ passed, 0 failed\n$")
