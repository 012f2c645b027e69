"""results/index.html in headless Chromium, and all else that the target `figures` builds."""

import csv
import os
import re
import shutil
import time

import pytest

from matmark.outputs.catalog import CAPTIONS
from matmark.records.record import Conditions
from matmark.suites.catalog import label_of
from tests.support.builders import on_card, scaled, spmv_record, write_records
from tests.support.reports import HOSTILE

pytestmark = pytest.mark.slow
SETTINGS = "figure_runs: local,published\nfigure_width: 85mm\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory, snakemake, reference):
    folder = tmp_path_factory.mktemp("page")
    own = [
        record
        for record in reference
        if record.case.suite in ("limits", "gemm", "xgemm") and record.case.precision != "double"
    ]
    for number, factor in enumerate((1, 1.001, 1.2)):
        write_records(folder / "results", on_card([scaled(record, factor) for record in own], f"card-{number}"))
    named = [spmv_record(name) for name in HOSTILE] + [spmv_record("</table><script>x</script>", status="wrong")]
    named.append(spmv_record("generated:fem", time_ms=0.02, conditions=Conditions(other_processes=1)))
    write_records(folder / "results", on_card(named, "other", model="<b>{{ 7 * 7 }}</b>"))
    (folder / "config.yaml").write_text(SETTINGS)
    done = snakemake(folder, "figures")
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(scope="module")
def page(folder, tool, tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = tool("chromium")
    quiet = "disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
    for flag in ("headless", "no-sandbox", "disable-dev-shm-usage", *quiet.split()):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(tool("chromedriver"))) as browser:
        mailed = shutil.copy(folder / "results/index.html", tmp_path_factory.mktemp("mail"))
        browser.get(f"file://{mailed}")
        yield browser


def texts(page, selector):
    return page.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(each => each.textContent)", selector
    )


def downloaded(page, link, folder):
    page.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)})
    link = click(page, link)
    file, deadline = folder / link.get_attribute("download"), time.monotonic() + 30
    while not (file.exists() and file.stat().st_size) and time.monotonic() < deadline:
        time.sleep(0.05)
    return file


def choose(page, table, **wanted):
    from selenium.webdriver.support.select import Select

    for column, text in wanted.items():
        Select(page.find_element("css selector", f'{table} [aria-label="Choose by {column}"]')).select_by_visible_text(
            text
        )


def resize(page, width):
    metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 500}
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)


def click(page, selector):
    """Clicks as a user does, on something that no pinned column or heading covers."""
    element = page.find_element("css selector", selector)
    page.execute_script("arguments[0].scrollIntoView({block: 'center', inline: 'end'})", element)
    element.click()
    return element


def is_on_screen(page, selector):
    """Whether the element's middle is in the window, with nothing over it."""
    script = """const element = document.querySelector(arguments[0]), box = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(box.left + box.width / 2, box.top + box.height / 2))"""
    return page.execute_script(script, selector)


def saved_rows(page, table, folder):
    with downloaded(page, f"{table} a[download]", folder).open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def unfiltered(page):
    """The page on a desktop, with every table open and no filter set."""
    resize(page, 1280)
    page.execute_script("document.querySelectorAll('#tables > details').forEach(table => table.open = true)")
    page.execute_script("document.querySelectorAll('.reset').forEach(button => button.click())")
    return page


def test_the_first_screen_says_what_it_is_and_which_card_is_faster(page):
    resize(page, 1280)
    page.execute_script("scrollTo(0, 0)")
    assert is_on_screen(page, "header p") and is_on_screen(page, "#cards .answer")
    (introduction,) = texts(page, "header p")
    assert all(words in introduction for words in ("multiplies matrices", "GEMM is", "SpMV is"))
    tie, slower = texts(page, "#cards .answer")
    assert tie.endswith("is within 5% of it in every group.")
    assert re.search(r"card-2\) is slower in .* \(0\.83×\)", slower)
    assert texts(page, "#cards figcaption b")[0] == "cards."
    assert "0.83×" in texts(page, "#table-cards td")


