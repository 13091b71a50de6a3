import conformance


def test_onnx_operator_cases_round_trip_and_fold_rightly(graft):
    cases, folded, faults = conformance.run(graft)
    assert faults == 0
    assert cases > folded >= 1600
