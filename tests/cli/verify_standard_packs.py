"""Every standard rule holds. This takes a minute, so it is a suite of its own."""

import json
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor

from support import GRAFT
from test_standard_packs import PACKS

UNREACHED = {
    "unwrap_optional",  # The evaluator has no optional values.
    # These fire only after another rule.
    "divide_after_rewrite",
    "return_grouped_keys",
    "set_transpose_apart_from_fused_product",
    "set_default_apart",
    "set_pad_apart_from_pool",
    "set_quantized_pairs_apart",
    "widen_scatter",
    "set_wide_gate_apart",
    "skip_if_empty",
    "decompose_bernoulli",  # Its results are random.
    "decompose_old_group_norm",  # No call builds the old meaning.
    "decompose_sequence_map",  # It needs a body.
    "decompose_basic",  # By default, `keep` lists all its operators.
}


class Verdicts(unittest.TestCase):
    def test_every_rule_holds(self):
        def verdicts(pack):
            return json.loads(
                subprocess.run([GRAFT, "verify", "--json", pack], capture_output=True).stdout
            )

        with ThreadPoolExecutor(2) as pool:
            found = [verdict for each in pool.map(verdicts, PACKS) for verdict in each]
        self.assertGreater(len(found), 150)
        for verdict in found:
            with self.subTest(verdict["rule"]):
                report = f"{verdict.get('reason')}\n{verdict.get('counterexample', '')}"
                allowed = {"holds", "unreached"} if verdict["rule"] in UNREACHED else {"holds"}
                self.assertIn(verdict["verdict"], allowed, report)