def test_it_has_the_ratios_over_the_published_cards(page, reference):
    tiles = page.execute_script("return [...document.querySelectorAll('.tiles li')].map(tile => tile.innerText)")
    (half,) = (record for record in reference if label_of(record.case) == "cublas half NORMAL 4096")
    assert f"{2 * 4096**3 / half.timing.warm_ms / 96922.5e6:.1f}× the A5000\nGEMM, half NORMAL 4096" in tiles
    assert "≈8.9× the GTX TITAN\nSpMV, hyb on a stand-in for pwtk" in tiles
    assert texts(page, "#ratios figcaption b") == ["a5000.", "pwtk."]


def test_warnings_come_first_and_findings_say_that_they_are_cold(page):
    headings = ["Which card is faster?", "Beside the published cards", "Findings", "Figures", "Tables", "Provenance"]
    assert texts(page, "h2") == headings
    assert len(texts(page, "#findings > details[open]")) == 1, "no two devices' bests stand side by side"
    (findings,) = texts(page, "#findings")
    for expected in (
        "cold rates",
        "of the FMA rate: half",
        "FAST_16F did not run fp16, but tf32",
        "throttled (power cap)",
    ):
        assert expected in findings
    wrong, shared, odd = texts(page, "main > .alerts:first-child .bad")
    assert shared.startswith("local/other: another process was on the device during 1 case")
    assert wrong == "local/other: hyb double </table><script>x</script> (wrong)."
    assert re.match(r"local: Odd one out of 3 NVIDIA H100.*: card-2 is slower", odd)


def test_it_needs_nothing_else_and_names_stay_text(page, folder):
    assert page.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert page.get_log("browser") == []
    widths = page.execute_script("return [...document.images].map(each => each.naturalWidth)")
    assert len(widths) == len(list(folder.glob("results/figures/*.pdf")))
    assert all(widths)
    assert len(texts(page, "script")) == 1
    assert {HOSTILE[-2], "<b>{{ 7 * 7 }}</b>"} <= set(texts(page, "#table-spmv td"))
    assert str(folder) not in page.page_source


def test_tables_sort_and_filter(page, unfiltered):
    column = texts(page, "#table-gemm th .sort").index("gflops") + 1

    def rates():
        return [
            text and float(text) for text in texts(page, f"#table-gemm tbody tr:not([hidden]) td:nth-child({column})")
        ]

    button = f"#table-gemm th:nth-child({column}) .sort"
    before = rates()
    ascending = sorted(filter(None, before))
    unmeasured = [""] * before.count("")
    click(page, button)
    assert rates() == ascending + unmeasured != before
    click(page, button)
    assert rates() == ascending[::-1] + unmeasured
    choose(page, "#table-gemm", run="published", m="2048", precision="double")
    assert rates() == [417.6, 416.6]
    assert texts(page, "#table-gemm output") == [f"2 of {len(before)} rows"]
    choose(page, "#table-gemm", precision="all", m="32")
    assert len(rates()) == 7, "32 is not TF32"
    choose(page, "#table-xgemm", kernel="clblast")
    assert set(texts(page, "#table-xgemm tbody tr:not([hidden]) .pinned-2")) == {"clblast"}


def test_the_rows_shown_can_be_saved_and_names_stay_text(page, unfiltered, tmp_path):
    choose(page, "#table-spmv", device="other", status="ok")
    names = [row["matrix"] for row in saved_rows(page, "#table-spmv", tmp_path)]
    assert sorted(names) == sorted(["'=1+1", "generated:fem", *(name.replace("\n", " ") for name in HOSTILE[1:])])


def test_a_figure_can_be_enlarged_and_saved(page, folder, tmp_path):
    resize(page, 1280)
    for kind in ("pdf", "svg", "csv"):
        saved = downloaded(page, f'#figure-a5000 a[download$="{kind}"]', tmp_path)
        assert saved.read_bytes() == (folder / f"results/figures/a5000.{kind}").read_bytes()
    image = click(page, "#figure-a5000 img")
    place = page.execute_script("return scrollY")
    assert page.find_element("css selector", "dialog img").size["width"] >= 1.5 * image.size["width"]
    assert texts(page, "dialog .caption") == texts(page, "#figure-a5000 figcaption")
    saved = downloaded(page, 'dialog a[download$="svg"]', tmp_path / "enlarged")
    assert saved.read_bytes() == (folder / "results/figures/a5000.svg").read_bytes()

    for x in (5, 640):  # beside the figure, and on it
        wheel = {"type": "mouseWheel", "x": x, "y": 400, "deltaX": 0, "deltaY": 9000}
        page.execute_cdp_cmd("Input.dispatchMouseEvent", wheel)
    assert is_on_screen(page, "dialog .close")
    click(page, "dialog .close")
    assert not page.find_element("css selector", "dialog").is_displayed()
    assert page.execute_script("return scrollY") == place


