"""Uses the flame graphs of flamegraph.sh in Chromium, as a reader would."""
import json
import re
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "accuracy"))
import browser  # noqa: E402

HOSTILE, LONG = sys.argv[1:]
CONTROLS = "#query, #matched, #facts, #name, #key, button"


def expect(is_true, what):
    if not is_true:
        raise SystemExit(f"FAIL: {what}")


def shares(said):
    found = re.search(r"([\d.]+)% before, ([\d.]+)% after", said)
    expect(found, f"no shares in '{said}'")
    return tuple(map(float, found.groups()))


def boxes(page, side):
    return page.value(f"panels[{side}].boxes.filter(box => !box.last).map(box => ({{...box, "
                      "name: names[frames.name[box.frame]], level: frames.level[box.frame]}))")


def check_fit(page, width):
    outside = page.value(f"""[...document.querySelectorAll('{CONTROLS}')].filter(one => {{
        const box = one.getBoundingClientRect();
        return box.left < 0 || box.top < 0 || box.right > innerWidth || box.bottom > innerHeight;
    }}).map(one => one.outerHTML)""")
    expect(not outside, f"off a screen of {width}: {outside}")
    title, subtitle = (
        page.value(f"document.querySelector('{one}').getBoundingClientRect().toJSON()")
        for one in ("h1", "h1 + span"))
    expect(title["right"] <= subtitle["left"], "the title runs into what follows")
    expect(not re.search("NaN|undefined|Infinity", page.text("#app")), page.text("#app"))


def check_shares(page, in_perf):
    """Of every function over 0.3%, by the name that perf prints."""
    for name, wanted in in_perf.items():
        said = page.search(name)
        expect(said.startswith("1 function:") and abs(shares(said)[1] - wanted) <= 0.1,
               f"perf gives {name} {wanted}%, and the graph says {said}")


def visit_real(page):
    in_perf = json.loads(Path("real.shares").read_text())
    expect(len(in_perf) >= 25 and "f15" in in_perf, f"too few functions: {in_perf}")
    page.open("real.svg")
    check_shares(page, in_perf)
    page.search("f3")
    page.press("n", "Enter")
    expect("samples in f3" in page.text("section:last-child h2"), "no zoom")
    check_shares(page, in_perf)

    # Far below where the picture ends. A sample taken on the way down has a shallow stack.
    page.press("Escape")
    page.value("select(1, frames.level.findIndex((level, at) => level == 135 && weightOf(1, at)))")
    page.press("ArrowUp", "ArrowDown")
    check_fit(page, 1366)
    expect(page.value("frames.level[selected.frame]") > 128
           and re.fullmatch(r"f\d+", page.text("#name")), "not deep")
    page.press("Enter")
    expect(any(box["level"] > 128 and box["width"] > 500 for box in boxes(page, 1)),
           "deep frames are not drawn")


def visit_by_keyboard(page, width):
    page.open("graph.svg", width)
    check_fit(page, width)
    scripts = page.value("document.documentElement.id + document.querySelectorAll('script').length")
    expect(scripts == "1", "a name has run")
    expect(page.value("names").count(HOSTILE) == 1, "the hostile name is not text")
    roots = [box for box in boxes(page, 1) if box["name"] == "main"]
    expect(roots and roots[0]["width"] > 0.4 * width, "it does not open on the roots")

    page.press(*["ArrowDown"] * 5)
    expect(page.text("#name") == "main", f"the hot path leads to {page.text('#name')}")
    before, after = shares(page.text("#facts"))
    expect(after > 1.1 * before and re.search(r"truly [\d.]+ to .*% of it repaired",
                                              page.text("#facts")), page.text("#facts"))
    page.press("ArrowDown", "ArrowUp")
    expect(page.text("#name") == "main", "up is not back")

    for text, count in (("operator|", "1 f"), ("with_switch@GLIBC_2.2.5", "1 f"),
                        ("^with_switch$", "0 f"), ("(", "0 f"), ("str", "[2-9] f")):
        expect(re.match(count, page.search(text)), f"{text} finds {page.text('#matched')}")
    page.press("/", "Tab", " ")
    page.press("Escape")
    expect(page.search("^with_switch$").startswith("1 function:"),
           "a regular expression finds nothing")
    expect("no regular expression" in page.search("("), "a bad pattern passes")

    page.search("walk")
    page.press("2", "n", "Enter", "c")
    expect(page.text("#name") == LONG == page.value("navigator.clipboard.readText()"),
           "the name is not whole")
    own = [box for box in boxes(page, 1) if box["name"] == LONG]
    expect(own[0]["width"] > 0.9 * width, "it is not zoomed to the window's width")
    expect(all("walk" in box["label"] for box in own if box["width"] > 50), [box["label"]
                                                                             for box in own])
    page.press("Escape")
    expect("expected right" in page.text("section:last-child h2"), "the zoom stays")


def follow_lost_callers(page):
    page.open("graph.svg")
    page.press("1")
    lost = max((box for box in boxes(page, 0) if box["level"] == 2 and box["name"] != "_start"),
               key=lambda box: box["width"])
    corner = page.value("panels[0].graph.getBoundingClientRect().toJSON()")
    page.click(corner["x"] + lost["left"] + lost["width"] / 2, corner["y"] + 2.5 * 18)
    page.press("2")
    found = [box for box in boxes(page, 1) if box["name"] == "main"]
    expect(found and found[0]["width"] > 1200, f"After does not show where {lost['name']} went")


with browser.new_page() as page:
    for width in 1366, 1024:
        visit_by_keyboard(page, width)
    follow_lost_callers(page)
    visit_real(page)
    page.open("empty.svg", 1024)
    page.press("ArrowDown", "Enter", "n", "1")
    check_fit(page, 1024)
