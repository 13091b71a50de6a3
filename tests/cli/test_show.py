import re

from support import CommandTest, chain


class Show(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("m.onnx", chain("Neg", "Abs", "Sin", "Cos", "Exp", "Log", "Tanh"))

    def nodes(self, *options):
        return re.findall(r"^\s*(n\d)", self.graft("show", "m.onnx", *options).stdout, re.MULTILINE)

    def test_the_list_has_every_node_with_its_type(self):
        self.assertEqual(self.nodes("--nodes"), [f"n{i}" for i in range(7)])
        self.assertRegex(
            self.graft("show", "m.onnx", "--nodes").stdout, r"v2: f32\[4\] = Abs\(v1\)"
        )

    def test_around_a_node_a_value_or_an_input(self):
        self.assertEqual(self.nodes("--around", "n3"), ["n1", "n2", "n3", "n4", "n5"])
        self.assertEqual(self.nodes("--around", "v7", "--depth", "1"), ["n5", "n6"])
        self.assertEqual(self.nodes("--around", "v0", "--depth", "0"), ["n0"])
        done = self.graft("show", "m.onnx", "--around", "n33", status=1)
        self.assertIn("no node has the name or the output `n33`", done.stderr)
        self.assertIn(
            "--depth needs", self.graft("show", "m.onnx", "--depth", "1", status=2).stderr
        )

    def test_a_picture_has_the_nodes_their_neighbours_and_the_types(self):
        picture = self.graft("show", "m.onnx", "--around", "n3", "--depth", "0", "--dot").stdout
        self.assertEqual(sorted(re.findall(r'label="(\w+)\\nn', picture)), ["Cos", "Exp", "Sin"])
        self.assertIn("f32[4]", picture)