def test_a_rows_card_and_kernel_stay_in_view_on_a_phone(page, unfiltered):
    resize(page, 390)
    choose(page, "#table-gemm", device="card-2", kernel="cublas")
    script = "const box = document.querySelector('#table-gemm .scroll'); box.scrollIntoView(); box.scrollLeft = 900;"
    assert page.execute_script(f"{script} return box.scrollLeft") == 900
    card, kernel = (f"#table-gemm tbody tr:not([hidden]) td:nth-child({column})" for column in (1, 2))
    assert is_on_screen(page, card) and is_on_screen(page, kernel)
    assert re.fullmatch(r"H100 .*card-2\)", texts(page, card)[0])
    assert texts(page, kernel)[0] == "cublas"
    assert (
        page.execute_script("return document.querySelector(arguments[0]).getBoundingClientRect().right", kernel) < 240
    )


@pytest.mark.parametrize("way", ["back", "refresh"])
def test_after_leaving_the_page_the_csv_has_the_rows_that_the_filters_show(page, unfiltered, tmp_path, way):
    choose(page, "#table-gemm", run="published", m="2048", precision="double")
    if way == "back":
        page.get("about:blank")
        page.back()
    else:
        page.refresh()
    assert texts(page, '#table-gemm [aria-label="Choose by m"] :checked') == ["2048"]
    assert len(texts(page, "#table-gemm tbody tr:not([hidden])")) == 2
    page.execute_script("document.querySelector('#table-gemm').open = true")
    assert sorted(row["gflops"] for row in saved_rows(page, "#table-gemm", tmp_path)) == ["416.6", "417.6"]


def test_filters_offer_only_values_that_leave_rows_and_can_be_reset(page, unfiltered):
    def offered(column):
        return texts(page, f'#table-gemm [aria-label="Choose by {column}"] option')

    everything = len(texts(page, "#table-gemm tbody tr"))
    assert "fp8" in offered("precision")
    choose(page, "#table-gemm", run="published")
    assert offered("precision") == ["all", "double", "half", "single"]
    assert offered("run") == ["all", "local", "published"], "a filter can be changed without clearing it"
    click(page, "#table-gemm .reset")
    assert len(texts(page, "#table-gemm tbody tr:not([hidden])")) == everything
    assert set(texts(page, "#table-gemm option:checked")) == {"all"}
    assert "fp8" in offered("precision")


def test_a_column_is_explained_where_it_stands(page, unfiltered):
    resize(page, 390)
    click(page, '#table-spmv [aria-label="Explain gbps"]')
    (meaning,) = texts(page, "#table-spmv .meaning")
    assert "over twice the card's bandwidth" in meaning and "moved_gbps" in meaning
    assert is_on_screen(page, "#table-spmv .meaning")
    assert texts(page, "#table-gemm .meanings dt") == texts(page, "#table-gemm th .sort")


@pytest.mark.parametrize("width", [360, 1280])
def test_the_index_finds_a_figure_and_the_navigation_stays(page, width):
    resize(page, width)
    page.execute_script("scrollTo(0, document.body.scrollHeight)")
    assert is_on_screen(page, "nav a:first-child") and is_on_screen(page, "nav a:last-child")
    click(page, 'nav [href="#figures"]')
    assert is_on_screen(page, ".index a")
    assert [f"{name}." for name in texts(page, ".index a")] == texts(page, ".chart > figure b")
    click(page, '.index [href="#figure-roofline"]')
    top = page.execute_script("return document.querySelector('#figure-roofline').getBoundingClientRect().top")
    assert 35 < top < 400
    click(page, 'nav [href="#top"]')
    assert page.execute_script("return scrollY") == 0


