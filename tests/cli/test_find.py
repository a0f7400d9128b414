import json

from dex_core.cli.main import main
from dex_core.files.write import write_picture
from tests.make_example import example_frame, example_photos


def test_find_ranks_the_double_first_and_writes_no_layers(tmp_path, capsys):
    write_picture(tmp_path / "01.png", example_photos()[0][::2, ::2])
    write_picture(tmp_path / "02.png", example_frame()[::2, ::2])
    (tmp_path / "03.jpg").write_text("not a picture")
    write_picture(tmp_path / "02.marks.png", example_frame()[::2, ::2])
    command = ["find", str(tmp_path), "-o", str(tmp_path)]

    assert main(command) == 1
    assert "03.jpg" in capsys.readouterr().err
    frames = json.loads((tmp_path / "find_report.json").read_bytes())["frames"]
    assert [(each["scan"][-6:], each["second_exposure_found"]) for each in frames] == [
        ("02.png", True),
        ("01.png", False),
    ]
    assert {path.name for path in tmp_path.glob("[!0]*")} == {"find_check.jpg", "find_report.json"}

    for scan in ("01.png", "03.jpg"):
        (tmp_path / scan).unlink()
    assert main(command) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert main([*command, "--overwrite"]) == 0
    assert len(json.loads((tmp_path / "find_report.json").read_bytes())["frames"]) == 1, "its own sheet is no scan"
