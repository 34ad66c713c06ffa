from causal_pc_ext.cli import main


def test_demo(capsys):
    assert main(["demo", "--variables", "8"]) == 0
    shown = capsys.readouterr().out
    assert all(part in shown for part in ("Discovery:", "SHD", "causal-learn PC"))
