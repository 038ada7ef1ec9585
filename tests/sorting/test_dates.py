"""Folders that go by year and month."""

import shutil
from pathlib import Path

import pytest
from sorting.household import put, sort, text, undo

from textnb.sorting.dates import dates_in
from textnb.sorting.periods import Period, parsed

NO_DATE = "its folders go by date, and it has no date that can be trusted"


@pytest.mark.parametrize(
    "written",
    [
        *("14 March 2025", "March 14, 2025", "14th of March, 2025", "Fri, 14 Mar 2025 10:15:00", "14-MAR-25"),
        *(
            "Fri Mar 14 10:15:00 UTC 2025",
            "2025-03-14T10:15",
            "2025/3/14",
            "14.03.2025",
            "3/14/2025",
            "14/03/25",
        ),
        *("scan_20250314_101500", "March 2025", "2025-03", "03/2025", "14March2025"),
        *("开票日期：2025年3月14日", "2025 年 03 月", "二〇二五年三月十四日", "２０２５．０３．１４"),
    ],
)
def test_the_usual_spellings(written):
    assert [(date.year, date.months) for date in dates_in(written)] == [(2025, (3, 3))]


@pytest.mark.parametrize(
    "written", ["Total 2025.50", "£2025", "1,2025", "No. 120250314", "40-11-25", "you may 20"]
)
def test_numbers_that_are_no_dates(written):
    assert dates_in(written) == []


@pytest.mark.parametrize(
    ("path", "subject", "period"),
    [
        ("Taxes/2025", "Taxes", Period(2025)),
        ("2025/Taxes", "Taxes", Period(2025)),
        ("Taxes 2025/Letters", "Taxes/Letters", Period(2025)),
        ("Taxes/FY2024-25", "Taxes", Period(2024)),
        ("发票/2025年/3月", "发票", Period(2025, 3, 1)),
        ("2025年度发票/十一月", "发票", Period(2025, 11, 1)),
        ("2025/Bills/03 March", "Bills", Period(2025, 3, 1)),
        ("Bills/2025/2025-03", "Bills", Period(2025, 3, 1)),
        ("Bills/202503", "Bills", Period(2025, 3, 1)),
        ("Bills/Mar 2025", "Bills", Period(2025, 3, 1)),
        ("Bills/2025/Q2", "Bills", Period(2025, 4, 3)),
        ("Pupils/2025/May Lee", "Pupils/May Lee", Period(2025)),
        ("Course/03", "Course/03", None),
        ("Orders/120250", "Orders/120250", None),
    ],
)
def test_a_period_is_no_part_of_a_subject(path, subject, period):
    assert parsed(path)[1:3] == (subject, period)


def bill(seed, heading):
    return f"{heading}\n{text('Bills', seed)}"


@pytest.fixture
def filed(lib):
    """Puts bills, with these headings, in these folders."""
    shutil.rmtree(lib / "Bills")

    def filed(*pairs):
        for n, (folder, heading) in enumerate(pairs):
            put(lib / folder / f"{n}.txt", bill(n, heading))

    return filed


def sorted_bills(*headings):
    for n, heading in enumerate(headings):
        put(f"in/{n}.txt", bill(n + 100, heading))
    return [*sort().values()]


@pytest.mark.parametrize(
    "layout",
    ["Bills/{y}", "{y}/Bills", "Bills {y}", "发票/{y}年/{m}月", "Bills/{y}/{m:02}", "{y}/{y}-{m:02}/Bills"],
)
def test_a_file_goes_by_the_date_that_its_folders_do_and_undo_removes_a_new_one(lib, filed, layout):
    def heading(y, m):
        return f"Customer since 3 May {y - m % 4}\nIssued {y}-{m:02}-20\nValid until 1 June {y + m % 3}"

    filed(*((layout.format(y=y, m=m), heading(y, m)) for y in (2021, 2022) for m in (1, 2, 11)))
    before, dates = sorted(lib.rglob("*")), [(2021, 2), (2022, 11), (2023, 3)]
    found = sorted_bills(*(heading(*date) for date in dates), "Customer since 3 May 2021, or 9 May 2022", "")
    assert found == [*(layout.format(y=y, m=m) for y, m in dates), NO_DATE, NO_DATE]
    assert (lib / found[2] / "2.txt").exists()
    put(lib / found[2] / ".DS_Store", b"Bud1")
    undo()
    assert [path for path in sorted(lib.rglob("*")) if ".textnb" not in path.parts] == before


def test_the_examples_show_whether_the_day_or_the_month_comes_first(filed):
    filed(
        *(
            (f"Bills/2022/{name}", f"Date: {m:02}/07/2022")
            for m, name in [(1, "Jan"), (5, "May"), (6, "Jun")] * 2
        )
    )
    assert sorted_bills("Date: 03/04/2022") == ["Bills/2022/Mar"]


def test_a_date_that_could_be_either_stays(filed):
    filed(*((f"Bills/2022/{m:02}", f"Date: 2022-{m:02}-20") for m in range(1, 7)))
    assert sorted_bills("Date: 03/04/2022") == ["its folders go by date, and it has dates of more than one"]


def test_a_tax_year(filed):
    months = [(2020, 4, "2020-21"), (2020, 12, "2020-21"), (2021, 3, "2020-21"), (2021, 4, "2021-22")]
    filed(*((f"Bills/{folder}", f"Issued {y}-{m:02}-20") for y, m, folder in [*months, (2022, 2, "2021-22")]))
    assert sorted_bills("Issued 2022-01-20", "Issued 2022-06-20") == ["Bills/2021-22", "Bills/2022-23"]


def test_a_name_dates_a_file_whose_text_does_not(filed):
    filed(*((f"Bills/{year}", "") for year in (2021, 2022) * 3))
    put("in/March 2021.txt", bill(50, ""))
    put("in/old.txt", bill(51, "It is like that of 2021."))
    put("in/1961-03.txt", bill(52, ""))
    put("in/3f2021ab9c.txt", bill(53, "")), put("in/Scan_2021.txt", bill(54, ""))
    put("in/Saved 2022-01-03.txt", bill(55, "From 1 May 2021 to 9 June 2021"))
    assert sort() == dict.fromkeys(["3f2021ab9c.txt", "Scan_2021.txt", "Saved 2022-01-03.txt"], NO_DATE) | {
        "March 2021.txt": "Bills/2021",
        "old.txt": NO_DATE,
        "1961-03.txt": "there is no folder for its date, in 1961",
    }


def test_one_folder_with_a_year_in_its_name_is_no_pattern(filed):
    filed(*[("2021 Lisbon", "Issued 2021-05-20")] * 6)
    assert sorted_bills("Issued 2023-05-20") == ["there is no folder for its date, in 2023"]
    Path("lib/2023 Lisbon").mkdir()
    assert sort() == {"0.txt": "2023 Lisbon"}


def test_the_present_year_may_lie_loose(filed):
    filed(*((folder, f"Issued {y}-05-20") for folder, y in [("Bills/2021", 2021), ("Bills", 2022)] * 3))
    assert sorted_bills("Issued 2021-07-20", "Issued 2022-07-20") == ["Bills/2021", "Bills"]