def test_a_derived_table_is_saved_as_numbers_under_its_devices_name(page, unfiltered, tmp_path):
    names = page.execute_script("return [...document.querySelectorAll('.table a')].map(link => link.download)")
    assert len(set(names)) == len(names)

    table = "#table-a5000-local-card-0"
    marked = next(text for text in texts(page, f"{table} td:last-child") if text.endswith("×†"))
    size = texts(page, f"{table} th .sort")[-1]
    rows = saved_rows(page, table, tmp_path)
    assert (tmp_path / "a5000-local-card-0.csv").exists()
    assert (marked.removesuffix("×†"), "†") in [(row[size], row[f"{size} note"]) for row in rows]
    assert all(float(row[size]) > 0 for row in rows if row[size])

    table = "#table-speedups-xgemm-local-card-1"
    _, _, speedup, interval, wins, _ = texts(page, f"{table} tbody tr:first-child td")
    row = saved_rows(page, table, tmp_path)[0]
    assert f"{row['Speed-up']}×" == speedup
    assert f"{row['Interval low']}–{row['Interval high']}" == interval
    assert f"{row['Wins']}/{row['Wins of']}" == wins, "a spreadsheet would read 3/12 as a date"


@pytest.mark.parametrize("width", [360, 1440])
def test_it_fits_a_phone_and_a_desktop(page, width):
    resize(page, width)
    assert page.execute_script("return document.documentElement.scrollWidth") <= width
    assert (
        page.execute_script(
            "return Math.min(...[...document.querySelectorAll('.chart > figure img')].map(each => each.width))"
        )
        >= 320
    )


def test_snakemakes_report_has_captions(folder, snakemake):
    done = snakemake(folder, "--report", folder / "report.html", "--config", "device=7")
    assert done.returncode == 0, done.stderr
    report = (folder / "report.html").read_text()
    for caption in (f"<p>{CAPTIONS['roofline'][:30]}", "<p>One row for each case"):
        assert caption.replace("'", r"\u0027") in report or caption in report
    assert not list(folder.glob("results/jobs/2*")), "nothing was planned"


def test_another_build_gives_the_same_bytes_without_device_libraries(folder, snakemake, tmp_path):
    shutil.copytree(folder / "results/runs", tmp_path / "results/runs")
    (tmp_path / "config.yaml").write_text(SETTINGS)
    (tmp_path / "matplotlibrc").write_text("lines.linewidth: 9\naxes.facecolor: red\ntimezone: Asia/Tokyo")
    for name in ("cupy", "pyopencl"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('a device library was imported')")
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "TZ": "Asia/Tokyo", "PYTHONHASHSEED": "2"}
    one_core = {min(os.sched_getaffinity(0))}
    done = snakemake(tmp_path, "figures", env=environment, preexec_fn=lambda: os.sched_setaffinity(0, one_core))
    assert done.returncode == 0, done.stderr
    for pattern in ("figures/*", "tables/**/*.*", "reports/**/*.*", "index.html"):
        one, other = (
            {path.relative_to(build): path.read_bytes() for path in build.glob(f"results/{pattern}")}
            for build in (folder, tmp_path)
        )
        assert one.keys() == other.keys()
        assert [name for name in one if one[name] != other[name]] == []

    assert snakemake(tmp_path, "figures", "--config", "figure_runs=published").returncode == 0
    figures = {path.stem for path in tmp_path.glob("results/figures/*")}
    assert figures == {"gemm", "gemm-modes", "gemm-one-size", "spmv-double"}


@pytest.mark.parametrize(
    "setting, message",
    [
        ("figure_runs=locl", "figure_runs: unknown run 'locl'; did you mean 'local'"),
        ("figure_devices=crad-1", "figure_devices: unknown device 'crad-1'; did you mean 'card-1'"),
        ("baseline=hyp", "baseline: unknown kernel 'hyp'; did you mean 'hyb'"),
        ("figure_width=85", "figure_width: '85' is 85 inches"),
    ],
)
def test_a_mistyped_choice_stops_before_any_job(folder, snakemake, setting, message):
    done = snakemake(folder, "figures", "--config", setting)
    assert message in done.stderr
    assert done.returncode
    assert (folder / "results/index.html").exists()
