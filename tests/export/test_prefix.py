from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dex_core.export.prefix import expand_prefix

NOW = datetime(2031, 3, 4, 17, 6, 9)


@pytest.mark.parametrize(
    ("prefix", "scan", "expanded"),
    [
        ("dex/%scan%", "50% grey.jpg", "dex/50% grey"),
        ("mine/", "01.jpg", "mine/01"),
        ("mine\\", "01.jpg", "mine/01"),
        ("mine/.", "01.jpg", "mine/01"),
        ("", "01.jpg", "01"),
        ("%scan%", "a..b.jpg", "a.b"),
        ("%date:yyyy-MM-dd%/%date:yy/M d hh:mm s%", "01.jpg", "2031-03-04/31/3 4 17_06 9"),
        ("%width%x%height%_%scan%_%batch_num%", "01.jpg", "%width%x%height%_01_0"),
        ("%Split.stops%_%Absent.widget%", "01.jpg", "1_2_%Absent.widget%"),
        ("%scan%", "%year%%date:dd%.jpg", "_year%%date_dd%"),
    ],
)
def test_a_prefix_is_filled_in(prefix, scan, expanded):
    assert expand_prefix(prefix, scan, NOW, {"Split.stops": "1/2"}) == expanded


@given(st.lists(st.sampled_from([*"a. ", "%scan%", "%date:.%"])).map("".join), st.text("a.\\ %é", max_size=300))
def test_the_name_is_visible_can_be_shown_and_stays_in_its_folder(typed, scan):
    folder, name = expand_prefix(f"mine/{typed}", f"{scan}.jpg", NOW, {}).split("/")
    assert folder == "mine" and name[0] != "." and ".." not in name and "\\" not in name
    assert len(f"{name}_00001_report.json".encode()) <= 255
